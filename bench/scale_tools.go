package main

import (
	"context"
	"strings"

	"toolchat/bench/internal/script"
)

func (s *server) invoking(call script.Call) request {
	return s.expecting("/v1/tools/"+call.Name+"/invoke", `{"args":`+call.Arguments+`}`, call.Result)
}

// lastTool calls the last of a source's count tools.
func (from source) lastTool(count, size int) script.Call {
	return lookUp(from.prefix+script.ToolName(count-1), size)
}

// probe waits until the source's tools answer. count gives their number for an input of size n.
func (from source) probe(l *lab, name string, count func(n int) int, build func(s *server, n int) request) probe {
	return probe{
		name:  from.name + ", " + name,
		files: func(n int) map[string]string { return from.files(l, count(n)) },
		await: func(ctx context.Context, s *server, n int) error {
			_, err := s.invoking(from.lastTool(count(n), 0))(ctx, 0)
			return err
		},
		request: build,
	}
}

func (l *lab) resultExperiment() experiment {
	e := experiment{name: "result", about: "A tool's result of 5 MB and of 50 MB, of which the model gets 32 KiB", size: 5e6, allowed: linear}
	one := func(int) int { return 1 }
	for _, from := range sources {
		e.probes = append(e.probes,
			from.probe(l, "invoke", one, func(s *server, n int) request { return s.invoking(from.lastTool(1, n)) }),
			from.probe(l, "/v1/chat", one, func(s *server, n int) request {
				return route{}.request(s, func() conversation { return asking(nil, from.lastTool(1, n)) })
			}))
	}
	return e
}

func (l *lab) toolsExperiment() experiment {
	e := experiment{name: "tools", about: "1,000 and 10,000 tools. Start-up lasts until the last tool answers", size: 1000, allowed: linear}
	all := func(n int) int { return n }
	for _, from := range sources {
		e.probes = append(e.probes, from.probe(l, "start-up", all, nil))
	}
	from := sources[0]
	searching := func(r route, messages int) func(*server, int) request {
		return func(s *server, n int) request {
			history, call := script.History(messages-1), from.lastTool(n, 500)
			search := script.Call{Name: "search_tools", Arguments: `{"query":"` + strings.ReplaceAll(call.Name, "_", " ") + `"}`, Result: call.Name}
			return r.request(s, func() conversation {
				c := asking(history, search)
				c.Rounds = append(c.Rounds, []script.Call{call})
				return c
			})
		}
	}
	e.probes = append(e.probes,
		from.probe(l, "/v1/tools", all, func(s *server, n int) request { return s.expecting("/v1/tools", "", from.lastTool(n, 0).Name) }),
		from.probe(l, "invoke", all, func(s *server, n int) request { return s.invoking(from.lastTool(n, 500)) }),
		from.probe(l, "one tool by glob", all, func(s *server, n int) request {
			call := from.lastTool(n, 500)
			return route{members: `"tools":["*` + call.Name + `"],`}.request(s, func() conversation { return asking(nil, call) })
		}),
		from.probe(l, "search", all, searching(route{}, 1)),
		from.probe(l, "search after 200 messages", all, searching(route{}, 200)),
		from.probe(l, "search, /v1/chat/completions", all, searching(route{compatible: true}, 1)),
		from.probe(l, "search, stored run", all, searching(storedRoute, 1)),
	)
	return e
}
