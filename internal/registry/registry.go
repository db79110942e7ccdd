package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/itchyny/gojq"

	"toolchat/internal/chat"
	"toolchat/internal/registry/search"
)

// Registry is an immutable set of tools with their policies. When the tools
// change, a new Registry replaces it and running runs keep the old one.
type Registry struct {
	entries   []*Entry // Sorted by name, so that the provider sees the same list each time.
	byName    map[string]*Entry
	forwarded []string
	noRepair  bool
	index     func() *search.Index
	bindings  *lru.Cache[string, *Binding]
}

// Entry is a registered tool.
type Entry struct {
	// Spec is what the model sees.
	Spec   chat.ToolSpec
	Source string
	Policy Policy

	tool     Tool
	slots    chan struct{}
	selector *gojq.Code
}

// Options say how a Registry's tools are run.
type Options struct {
	// Rules should have passed CheckRules.
	Rules []Rule
	// NoRepair refuses arguments that would need a repair.
	NoRepair bool
	// Previous is the Registry that this one replaces. Calls in flight there go
	// on counting towards concurrency limits.
	Previous *Registry
}

const cachedBindings = 256

// New registers tools. A duplicate or illegal name or a bad schema is an error.
func New(tools []Tool, options Options) (*Registry, error) {
	bindings, err := lru.New[string, *Binding](cachedBindings)
	if err != nil {
		return nil, err
	}
	r := &Registry{byName: make(map[string]*Entry, len(tools)), noRepair: options.NoRepair, bindings: bindings}
	for _, tool := range tools {
		if other := r.byName[tool.Name]; other != nil {
			return nil, fmt.Errorf("tool %q comes from both %s and %s; rename or exclude one", tool.Name, other.Source, tool.Source)
		}
		entry, err := newEntry(tool, options)
		if err != nil {
			return nil, fmt.Errorf("tool %q from %s: %w", tool.Name, tool.Source, err)
		}
		r.byName[tool.Name] = entry
		r.entries = append(r.entries, entry)
		for _, header := range tool.ForwardHeaders {
			r.forwarded = append(r.forwarded, http.CanonicalHeaderKey(header))
		}
	}
	slices.SortFunc(r.entries, func(a, b *Entry) int { return cmp.Compare(a.Spec.Name, b.Spec.Name) })
	slices.Sort(r.forwarded)
	r.forwarded = slices.Compact(r.forwarded)
	r.index = sync.OnceValue(func() *search.Index { return search.New(specsOf(r.entries)) })
	if len(tools) > chat.MaxTools {
		r.index() // Search is certain to be used, so no request should wait for this.
	}
	return r, nil
}

func newEntry(tool Tool, options Options) (*Entry, error) {
	switch {
	case tool.invalid != nil:
		return nil, tool.invalid
	case !chat.IsLegalName(tool.Name):
		return nil, errors.New("a name has 1 to 64 letters, digits, _ or -, and starts with a letter or _")
	case tool.Name == SearchTool:
		return nil, errors.New("the name belongs to the service's own tool search")
	case tool.Parameters == nil || tool.Run == nil:
		return nil, errors.New("it needs Parameters and Run")
	}
	entry := &Entry{Source: tool.Source, Policy: policyOf(tool, options.Rules), tool: tool}
	parameters, err := withoutArguments(tool.Parameters.JSON(), entry.Policy.Inject)
	if err != nil {
		return nil, err
	}
	entry.Spec = chat.ToolSpec{Name: tool.Name, Description: tool.Description, Parameters: parameters}
	if limit := entry.Policy.Concurrency; limit > 0 {
		entry.slots = make(chan struct{}, limit)
		if options.Previous != nil {
			if old := options.Previous.byName[tool.Name]; old != nil && cap(old.slots) == limit {
				entry.slots = old.slots
			}
		}
	}
	entry.selector, err = compileSelect(entry.Policy.Select)
	return entry, err
}

// Entries returns all tools, sorted by name. Do not change the result.
func (r *Registry) Entries() []*Entry { return r.entries }

// Forwarded returns the part of a client's header that some tool may get, or nil.
func (r *Registry) Forwarded(header http.Header) http.Header { return pick(header, r.forwarded) }

func pick(header http.Header, names []string) http.Header {
	var picked http.Header
	for _, name := range names {
		if values := header.Values(name); len(values) > 0 {
			if picked == nil {
				picked = http.Header{}
			}
			picked[http.CanonicalHeaderKey(name)] = slices.Clone(values)
		}
	}
	return picked
}

func specsOf(entries []*Entry) []chat.ToolSpec {
	specs := make([]chat.ToolSpec, len(entries))
	for i, entry := range entries {
		specs[i] = entry.Spec
	}
	return specs
}
