package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// compare gives the contenders turns at a workload one after the other, so that
// a noisy minute falls on all of them, and prints the table.
func (l *lab) compare(ctx context.Context, w workload) error {
	files, err := l.sharedTools(ctx, w.tools)
	if err != nil {
		return err
	}
	running := map[string]*server{}
	defer func() {
		for _, s := range running {
			s.discard()
		}
	}()
	results := map[string]turns{}
	for round := range l.Rounds {
		progress("%s: turn %d of %d", w.name, round+1, l.Rounds)
		for _, c := range contenders {
			if !slices.Contains(l.Servers, c.name) || round >= w.turns(c, l.Rounds) {
				continue
			}
			s := running[c.name]
			if s == nil {
				if s, err = l.start(ctx, c, files); err != nil {
					return err
				}
				running[c.name] = s
				if err := w.warm(ctx, s); err != nil {
					return err
				}
			}
			t, err := w.take(ctx, s)
			if err != nil {
				return err
			}
			results[c.name] = append(results[c.name], t)
			// Peak memory is only true of a process that has not held these conversations before.
			if w.hold || round == w.turns(c, l.Rounds)-1 {
				if err := s.saveProfiles(ctx, w.name, "cpu", "heap"); err != nil {
					return err
				}
				s.discard()
				delete(running, c.name)
			}
		}
	}
	fmt.Print(w.report(results))
	return nil
}

// sharedTools returns toolchat's config, and for the peers the very definitions
// that toolchat makes of it.
func (l *lab) sharedTools(ctx context.Context, count int) (map[string]string, error) {
	files := l.config(count)
	s, err := l.start(ctx, toolchat, files)
	if err != nil {
		return nil, err
	}
	defer s.discard()
	list, err := l.fetch(ctx, s.URL+"/v1/tools", "")
	var tools []string
	for _, tool := range gjson.Get(list, "tools").Array() {
		tools = append(tools, `{"type":"function","function":`+tool.Get("{name,description,parameters}").Raw+`}`)
	}
	files[toolsFile] = "[" + strings.Join(tools, ",") + "]"
	return files, err
}

func (w workload) report(results map[string]turns) string {
	ratioTitle, target, cost := "CPU", w.cpuTarget, func(all turns) float64 { return float64(all.cpu()) }
	if w.memoryTarget > 0 {
		ratioTitle, target, cost = "Memory", w.memoryTarget, func(all turns) float64 { return float64(all.peak()) }
	}
	streamed := w.tokenTime > 0
	rows := [][]string{{"Server", "CPU per conversation", "p50", "p99", "Peak memory", ratioTitle + " against the plain loop"}}
	if streamed {
		rows[0] = append(rows[0], "Token held, p99", "Longest")
	}
	baseline := results[plain.name]
	for _, c := range contenders {
		all := results[c.name]
		if all == nil {
			continue
		}
		row := []string{c.title, duration(all.cpu()), duration(all.latency(0.5)), duration(all.latency(0.99)), size(all.peak()), ""}
		if baseline != nil && c.name != plain.name {
			row[5] = saving(cost(baseline) / cost(all))
		}
		if streamed {
			row = append(row, duration(all.held(0.99)), duration(all.held(1)))
		}
		rows = append(rows, row)
	}
	text := section(w.name, w.shape, rows)
	ours := results[toolchat.name]
	if ours != nil && baseline != nil {
		text += verdict(fmt.Sprintf("%gx less", target), cost(baseline)/cost(ours) >= target)
	}
	if ours != nil && streamed {
		text += verdict("no token held over "+duration(heldTarget), ours.held(1) <= heldTarget)
	}
	return text
}
