//go:build external

package model

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolchat/internal/provider/providertest"
	"toolchat/internal/testkit/running"
)

// repeatable are the request fields that make the model say the same each time, and not for long.
const repeatable = `"temperature": 0, "seed": 1, "max_tokens": 80`

func curl(t *testing.T, args ...string) string {
	t.Helper()
	return running.Output(t, "curl", append([]string{"--silent", "--show-error", "--fail-with-body"}, args...)...)
}

func ask(t *testing.T, service *running.Service, question, fields string) string {
	t.Helper()
	return curl(t, service.URL+"/v1/chat", "-d",
		fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}], %s, %s}`, question, fields, repeatable))
}

// checkRun wants user → assistant (calls) → tool → assistant, where the first
// tool message holds result; or, for no result, a plain answer.
func checkRun(t *testing.T, run gjson.Result, result string) {
	t.Helper()
	t.Log(run.Get("messages").Raw)
	roles := `^\["user","assistant"\]$`
	if result != "" {
		roles = `^\["user",("assistant",("tool",)+)+"assistant"\]$`
	}
	if got := run.Get("messages.#.role").Raw; !regexp.MustCompile(roles).MatchString(got) {
		t.Errorf("roles are %s, want %s", got, roles)
	}
	if err := providertest.CheckTranscript([]byte(run.Get("messages").Raw)); err != nil {
		t.Error(err)
	}
	if got := run.Get(`messages.#(role=="tool").content`).String(); !strings.Contains(got, result) {
		t.Errorf("the tool said %q, want %q in it", got, result)
	}
	// So small a model may ramble until max_tokens.
	answered := run.Get("status").String() == "completed" || run.Get("stop_reason").String() == "length"
	if !answered || run.Get("output").String() == "" || run.Get("usage.completion_tokens").Int() == 0 {
		t.Errorf("want an answer and its usage, got %s", run.Raw)
	}
}

func TestQuestions(t *testing.T) {
	service, weights := makeRun(t, "")
	executions := map[string]int{}
	count := func(run gjson.Result) {
		for _, execution := range run.Get("executions").Array() {
			executions[fmt.Sprintf(`{status=%q,tool=%q}`, execution.Get("status"), execution.Get("name"))]++
		}
	}

	const auto = `"tool_choice": "auto"`
	for _, test := range []struct{ question, fields, result string }{
		{"Wie ist das Wetter in Paris?", auto, `"temperature_c":4.2`},
		{"Quanto fa 123 moltiplicato per 456?", auto, "56088"},
		// This model takes up only one half of a question, so the other half is forced.
		{"What is the weather in Tokyo, and what is 123 * 456?", auto, `"temperature_c":9.5`},
		{"What is the weather in Tokyo, and what is 123 * 456?", `"tool_choice": "calculate"`, "56088"},
		{"What is the capital of France?", auto, ""},
	} {
		t.Run(test.question, func(t *testing.T) {
			run := gjson.Parse(ask(t, service, test.question, test.fields))
			checkRun(t, run, test.result)
			count(run)
		})
	}

	t.Run("streamed", func(t *testing.T) {
		stream := ask(t, service, "What is 123 * 456?", `"tool_choice": "calculate", "stream": true`)
		var names string
		var run gjson.Result
		for _, event := range regexp.MustCompile(`(?m)^event: (\w+)\n(?:id: .*\n)?data: (.*)`).FindAllStringSubmatch(stream, -1) {
			names, run = names+event[1]+" ", gjson.Parse(event[2])
		}
		if !regexp.MustCompile(`^tool_call tool_result (text ){2,}done $`).MatchString(names) {
			t.Errorf("events: %s", names)
		}
		checkRun(t, run, "56088")
		count(run)
	})

	t.Run("metrics", func(t *testing.T) {
		metrics := curl(t, service.URL+"/metrics")
		for labels, n := range executions {
			if want := fmt.Sprintf("toolchat_tool_executions_total%s %d\n", labels, n); !strings.Contains(metrics, want) {
				t.Errorf("/metrics lacks %s", want)
			}
		}
	})

	t.Run("eval", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "questions.jsonl")
		must(t, os.WriteFile(file, []byte(`{"question": "What is 123 * 456?", "calls": [{"name": "calculate", "result": "^56088$"}]}`), 0o600))
		report := running.Output(t, filepath.Join(running.Checkout(t), "bin", "toolchat"),
			"eval", file, "--url", service.URL, "--force", "--request", "{"+repeatable+"}")
		if !regexp.MustCompile(`Right tools and arguments +1/1`).MatchString(report) {
			t.Error(report)
		}
	})

	if _, found := parentOfLlama(t, weights); !found {
		t.Fatal("no llama-server is running")
	}
	service.Stop()
	awaitNoLlama(t, weights)
}

func TestLlamaEndsWhenTheServiceIsKilled(t *testing.T) {
	_, weights := makeRun(t, "")
	pid, found := parentOfLlama(t, weights)
	if !found {
		t.Fatal("no llama-server is running")
	}
	process, err := os.FindProcess(pid)
	must(t, err)
	must(t, process.Kill())
	awaitNoLlama(t, weights)
}

// parentOfLlama finds the service whose child serves this test's own path to the weights.
func parentOfLlama(t *testing.T, weights string) (pid int, found bool) {
	for line := range strings.Lines(running.Output(t, "ps", "-A", "-ww", "-o", "ppid=", "-o", "args=")) {
		if strings.Contains(line, "--model "+weights) {
			pid, err := strconv.Atoi(strings.Fields(line)[0])
			must(t, err)
			return pid, true
		}
	}
	return 0, false
}

// awaitNoLlama polls, since only a parent is told when a process ends.
func awaitNoLlama(t *testing.T, weights string) {
	for range 300 {
		if _, found := parentOfLlama(t, weights); !found {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Error("llama-server outlived the service")
}
