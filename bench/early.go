package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"toolchat/bench/internal/script"
)

const (
	callWritingTime = 100 * time.Millisecond
	slowToolTime    = 300 * time.Millisecond
)

// early shows what starting a read in mid-reply gains. A blocking request cannot
// do that, so it is the baseline.
func (l *lab) early(ctx context.Context) error {
	slow := "?wait=" + slowToolTime.String()
	s, err := l.start(ctx, toolchat, configOf(script.Object{"tools": script.Object{
		"http": script.Object{"slow_read": l.httpTool(0, "GET", slow), "slow_write": l.httpTool(1, "POST", slow)},
	}}))
	if err != nil {
		return err
	}
	defer s.discard()
	read, write := []script.Call{lookUp("slow_read", 500)}, []script.Call{lookUp("slow_write", 500)}
	quick := script.Products(0, 1, 3)[0]
	rows := [][]string{{"The model's reply", "Blocking", "Streamed", "Saved"}}
	for _, reply := range []struct {
		name  string
		calls []script.Call
	}{
		{"a slow read, then 3 quick calls", slices.Concat(read, quick)},
		{"a slow read, then 1 quick call", slices.Concat(read, quick[:1])},
		{"3 quick calls, then a slow read", slices.Concat(quick, read)},
		{"a slow read alone", read},
		{"a slow write, then 3 quick calls", slices.Concat(write, quick)},
	} {
		p50 := map[bool]time.Duration{}
		for _, stream := range []bool{false, true} {
			t, err := s.measure(ctx, load{count: l.Rounds, clients: l.Rounds, request: func(ctx context.Context, _ int) (timing, error) {
				return s.converse(ctx, conversation{stream: stream, Script: &script.Script{
					Rounds: [][]script.Call{reply.calls}, Tokens: script.Tokens(12), CallTime: callWritingTime,
				}})
			}})
			if err != nil {
				return err
			}
			p50[stream] = quantile(t.latencies, 0.5)
		}
		saved := int(math.Round(100 * (1 - float64(p50[true])/float64(p50[false]))))
		rows = append(rows, []string{reply.name, duration(p50[false]), duration(p50[true]), fmt.Sprintf("%d%%", saved)})
	}
	fmt.Print(section("early", fmt.Sprintf("The time to the end of the run. The model takes %s to write each call, and a slow tool takes %s",
		duration(callWritingTime), duration(slowToolTime)), rows))
	return nil
}
