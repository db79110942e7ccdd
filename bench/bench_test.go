package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"toolchat/bench/internal/process"
	"toolchat/bench/internal/script"
)

func openLab(t *testing.T) *lab {
	t.Helper()
	l := &lab{scratch: t.TempDir()}
	l.openOutside()
	t.Cleanup(l.close)
	return l
}

func TestCheckRunFindsEachFault(t *testing.T) {
	c := asking(nil, script.Products(0, 1, 2)[0]...)
	a, b := c.CallID(0, 0), c.CallID(0, 1)
	result := func(id, content string) string {
		return fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%q},`, id, content)
	}
	first, second := result(a, "1001000"), result(b, "1002000")
	good := fmt.Sprintf(`{"output":%s,"messages":[%s,{"role":"assistant","tool_calls":[{"id":%q},{"id":%q}]},%s%s%s]}`,
		script.JSON(c.Answer()), script.Say("user", c.Question()), a, b, first, second, script.Say("assistant", c.Answer()))
	if err := c.checkRun(good); err != nil {
		t.Fatal(err)
	}
	for fault, change := range map[string][2]string{
		"a lost result":      {second, ""},
		"a wrong result":     {"1002000", "1002001"},
		"swapped results":    {first + second, second + first},
		"a lost call":        {fmt.Sprintf(`,{"id":%q}`, b), ""},
		"a changed question": {"totals", "sums"},
		"a changed output":   {`"output":"Well`, `"output":"So`},
		"a changed answer":   {`"content":"Well`, `"content":"So`},
		"no JSON":            {good, "Bad Gateway"},
	} {
		if c.checkRun(strings.Replace(good, change[0], change[1], 1)) == nil {
			t.Errorf("%s passed", fault)
		}
	}
}

// The provider's own stream is what a server that passes all on would send.
func TestStreamsAreTimedAndChecked(t *testing.T) {
	l := openLab(t)
	s := &script.Script{Tokens: script.Tokens(50)}
	defer l.provider.Expect(s)()
	_, held, err := l.follow(t.Context(), l.outside.URL+"/v1/chat/completions", conversation{Script: s, stream: true}.body(), s)
	if err != nil || len(held) != 50 {
		t.Fatalf("timed %d tokens: %v", len(held), err)
	}

	for text, wantFault := range map[string]bool{s.Answer(): false, s.Answer() + "!": true, s.Tokens[0]: true} {
		joining := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "event: text\ndata: {\"text\":%s}\n\n", script.JSON(text))
		}))
		_, held, err := l.follow(t.Context(), joining.URL, "{}", s)
		joining.Close()
		if (err != nil) != wantFault || !wantFault && len(held) != 50 {
			t.Errorf("one event with %q: timed %d tokens: %v", text, len(held), err)
		}
	}
}

func TestARefusalFailsTheConversation(t *testing.T) {
	l := openLab(t)
	s := &server{lab: l, contender: toolchat, Process: &process.Process{Spec: process.Spec{URL: l.outside.URL + "/nowhere"}}}
	if _, err := s.converse(t.Context(), asking(nil)); err == nil || !strings.Contains(err.Error(), "404") {
		t.Fatalf("got %v", err)
	}
}

func TestQuantile(t *testing.T) {
	var values []int64
	for i := range int64(200) {
		values = append(values, 200-i)
	}
	for q, want := range map[float64]int64{0: 1, 0.5: 100, 0.99: 198, 1: 200} {
		if got := quantile(values, q); got != want {
			t.Errorf("quantile %g is %d, want %d", q, got, want)
		}
	}
}

func TestReportUsesMediansAndJudgesTheTarget(t *testing.T) {
	costing := func(micros ...time.Duration) (all turns) {
		for _, cpu := range micros {
			all = append(all, turn{cpu: cpu * time.Microsecond, peak: 14e6, latencies: []time.Duration{1500 * time.Microsecond}})
		}
		return all
	}
	met := small.report(map[string]turns{"toolchat": costing(900, 100, 90), "plain": costing(150, 150, 10)})
	if row := "| toolchat | 100 µs | 1.5 ms | 1.5 ms | 14 MB | 1.5x less |"; !strings.Contains(met, row) || !strings.Contains(met, "Met.") {
		t.Errorf("want %s and a met target in:\n%s", row, met)
	}
	missed := small.report(map[string]turns{"toolchat": costing(300), "plain": costing(150)})
	if !strings.Contains(missed, "2x more") || !strings.Contains(missed, "Missed.") {
		t.Errorf("want a missed target in:\n%s", missed)
	}
}

func TestGrowthIsFlagged(t *testing.T) {
	if got := growth(time.Millisecond, 11*time.Millisecond, duration, linear); got != "1 ms → 11 ms (11.0x)" {
		t.Errorf("linear growth reads %s", got)
	}
	if got := growth(time.Millisecond, 100*time.Millisecond, duration, linear); got != "**1 ms → 100 ms (100.0x)**" {
		t.Errorf("quadratic growth reads %s", got)
	}
}
