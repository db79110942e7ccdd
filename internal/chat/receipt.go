package chat

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Receipt records what was wrong with a call as the model wrote it. The
// transcript holds the legal form only, so this is the one place that knows.
type Receipt struct {
	// Repairs lists what was made legal.
	Repairs []string `json:"repairs,omitempty"`
	// ArgumentsRepaired is set if one of the repairs was to the arguments' syntax.
	ArgumentsRepaired bool `json:"arguments_repaired,omitzero"`
	// BadArguments, if set, tells the model why its arguments could not be
	// read. The transcript then has "{}", and the call must not run.
	BadArguments string `json:"bad_arguments,omitempty"`
	// BadName is the quoted name, if it was illegal. The call must not run, even
	// if the legal form happens to be a tool's name.
	BadName string `json:"bad_name,omitempty"`
}

// Receive makes calls legal in place, so that a strict provider accepts them
// after the calls whose ids are taken, and returns a receipt for each. Set cutOff
// if the reply ended at the token limit.
func Receive(calls []ToolCall, taken IDs, cutOff bool) []Receipt {
	if len(calls) == 0 {
		return nil
	}
	receipts := make([]Receipt, len(calls))
	for i := range calls {
		receipts[i] = calls[i].Receive(cutOff)
		if id := taken.Claim(calls[i].ID); id != calls[i].ID {
			repair := fmt.Sprintf("id: replaced %q, which was empty or in use", Excerpt(calls[i].ID))
			receipts[i].Repairs = append(receipts[i].Repairs, repair)
			calls[i].ID = id
		}
	}
	return receipts
}

// Receive makes the call's name and arguments legal.
func (c *ToolCall) Receive(cutOff bool) Receipt {
	var receipt Receipt
	if !IsLegalName(c.Name) {
		written := strconv.Quote(Excerpt(c.Name))
		// Some servers leak the model's control tokens into the name.
		if c.Name, _, _ = strings.Cut(c.Name, "<|"); !IsLegalName(c.Name) {
			c.Name, receipt.BadName = LegalName(c.Name), written
		}
		receipt.Repairs = append(receipt.Repairs, "name: replaced "+written+", which is not a legal name")
	}
	var repair string
	c.Arguments, repair, receipt.BadArguments = legalArguments(c.Arguments, cutOff)
	if repair != "" {
		receipt.Repairs = append(receipt.Repairs, "arguments: "+repair)
		receipt.ArgumentsRepaired = true
	}
	return receipt
}

// IDs is the set of call ids in use. An id's value is the last number tried
// for its duplicates, which keeps many duplicates from taking quadratic time.
type IDs map[string]int

// IDsOf returns the ids of the calls in history.
func IDsOf(history []Message) IDs {
	taken := IDs{}
	for i := range history {
		for _, call := range history[i].ToolCalls {
			taken[call.ID] = 0
		}
	}
	return taken
}

// Claim returns id if it is free and otherwise a free one of the same shape,
// since some models expect their own format back, and marks it as in use.
func (taken IDs) Claim(id string) string {
	if strings.TrimSpace(id) == "" || !utf8.ValidString(id) {
		id = rand.Text()[:9] // Nine alphanumerics suit Mistral and OpenAI alike.
	}
	free := id
	for _, used := taken[free]; used; _, used = taken[free] {
		taken[id]++
		free = renumber(id, taken[id])
	}
	taken[free] = 0
	return free
}

// renumber puts number in place of the id's last digits. A long id keeps its
// length, since it may be at a provider's limit.
func renumber(id string, number int) string {
	const shortestFixedLength = 9
	stem, suffix := strings.TrimRight(id, "0123456789"), strconv.Itoa(number)
	if stem == id && len(id) >= shortestFixedLength {
		stem = id[:runeStart(id, len(id)-len(suffix), -1)]
	}
	return stem + suffix
}

const maxNameLength = 64

// IsLegalName reports whether every provider accepts name for a tool:
// ^[A-Za-z_][A-Za-z0-9_-]{0,63}$.
func IsLegalName(name string) bool {
	return name != "" && len(name) <= maxNameLength && isNameStart(rune(name[0])) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) })
}

// LegalName returns name if it is legal and otherwise a legal name that is
// always the same for it. Two names may get the same one: see HashedName.
func LegalName(name string) string {
	if IsLegalName(name) {
		return name
	}
	if legal := replaceIllegal(name); len(legal) <= maxNameLength {
		return legal
	}
	return HashedName(name, name)
}

// HashedName returns a legal form of name that ends in a hash of identity.
func HashedName(name, identity string) string {
	sum := sha256.Sum256([]byte(identity))
	legal, suffix := replaceIllegal(name), "_"+hex.EncodeToString(sum[:4])
	return legal[:min(len(legal), maxNameLength-len(suffix))] + suffix
}

func replaceIllegal(name string) string {
	name = strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, name)
	if name == "" || !isNameStart(rune(name[0])) {
		return "_" + name
	}
	return name
}

func isNameStart(r rune) bool { return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
func isNameRune(r rune) bool  { return isNameStart(r) || r == '-' || '0' <= r && r <= '9' }
