package registry

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// SearchTool is the tool with which a model finds more in a large catalogue.
const SearchTool = "search_tools"

const (
	// matchesPerQuery is how many tools a user's message or a search adds.
	matchesPerQuery = 5
	// Only the latest user messages choose tools, so that a long conversation
	// costs no more than a short one. The window's start moves this many at a
	// time, and the provider's cache stays useful in between.
	windowStride = 8
	// maxQueryBytes is how much of a user's message is searched for.
	maxQueryBytes = 2000
)

// Offer returns the tools to show the model after messages, with the tool named
// forced among them. In a large catalogue these are the matches for each user
// message, each search's results and each tool called, in the transcript's order.
// So the list only grows at its end, and needs no state between requests.
func (b *Binding) Offer(messages []chat.Message, forced string) *chat.ToolList {
	if b.searcher == nil {
		return b.whole
	}
	specs := slices.Clone(b.clientSpecs)
	if b.client[SearchTool] == nil && len(specs) < chat.MaxTools {
		specs = append(specs, b.searcher.Spec)
	}
	var found []chat.ToolSpec
	seen := map[string]bool{}
	for _, name := range append(b.namesWanted(window(messages)), forced) {
		if entry := b.serverEntry(name); entry != nil && !seen[name] {
			found, seen[name] = append(found, entry.Spec), true
		}
	}
	room := chat.MaxTools - len(specs)
	return &chat.ToolList{Specs: append(specs, found[max(len(found)-room, 0):]...)}
}

func window(messages []chat.Message) []chat.Message {
	var turns []int
	for i, message := range messages {
		if message.Role == chat.RoleUser {
			turns = append(turns, i)
		}
	}
	if dropped := (len(turns)/windowStride - 1) * windowStride; dropped > 0 {
		return messages[turns[dropped]:]
	}
	return messages
}

func (b *Binding) namesWanted(messages []chat.Message) []string {
	var names []string
	searches := map[string]bool{}
	for _, message := range messages {
		switch {
		case message.Role == chat.RoleUser:
			names = append(names, namesOf(b.Search(message.Text(), matchesPerQuery))...)
		case message.Role == chat.RoleTool && searches[message.ToolCallID]:
			for _, name := range gjson.Get(message.Text(), "tools.#.name").Array() {
				names = append(names, name.Str)
			}
		}
		for _, call := range message.ToolCalls {
			names = append(names, call.Name)
			searches[call.ID] = call.Name == SearchTool
		}
	}
	return names
}

// Search returns the binding's best tools for query, best first.
func (b *Binding) Search(query string, limit int) []chat.ToolSpec {
	entries := b.registry.entries
	hits := b.registry.index().Search(chat.Clip(query, maxQueryBytes), limit, func(position int) bool {
		return b.serverEntry(entries[position].Spec.Name) != nil
	})
	specs := make([]chat.ToolSpec, len(hits))
	for i, position := range hits {
		specs[i] = entries[position].Spec
	}
	return specs
}

func (b *Binding) serverEntry(name string) *Entry {
	if b.client[name] != nil {
		return nil
	}
	return b.byName[name]
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"What the tool should do, in a few English keywords, such as: refund a payment"`
}

type searchResult struct {
	Tools []searchHit `json:"tools"`
	Note  string      `json:"note"`
}

type searchHit struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (b *Binding) searchEntry() *Entry {
	tool := Func(SearchTool, "Finds more tools. Use it when none of your tools fits the task; the tools that it finds become yours to call.",
		Read, func(_ context.Context, args searchArgs) (searchResult, error) {
			result := searchResult{Note: "No tool matches. Try other words."}
			for _, spec := range b.Search(args.Query, matchesPerQuery) {
				result.Tools = append(result.Tools, searchHit{spec.Name, chat.Excerpt(spec.Description)})
				result.Note = "You can call these tools now."
			}
			return result, nil
		})
	spec := chat.ToolSpec{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters.JSON()}
	return &Entry{Spec: spec, Source: tool.Source, Policy: policyOf(tool, nil), tool: tool}
}
