package provider_test

import (
	"errors"
	"flag"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line, which is parsed later, can choose another.
	goleak.VerifyTestMain(m)
}

var tools = &chat.ToolList{Specs: []chat.ToolSpec{
	{Name: "calc", Description: "Calculates.", Parameters: []byte(`{"type":"object","properties":{"x":{"type":"integer"}}}`)},
	{Name: "now"},
}}

// recorder is a chat.Stream that keeps what it gets.
type recorder struct {
	text, reasoning string
	calls           []chat.ToolCall
	onCall, onFlush func()
}

func (r *recorder) Text(delta string)      { r.text += delta }
func (r *recorder) Reasoning(delta string) { r.reasoning += delta }

func (r *recorder) Call(call chat.ToolCall) {
	if r.calls = append(r.calls, call); r.onCall != nil {
		r.onCall()
	}
}

func (r *recorder) Flush() {
	if r.onFlush != nil {
		r.onFlush()
	}
}

func newRouter(t testing.TB, settings provider.Settings) *provider.Router {
	t.Helper()
	router, err := provider.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(router.Close)
	return router
}

func modelOf(t testing.TB, settings provider.Settings, name string) *provider.Model {
	t.Helper()
	model, err := newRouter(t, settings).Model(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func only(config provider.Config) provider.Settings {
	return provider.Settings{Providers: map[string]provider.Config{provider.Default: config}}
}

// run plays the loop's part.
type run struct {
	t       testing.TB
	model   *provider.Model
	session *provider.Session
	chat.Request
}

// start begins a run with the given messages, or else with one question.
func start(t testing.TB, config provider.Config, messages ...string) *run {
	t.Helper()
	return startWith(t, modelOf(t, only(config), pt.Model), messages...)
}

func startWith(t testing.TB, model *provider.Model, messages ...string) *run {
	t.Helper()
	if messages == nil {
		messages = []string{question}
	}
	return &run{t: t, model: model, session: model.Session(), Request: chat.Request{
		Messages: parse(t, messages...), Tools: tools, Params: &chat.Params{},
	}}
}

func parse(t testing.TB, messages ...string) []chat.Message {
	t.Helper()
	var parsed []chat.Message
	if err := json.Unmarshal([]byte("["+strings.Join(messages, ",")+"]"), &parsed); err != nil {
		t.Fatalf("%v in %s", err, messages)
	}
	return parsed
}

// step gets a reply and appends it, as a client would post it back, with a result for each call.
func (r *run) step() *chat.Reply {
	r.t.Helper()
	reply, err := r.session.Complete(r.t.Context(), &r.Request)
	if err != nil {
		r.t.Fatalf("Complete: %v", err)
	}
	draft := reply.Message
	draft.ToolCalls = append([]chat.ToolCall(nil), draft.ToolCalls...)
	chat.Receive(draft.ToolCalls, chat.IDsOf(r.Messages), false)
	r.Messages = append(r.Messages, parse(r.t, draft.Encode().JSON())...)
	for _, call := range draft.ToolCalls {
		r.Messages = append(r.Messages, chat.NewToolMessage(call.ID, "42"))
	}
	return reply
}

func (r *run) fail(want problem.Code) problem.Error {
	r.t.Helper()
	_, err := r.session.Complete(r.t.Context(), &r.Request)
	return *wantProblem(r.t, err, want)
}

func (r *run) stream() *recorder {
	stream := &recorder{}
	r.Stream = stream
	return stream
}

func wantProblem(t testing.TB, err error, want problem.Code) *problem.Error {
	t.Helper()
	got, ok := errors.AsType[*problem.Error](err)
	if !ok || got.Code != want {
		t.Fatalf("got %#v, want a problem with code %s", err, want)
	}
	return got
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: %q lacks %q", what, got, want)
	}
}

func warnings(reply *chat.Reply) string { return strings.Join(reply.Warnings, "\n") }

func bothWays(t *testing.T, test func(t *testing.T, streamed bool)) {
	t.Run("whole", func(t *testing.T) { test(t, false) })
	t.Run("streamed", func(t *testing.T) { test(t, true) })
}

const (
	question = `{"role":"user","content":"hi"}`
	stop     = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	done     = "data: [DONE]\n\n"
)

func whole(members string) string {
	return `{"choices":[{"index":0,"message":{"role":"assistant",` + members + `},"finish_reason":"stop"}]}`
}

func delta(members string) string {
	return `data: {"choices":[{"index":0,"delta":{` + members + "}}]}\n\n"
}

func fragment(members string) string { return delta(`"tool_calls":[{` + members + `}]`) }

var quote = chat.Quote

func asks(ids ...string) string {
	var calls []string
	for _, id := range ids {
		calls = append(calls, `{"id":`+quote(id)+`,"type":"function","function":{"name":"now","arguments":"{}"}}`)
	}
	return `{"role":"assistant","content":null,"tool_calls":[` + strings.Join(calls, ",") + `]}`
}

func result(id, text string) string {
	return `{"role":"tool","tool_call_id":` + quote(id) + `,"content":` + quote(text) + `}`
}

func says(role, text string) string { return `{"role":"` + role + `","content":` + quote(text) + `}` }

func errorOf(message string) string { return `{"error":{"message":` + quote(message) + `}}` }

// soon is a failure that asks for a retry without a wait.
func soon(status int, body string) pt.Reply {
	reply := pt.Fail(status, body)
	reply.Header = http.Header{"Retry-After-Ms": {"1"}}
	return reply
}
