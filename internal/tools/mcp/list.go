package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/schema"
)

// The limits of one listing, whose pages also share maxMessageBytes.
const (
	maxPages = 10_000
	maxTools = 100_000
)

var errEndlessList = fmt.Errorf("the server's list of tools goes beyond %d pages, %d tools or %d MiB", maxPages, maxTools, maxMessageBytes>>20)

// catalogue is what a server offers and the config allows. It never changes.
type catalogue struct {
	tools   []*definition // Sorted by name.
	byName  map[string]*definition
	skipped []registry.Skipped
}

// definition is a tool under the server's own name for it.
type definition struct {
	source      string // As the server sent it.
	name        string
	description string
	effect      registry.Effect
	parameters  *schema.Schema
}

// listing is the pages of a server's list, put together.
type listing struct {
	tools  map[string]gjson.Result
	faults []registry.Skipped
}

// list returns the server's catalogue: the one it has already, if nothing changed.
func (s *server) list(ctx context.Context, session *session) (*catalogue, error) {
	began := time.Now()
	listed, err := session.listTools(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing its tools failed: %w", err)
	}
	session.listingTook = time.Since(began)

	old := s.view().catalogue
	fresh := &catalogue{byName: make(map[string]*definition, len(listed.tools)), skipped: listed.faults}
	for name, tool := range listed.tools {
		if !s.config.allows(s.name, name) {
			continue
		}
		known := old.byName[name]
		if known == nil || known.source != tool.Raw {
			if known, err = define(tool); err != nil {
				fresh.skipped = append(fresh.skipped, registry.Skipped{Name: chat.Excerpt(name), Reason: err.Error()})
				continue
			}
		}
		fresh.tools, fresh.byName[name] = append(fresh.tools, known), known
	}
	slices.SortFunc(fresh.tools, func(a, b *definition) int { return strings.Compare(a.name, b.name) })
	slices.SortStableFunc(fresh.skipped, func(a, b registry.Skipped) int { return strings.Compare(a.Name, b.Name) })
	if slices.Equal(fresh.tools, old.tools) && slices.Equal(fresh.skipped, old.skipped) {
		return old, nil
	}
	return fresh, nil
}

func define(tool gjson.Result) (*definition, error) {
	tool = gjson.Parse(strings.Clone(tool.Raw)) // So that one tool does not keep its page in memory.
	if tool.Get("execution.taskSupport").Str == "required" {
		return nil, errors.New("it runs only as an MCP task, which this service does not start")
	}
	parameters, err := schema.CompileParameters(jsontext.Value(tool.Get("inputSchema").Raw))
	if err != nil {
		return nil, err
	}
	d := &definition{source: tool.Raw, name: tool.Get("name").Str, effect: registry.Write, parameters: parameters}
	if d.description = tool.Get("description").Str; d.description == "" {
		d.description = tool.Get("title").Str
	}
	d.description = strings.ToValidUTF8(d.description, "\uFFFD")
	if tool.Get("annotations.readOnlyHint").Type == gjson.True {
		d.effect = registry.Read
	}
	return d, nil
}

// listTools reads all pages.
func (s *session) listTools(ctx context.Context) (listing, error) {
	listed := listing{tools: map[string]gjson.Result{}}
	followed := map[string]bool{}
	var cursor gjson.Result
	for size, count := 0, 0; ; {
		page, err := s.listPage(ctx, len(followed), cursor)
		if rejected, ok := errors.AsType[*rejection](err); ok && (followed[""] && cursor.Str == "" || !s.offersTools(rejected)) {
			return listed, nil
		} else if err != nil {
			return listing{}, err
		}
		if !page.Get("tools").IsArray() && page.Get("tools").Type != gjson.Null {
			return listing{}, errGarbled
		}
		size, count = size+len(page.Raw), count+listed.add(page.Get("tools"))
		if size > maxMessageBytes || count > maxTools || len(followed) >= maxPages {
			return listing{}, errEndlessList
		}

		cursor = page.Get("nextCursor")
		switch {
		// "" ends the list for many older servers, and is a cursor like any other in the current revision.
		case cursor.Type != gjson.String, cursor.Str == "" && !s.current():
			return listed, nil
		case followed[cursor.Str]:
			if !followed[""] {
				listed.faults = append(listed.faults, registry.Skipped{Name: "*", Reason: "the server repeats a page's cursor, so later tools may be missing"})
			}
			return listed, nil
		}
		followed[cursor.Str] = true
	}
}

// offersTools is false for a server that has only prompts or resources.
func (s *session) offersTools(rejected *rejection) bool {
	capabilities := s.sdk.InitializeResult().Capabilities
	return capabilities != nil && capabilities.Tools != nil || rejected.code != jsonrpc.CodeMethodNotFound
}

func (s *session) listPage(ctx context.Context, number int, cursor gjson.Result) (gjson.Result, error) {
	params := &sdk.ListToolsParams{}
	if number > 0 {
		params.Cursor = strconv.Itoa(number)
	}
	return s.do(ctx, &exchange{method: methodList, cursor: jsontext.Value(cursor.Raw)}, func(ctx context.Context) error {
		_, err := s.sdk.ListTools(ctx, params)
		return err
	})
}

// add takes in a page's tools and counts them. Of two with one name, the first stays.
func (l *listing) add(tools gjson.Result) (count int) {
	if !tools.IsArray() {
		return 0
	}
	for _, tool := range tools.ForEach {
		count++
		name := tool.Get("name").Str
		switch first, seen := l.tools[name]; {
		case name == "":
			l.faults = append(l.faults, registry.Skipped{Name: "(no name)", Reason: "the tool has no name"})
		case !seen:
			l.tools[name] = tool
		case first.Raw != tool.Raw:
			l.faults = append(l.faults, registry.Skipped{Name: chat.Excerpt(name), Reason: "an earlier tool of the server has the same name"})
		}
	}
	return count
}
