package mcp

import (
	"context"
	"slices"
	"strings"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/tools/remote"
)

// Set is the servers of one config.
type Set struct {
	servers  []*server // Sorted by name.
	disabled []string
	close    func()
}

// Tools returns the tools that are known now, and the state of each server that
// is not disabled. A tool goes on working after its server has been restarted.
func (s *Set) Tools() ([]registry.Tool, []registry.SourceStatus) {
	var tools []registry.Tool
	var statuses []registry.SourceStatus
	for _, server := range s.servers {
		current := server.view()
		tools = append(tools, server.tools(current.catalogue)...)
		statuses = append(statuses, registry.SourceStatus{
			Name: sourceOf(server.name), State: current.state, Error: current.reason, Skipped: slices.Clone(current.catalogue.skipped),
		})
	}
	separate(tools)
	return tools, statuses
}

func (s *server) tools(offered *catalogue) []registry.Tool {
	originals := make([]string, len(offered.tools))
	for i, tool := range offered.tools {
		originals[i] = tool.name
	}
	tools := make([]registry.Tool, len(offered.tools))
	for i, name := range remote.Names(s.name, originals) {
		tool := offered.tools[i]
		tools[i] = registry.Tool{
			Name: name, PlainName: plainName(s.name, tool.name), Description: tool.description, Parameters: tool.parameters, Effect: tool.effect,
			Source: sourceOf(s.name), Imported: true, ForwardHeaders: s.config.ForwardHeaders,
			Run: func(ctx context.Context, call registry.Call) (string, error) { return s.call(ctx, tool, call) },
		}
	}
	return tools
}

func plainName(server, tool string) string { return chat.LegalName(server + "_" + tool) }

// separate renames the tools of different servers that share a name, such as a's
// b_c and a_b's c. None keeps it, so none gets the calls meant for another.
func separate(tools []registry.Tool) {
	for clashed := true; clashed; {
		holders := make(map[string]int, len(tools)+1)
		holders[registry.SearchTool]++
		for _, tool := range tools {
			holders[tool.Name]++
		}
		clashed = false
		for i, tool := range tools {
			if holders[tool.Name] > 1 {
				tools[i].Name, clashed = chat.HashedName(tool.Name, tool.Source+" "+tool.Name), true
			}
		}
	}
}

// Prefixes returns what the names of the set's tools begin with, except for the
// servers in the given states. Disabled servers count, so that their
// policies may stay in the file.
func (s *Set) Prefixes(except ...registry.SourceState) []string {
	names := slices.Clone(s.disabled)
	for _, server := range s.servers {
		if !slices.Contains(except, server.view().state) {
			names = append(names, server.name)
		}
	}
	for i, name := range names {
		// A hashed name keeps the least of the server's.
		hashed := chat.HashedName(name+"_", "")
		names[i] = hashed[:strings.LastIndex(hashed, "_")]
	}
	return names
}

// Settle waits until each server is ready or has failed once, or until ctx ends.
func (s *Set) Settle(ctx context.Context) {
	for _, server := range s.servers {
		if current := server.view(); current.state == registry.SourceStarting {
			select {
			case <-current.attempted:
			case <-server.life.Done():
			case <-ctx.Done():
			}
		}
	}
}

// Close returns at once. The servers that no other Set uses end in the
// background, and their calls in flight with them.
func (s *Set) Close() { s.close() }
