package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"toolchat/bench/internal/script"
)

func (l *lab) experiments() []experiment {
	inputs := func(name, about string, size int, build func(n int) func() conversation) experiment {
		return experiment{name: name, about: about, size: size, allowed: linear, probes: l.throughEachRoute(build)}
	}
	return []experiment{
		inputs("messages", "200 and 2,000 messages of 500 bytes, and 1 round of 2 calls", 200, func(n int) func() conversation {
			history := script.History(n - 1)
			return func() conversation { return asking(history, script.Products(0, 1, 2)[0]...) }
		}),
		inputs("image", "An image of 1 MB and of 10 MB, in base64, and 1 round of 2 calls", 1e6, func(n int) func() conversation {
			history := []string{
				`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + strings.Repeat("iVB+", n/3) + `"}}]}`,
				script.Say("assistant", "That is a receipt."),
			}
			return func() conversation { return asking(history, script.Products(0, 1, 2)[0]...) }
		}),
		inputs("calls", "12 and 120 calls in one reply", 12, func(n int) func() conversation {
			calls := script.Products(0, 1, n)[0]
			return func() conversation { return asking(nil, calls...) }
		}),
		inputs("arguments", "A call with 20 KB and with 200 KB of arguments, streamed 5 bytes at a time", 20e3, func(n int) func() conversation {
			call := lookUp("query", 500)
			call.Arguments = `{"id":"500","fields":[` + strings.Repeat(`"delivery_address",`, n/19) + `"total"]}`
			return func() conversation { return asking(nil, call) }
		}),
		inputs("answer", "An answer of 3,000 and of 30,000 tokens", 3000, func(n int) func() conversation {
			tokens := script.Tokens(n)
			return func() conversation { return conversation{Script: &script.Script{Tokens: tokens}} }
		}),
		l.resultExperiment(),
		l.toolsExperiment(),
		l.readingExperiment(),
		l.runsExperiment(),
	}
}

// asking is a conversation with one round of calls and a short answer.
func asking(history []string, calls ...script.Call) conversation {
	return conversation{Script: &script.Script{Rounds: [][]script.Call{calls}, Tokens: script.Tokens(small.tokens)}, history: history}
}

// route is one way to hold a conversation.
type route struct {
	name               string
	stream, compatible bool
	wire               string
	stored             bool
	// members may hold a %s for a new id.
	members string
}

var storedRoute = route{name: "stored run", wire: "chat", stored: true, members: storeMember}

var routes = []route{
	{name: "/v1/chat", wire: "chat"},
	{name: "/v1/chat, streamed", wire: "chat", stream: true},
	{name: "/v1/chat/completions", wire: "chat", compatible: true},
	{name: "/v1/chat/completions, streamed", wire: "chat", compatible: true, stream: true},
	{name: "Responses wire", wire: "responses"},
	{name: "Responses wire, streamed", wire: "responses", stream: true},
	storedRoute,
	{name: "conversation, streamed", wire: "chat", stored: true, members: `"conversation":"%s",`, stream: true},
}

// request holds a new conversation over the route each time.
func (r route) request(s *server, next func() conversation) request {
	unconfirmed := r.stored
	return func(ctx context.Context, _ int) (timing, error) {
		c := next()
		c.stream, c.compatible = r.stream, r.compatible
		c.members += strings.Replace(r.members, "%s", rand.Text(), 1)
		seen, err := s.converse(ctx, c)
		if err == nil && unconfirmed {
			unconfirmed, err = false, s.confirmStored(ctx)
		}
		return seen, err
	}
}

func (l *lab) throughEachRoute(build func(n int) func() conversation) []probe {
	var probes []probe
	for _, r := range routes {
		files := configOf(script.Object{
			"providers": script.Object{"scripted": script.Object{"base_url": l.providerURL(), "wire": r.wire}},
			"models":    script.Object{script.Model: script.Object{"provider": "scripted"}},
			"tools": script.Object{
				"http":   script.Object{"query": l.httpTool(0, "POST", "")},
				"policy": []script.Object{{"match": "query", "effect": "read"}},
			},
		})
		probes = append(probes, probe{
			name:    r.name,
			files:   func(int) map[string]string { return files },
			request: func(s *server, n int) request { return r.request(s, build(n)) },
		})
	}
	return probes
}

// expecting is a request whose reply must hold want.
func (s *server) expecting(path, body, want string) request {
	return func(ctx context.Context, _ int) (timing, error) {
		began := time.Now()
		reply, err := s.lab.fetch(ctx, s.URL+path, body)
		seen := timing{latency: time.Since(began)}
		if err == nil && !strings.Contains(reply, want) {
			err = fmt.Errorf("the reply from %s lacks %s: %.500s", path, want, reply)
		}
		return seen, err
	}
}
