package registry

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolchat/internal/setting"
)

// Rule is one entry of tools.policy. It sets what it names on each tool that
// it matches, and later rules win.
type Rule struct {
	// Match is a tool's name or a glob.
	Match  string `json:"match"`
	Effect Effect `json:"effect"`
	// Approval is "required" or "never".
	Approval string `json:"approval"`
	// Timeout covers the wait for a slot and all attempts.
	Timeout *time.Duration `json:"timeout"`
	// Concurrency limits each matched tool's calls in flight in this process. 0 is no limit.
	Concurrency *int `json:"concurrency"`
	// Retries repeats a read or idempotent tool after a failure that may pass.
	Retries *int `json:"retries"`
	// Inject sets arguments from the request and hides them from the model.
	// A value is "user", "caller" or "run_id".
	Inject map[string]string `json:"inject"`
	// MaxResultBytes is how much of a result the model gets.
	MaxResultBytes *int `json:"max_result_bytes"`
	// Select is a jq expression that picks the wanted part of a JSON result.
	Select string `json:"select"`
}

// Policy is how one tool is run.
type Policy struct {
	Effect         Effect
	NeedsApproval  bool
	Timeout        time.Duration
	Concurrency    int
	Retries        int
	Inject         map[string]string
	MaxResultBytes int
	Select         string

	// sizeChosen exempts the tool from sharing a step's budget for results.
	sizeChosen bool
}

const (
	defaultTimeout        = 30 * time.Second
	defaultMaxResultBytes = 32 << 10
	minResultBytes        = 100
	maxRetries            = 10
)

var injectSources = []string{"user", "caller", "run_id"}

func policyOf(tool Tool, rules []Rule) Policy {
	policy := Policy{Effect: Write, Timeout: defaultTimeout, MaxResultBytes: defaultMaxResultBytes}
	overrideIfSet(&policy.Effect, tool.Effect)
	approval := ""
	for _, rule := range rules {
		if !Match(rule.Match, tool.Name) {
			if tool.PlainName == "" || !Match(rule.Match, tool.PlainName) {
				continue
			}
			rule = rule.withoutTrust()
		}
		overrideIfSet(&policy.Effect, rule.Effect)
		overrideIfSet(&approval, rule.Approval)
		overrideIfSet(&policy.Select, rule.Select)
		override(&policy.Timeout, rule.Timeout)
		override(&policy.Concurrency, rule.Concurrency)
		override(&policy.Retries, rule.Retries)
		override(&policy.MaxResultBytes, rule.MaxResultBytes)
		policy.sizeChosen = policy.sizeChosen || rule.MaxResultBytes != nil
		for argument, source := range rule.Inject {
			// A glob may well cover tools that have no such argument.
			if !isGlob(rule.Match) || declares(tool, argument) {
				if policy.Inject == nil {
					policy.Inject = map[string]string{}
				}
				policy.Inject[argument] = source
			}
		}
	}
	policy.NeedsApproval = approval == "required" || approval == "" && tool.Imported && policy.Effect != Read
	if policy.Effect == Write {
		policy.Retries = 0
	}
	return policy
}

// withoutTrust is the rule for a tool that it may not have been written for.
func (r Rule) withoutTrust() Rule {
	if r.Approval != "required" {
		r.Approval = ""
	}
	if r.Effect != Write {
		r.Effect = ""
	}
	return r
}

func override[T any](target, value *T) {
	if value != nil {
		*target = *value
	}
}

func overrideIfSet[T ~string](target *T, value T) {
	if value != "" {
		*target = value
	}
}

// declares reports whether the tool's schema has the argument. Where the schema
// is put together from others it may have, so the safe answer is yes.
func declares(tool Tool, argument string) bool {
	source := gjson.ParseBytes(tool.Parameters.JSON())
	return source.Get("properties."+gjson.Escape(argument)).Exists() ||
		slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf"}, func(key string) bool { return source.Get(key).Exists() })
}

// CheckRules finds rules that are malformed or that can match no tool. Tools
// whose names start with one of latePrefixes may still appear, as an MCP
// server's do. An error is a *setting.Error that starts at the rule's index.
func CheckRules(rules []Rule, tools []Tool, latePrefixes []string) error {
	for i, rule := range rules {
		err := rule.checkValues()
		if err == nil && !couldMatchLater(rule.Match, latePrefixes) {
			err = rule.checkMatches(tools)
		}
		if err != nil {
			return setting.In(err, strconv.Itoa(i))
		}
	}
	return nil
}

func (r Rule) checkValues() error {
	switch {
	case r.Match == "":
		return errors.New(`add match, with a tool's name or a glob such as "billing_*"`)
	case !slices.Contains([]Effect{"", Read, Idempotent, Write}, r.Effect):
		return setting.Errorf("effect", "%q is not an effect; write read, idempotent or write", r.Effect)
	case !slices.Contains([]string{"", "required", "never"}, r.Approval):
		return setting.Errorf("approval", "%q is not a choice; write required or never", r.Approval)
	case r.Timeout != nil && *r.Timeout <= 0:
		return setting.Errorf("timeout", "write a time above zero, such as 10s")
	case r.Concurrency != nil && *r.Concurrency < 0:
		return setting.Errorf("concurrency", "write 1 or more, or 0 for no limit")
	case r.Retries != nil && (*r.Retries < 0 || *r.Retries > maxRetries):
		return setting.Errorf("retries", "write a number from 0 to %d", maxRetries)
	case r.MaxResultBytes != nil && *r.MaxResultBytes < minResultBytes:
		return setting.Errorf("max_result_bytes", "write %d or more", minResultBytes)
	}
	for argument, source := range r.Inject {
		if !slices.Contains(injectSources, source) {
			return setting.In(setting.Errorf(argument, "%q cannot be injected; write one of %s", source, strings.Join(injectSources, ", ")), "inject")
		}
	}
	_, err := compileSelect(r.Select)
	return setting.In(err, "select")
}

func (r Rule) checkMatches(tools []Tool) error {
	matched, err := matching(r.Match, tools)
	if err != nil {
		return setting.In(err, "match")
	}
	for _, argument := range slices.Sorted(maps.Keys(r.Inject)) {
		if !slices.ContainsFunc(matched, func(tool Tool) bool { return declares(tool, argument) }) {
			return setting.In(setting.Errorf(argument, "no tool that %q matches has this argument; add it to the tool's parameters or mend its spelling", r.Match), "inject")
		}
	}
	return nil
}

// listNames lists the first names in alphabetical order, and counts the rest.
func listNames(names []string) string {
	const most = 50
	if len(names) == 0 {
		return "(none)"
	}
	list := strings.Join(slices.Sorted(slices.Values(names))[:min(len(names), most)], ", ")
	if len(names) > most {
		list += " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return list
}
