package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolchat/bench/internal/script"
)

// fillRuns stores runs of 100 users, one in ten of them in a conversation. The very
// first run is like no other, so that a filter which finds it cannot stop early.
func fillRuns(ctx context.Context, s *server, from, to int) error {
	_, err := s.measure(ctx, load{count: to - from, clients: min(64, to-from), request: func(ctx context.Context, i int) (timing, error) {
		i += from
		c := asking(nil, script.Products(i, 1, 1)[0]...)
		c.members = fmt.Sprintf(`"store":true,"user":"user%d",`, i%100)
		switch {
		case i == 0:
			c = asking(nil, lookUp(script.ToolName(0), 500))
			c.members = `"user":"first","conversation":"first",`
		case i%10 == 1:
			c.members += fmt.Sprintf(`"conversation":"order%d",`, i)
		}
		return s.converse(ctx, c)
	}})
	return err
}

func (l *lab) runsExperiment() experiment {
	const (
		some  = `"id":"`
		first = `"first"`
		none  = `[]`
	)
	files := func(int) map[string]string { return l.config(small.tools) }
	get := func(path, want string) probe {
		return probe{name: "`" + path + "`", files: files, request: func(s *server, _ int) request { return s.expecting(path, "", want) }}
	}
	post := func(r route) probe {
		return probe{name: "a new " + r.name, files: files, request: func(s *server, _ int) request {
			return r.request(s, func() conversation { return asking(nil, script.Products(0, 1, 2)[0]...) })
		}}
	}
	nextYear := fmt.Sprintf("%d-12-31T00:00:00Z", time.Now().Year()+1)
	return experiment{
		name: "runs", about: "10,000 and 100,000 stored runs in SQLite. The filters with `first` and `find_order` match only the oldest",
		size: 10_000, allowed: flat, fill: fillRuns,
		probes: []probe{
			{name: "start-up", files: files},
			post(storedRoute),
			post(route{name: "conversation", members: `"conversation":"%s",`}),
			get("/v1/runs", some),
			get("/v1/runs?status=completed", some),
			get("/v1/runs?status=failed", none),
			get("/v1/runs?user=user7", some),
			get("/v1/runs?user=first", first),
			get("/v1/runs?tool=calculate", some),
			get("/v1/runs?tool=find_order", first),
			get("/v1/runs?conversation=first", first),
			get("/v1/runs?since=2020-01-01T00:00:00Z", some),
			get("/v1/runs?since="+nextYear, none),
			get("/v1/runs?status=completed&user=first", first),
			get("/v1/runs?status=completed&tool=find_order", first),
			get("/v1/runs?status=failed&tool=calculate", none),
			get("/v1/conversations", some),
			get("/v1/conversations?user=first", first),
			get("/v1/conversations/first?user=first", "record of 500"),
		},
	}
}

// readingExperiment reads back a run in a conversation that is named for its length.
func (l *lab) readingExperiment() experiment {
	e := experiment{name: "reading", about: "A stored conversation of 200 and of 2,000 messages", size: 200, allowed: linear}
	runIDs := map[int]string{}
	e.fill = func(ctx context.Context, s *server, _, n int) error {
		c := asking(script.History(n-1), lookUp(script.ToolName(0), 500))
		c.members = fmt.Sprintf(`"conversation":"%d",`, n)
		if _, err := s.converse(ctx, c); err != nil {
			return err
		}
		newest, err := l.fetch(ctx, s.URL+"/v1/runs?limit=1", "")
		runIDs[n] = gjson.Get(newest, "runs.0.id").Str
		return err
	}
	for _, path := range []string{"/v1/conversations/{conversation}", "/v1/runs/{run}", "/v1/runs/{run}/events"} {
		e.probes = append(e.probes, probe{
			name:  "`" + path + "`",
			files: func(int) map[string]string { return l.config(small.tools) },
			request: func(s *server, n int) request {
				ids := strings.NewReplacer("{conversation}", strconv.Itoa(n), "{run}", runIDs[n])
				return s.expecting(ids.Replace(path), "", "record of 500")
			},
		})
	}
	return e
}
