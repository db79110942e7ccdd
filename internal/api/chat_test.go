package api_test

import (
	"net/http"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
)

type object = apptest.Object

func call(id, name, arguments string) providertest.Call {
	return providertest.Call{ID: id, Name: name, Arguments: arguments}
}

var multiply = providertest.Calls(call("call_1", "calculate", `{"expression":"123 * 456"}`))

func TestChatRunsTheToolAndReturnsTheTranscript(t *testing.T) {
	for _, stream := range []bool{false, true} {
		model := providertest.New(t, multiply, providertest.Text("It is 56088."))
		service := apptest.Start(t, apptest.Options{Provider: model.URL})

		run := service.Chat(apptest.Question("What is 123 * 456?", object{"stream": stream})).Want(http.StatusOK)
		if stream {
			run = run.Done()
		}

		run.Has("status", "completed", "stop_reason", "answer", "output", "It is 56088.", "model", providertest.Model,
			"messages.#.role", `["user","assistant","tool","assistant"]`,
			"messages.2", `{"role":"tool","tool_call_id":"call_1","content":"56088"}`,
			"executions.#.status", `["ok"]`, "executions.0.args.expression", "123 * 456", "executions.0.attempts", "1",
			"steps.#.step", "[1,2]", "usage.total_tokens", "30", "pending", "[]", "warnings", "[]")
		if got := service.Metric(`toolchat_tool_executions_total{status="ok",tool="calculate"}`); got != 1 {
			t.Errorf("counted %v executions, want 1", got)
		}
		if got := service.Metric(`toolchat_tool_duration_seconds_count{tool="calculate"}`); got != 1 {
			t.Errorf("timed %v executions, want 1", got)
		}
		lines := service.Logs.FilterMessage("run").All()
		if len(lines) != 1 || lines[0].ContextMap()["request_id"] != run.Header.Get("X-Request-Id") {
			t.Errorf("want one line with the request's id, got %v", lines)
		}
	}
}
