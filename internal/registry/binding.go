package registry

import (
	"fmt"
	"slices"
	"strconv"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/schema"
)

// Selection says which tools a run may use. Each list holds names or globs, and
// a tool must be in all three. A nil list is no limit; an empty one allows nothing.
type Selection struct {
	Caller    []string
	Model     []string
	Requested []string
	// Unattended is for clients that cannot approve and that retry by themselves.
	// It allows read tools, and others only if Model names them; none that needs approval.
	Unattended bool
	// Search offers the best matches and SearchTool even if all tools would fit.
	Search bool
	// Lenient accepts a requested name that is not allowed. A stored run needs
	// that, since a tool may have gone while the run waited.
	Lenient bool
}

// Binding is the immutable set of tools of one run. Calls are looked up here and
// never in the Registry, so a model cannot reach a tool that was not bound.
type Binding struct {
	registry *Registry
	entries  []*Entry
	byName   map[string]*Entry
	client   map[string]*Entry
	// clientSpecs keeps the client's order.
	clientSpecs []chat.ToolSpec
	// whole is all that is offered, unless searcher is set.
	whole    *chat.ToolList
	searcher *Entry
}

// Bind returns the selected tools. Runs with the same selection share a
// Binding, and so the encoded tool list.
func (r *Registry) Bind(selection Selection) (*Binding, error) {
	key := selection.key()
	if binding, found := r.bindings.Get(key); found {
		return binding, nil
	}
	var allowed []*Entry
	for _, entry := range r.entries {
		if selection.allows(entry) {
			allowed = append(allowed, entry)
		}
	}
	entries, err := selection.narrow(allowed)
	if err != nil {
		return nil, err
	}
	binding := &Binding{registry: r, entries: entries, byName: make(map[string]*Entry, len(entries))}
	for _, entry := range entries {
		binding.byName[entry.Spec.Name] = entry
	}
	binding.chooseOffer(selection.Search)
	r.bindings.Add(key, binding)
	return binding, nil
}

func (s Selection) key() string {
	key := make([]byte, 0, 64)
	for _, flag := range []bool{s.Unattended, s.Search, s.Lenient, s.Caller == nil, s.Model == nil, s.Requested == nil} {
		key = strconv.AppendBool(key, flag)
	}
	for _, globs := range [][]string{s.Caller, s.Model, s.Requested} {
		for _, glob := range globs {
			key = chat.AppendQuoted(key, glob)
		}
		key = append(key, ';')
	}
	return string(key)
}

func (s Selection) allows(entry *Entry) bool {
	name, policy := entry.Spec.Name, entry.Policy
	if s.Unattended && (policy.NeedsApproval || policy.Effect != Read && s.Model == nil) {
		return false
	}
	return (s.Caller == nil || MatchAny(s.Caller, name)) && (s.Model == nil || MatchAny(s.Model, name))
}

// narrow keeps the requested tools. A tool that is not allowed is reported as if it did not exist.
func (s Selection) narrow(allowed []*Entry) ([]*Entry, error) {
	if s.Requested == nil {
		return allowed, nil
	}
	wanted := make(map[*Entry]bool)
	for i, glob := range s.Requested {
		found := false
		for _, entry := range allowed {
			if Match(glob, entry.Spec.Name) {
				wanted[entry], found = true, true
			}
		}
		if !found && !s.Lenient {
			return nil, problem.At(problem.UnknownTool, fmt.Sprintf("tools[%d]", i),
				"no tool matches %q; the tools are: %s", chat.Excerpt(glob), listNames(namesOf(specsOf(allowed))))
		}
	}
	return slices.DeleteFunc(allowed, func(entry *Entry) bool { return !wanted[entry] }), nil
}

func (b *Binding) chooseOffer(search bool) {
	if len(b.entries) > 0 && (search || len(b.entries)+len(b.clientSpecs) > chat.MaxTools) {
		b.searcher = b.searchEntry()
	} else {
		b.whole = &chat.ToolList{Specs: append(specsOf(b.entries), b.clientSpecs...)}
	}
}

// ClientTool is a tool that the client runs.
type ClientTool struct {
	Spec chat.ToolSpec
	// Parameters checks the model's arguments. If it is nil, any object passes.
	Parameters *schema.Schema
}

const clientSource = "client"

// WithClientTools returns b with the client's tools, which shadow the server's.
// Their names must be legal and distinct, and there may be at most chat.MaxTools.
func (b *Binding) WithClientTools(tools []ClientTool) *Binding {
	if len(tools) == 0 {
		return b
	}
	with := &Binding{registry: b.registry, byName: b.byName, client: make(map[string]*Entry, len(tools))}
	for _, tool := range tools {
		with.client[tool.Spec.Name] = &Entry{Spec: tool.Spec, Source: clientSource, tool: Tool{Parameters: tool.Parameters}}
		with.clientSpecs = append(with.clientSpecs, tool.Spec)
	}
	with.entries = slices.DeleteFunc(slices.Clone(b.entries), func(entry *Entry) bool { return with.client[entry.Spec.Name] != nil })
	with.chooseOffer(b.searcher != nil)
	return with
}

// Entries returns the server's tools in the binding, sorted by name. Do not change the result.
func (b *Binding) Entries() []*Entry { return b.entries }

// Lookup returns the tool that a call with this name would reach, or nil.
func (b *Binding) Lookup(name string) *Entry {
	if entry := b.client[name]; entry != nil {
		return entry
	}
	if name == SearchTool {
		return b.searcher
	}
	return b.byName[name]
}

// Empty reports whether the model has nothing to call.
func (b *Binding) Empty() bool { return len(b.entries) == 0 && len(b.client) == 0 }

// HasClientTools reports whether the client brought tools of its own.
func (b *Binding) HasClientTools() bool { return len(b.client) > 0 }

// RunsOnClient reports whether the entry is one of the client's own tools.
func (e *Entry) RunsOnClient() bool { return e.Source == clientSource }

func namesOf(specs []chat.ToolSpec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return names
}
