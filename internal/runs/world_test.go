package runs_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
	"toolchat/internal/runs"
)

type object = apptest.Object

// world is a database, a model and some tools, which any number of replicas share.
//
// The model obeys the last user message. "call pay:a look:b" asks for those tools
// with those texts and then answers with their results; anything else is echoed.
// The tools echo their text: look reads, pay writes, and refund needs approval.
type world struct {
	t      *testing.T
	model  *providertest.Server
	env    map[string]string
	config string

	mu sync.Mutex
	// ran has "tool:text" for each start of a tool.
	ran []string
	// tokens has the X-Token header that each start got.
	tokens []string
	gates  map[string]*gate
	// failures is how many of the next answers after a tool fail, retryably.
	failures int
}

const policy = `
tools:
  builtin: []
  policy: [{match: refund, approval: required}]
`

const team = policy + `
keys:
  web: {key: web-key-0123456789}
  app: {key: app-key-0123456789}
  staff: {key: staff-key-0123456789, oversees: [web]}
`

const webKey, appKey, staffKey, masterKey = "web-key-0123456789", "app-key-0123456789", "staff-key-0123456789", "master-key-0123456789"

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{t: t, config: policy, gates: map[string]*gate{}}
	w.env = map[string]string{"TOOLCHAT_DATA_DIR": filepath.Join(t.TempDir(), "data"), "TOOLCHAT_DATABASE_URL": newDatabaseURL(t)}
	w.model = providertest.NewFunc(t, w.answer)
	return w
}

// quickly shortens the lease, for a test that waits for the queue.
func (w *world) quickly() *world {
	w.env["TOOLCHAT_LEASE"] = "1s"
	return w
}

func (w *world) options() apptest.Options {
	tools := []registry.Tool{w.tool("look", registry.Read), w.tool("pay", registry.Write), w.tool("refund", registry.Write)}
	return apptest.Options{Provider: w.model.URL, Config: w.config, Env: w.env, Tools: tools}
}

// start starts one more replica.
func (w *world) start() *apptest.Service {
	w.t.Helper()
	service := apptest.Start(w.t, w.options())
	w.t.Cleanup(w.openGates) // So that a failed test can drain.
	return service
}

func (w *world) tool(name string, effect registry.Effect) registry.Tool {
	type args struct {
		Text string `json:"text"`
	}
	tool := registry.Func(name, "A test tool.", effect, func(ctx context.Context, args args) (string, error) {
		return args.Text, w.pass(ctx, name+":"+args.Text)
	})
	run := tool.Run
	if name == "refund" {
		tool.ForwardHeaders = []string{"X-Token"}
	}
	tool.Run = func(ctx context.Context, call registry.Call) (string, error) {
		w.mu.Lock()
		w.ran, w.tokens = append(w.ran, name+":"+gjson.GetBytes(call.Args, "text").Str), append(w.tokens, call.Header.Get("X-Token"))
		w.mu.Unlock()
		return run(ctx, call)
	}
	return tool
}

func (w *world) answer(request providertest.Request) providertest.Reply {
	var results []string
	last := len(request.Messages) - 1
	for ; request.Messages[last].Role == "tool"; last-- {
		results = append([]string{request.Messages[last].Content}, results...)
	}
	text := request.Last().Content
	if results != nil {
		text = strings.Join(results, " and ")
	}
	_ = w.pass(request.Context(), "model:"+text) // A caller that has left reads no reply.
	if wanted, isOrder := strings.CutPrefix(text, "call "); isOrder {
		var calls []providertest.Call
		for _, word := range strings.Fields(wanted) {
			name, text, _ := strings.Cut(word, ":")
			calls = append(calls, providertest.Call{ID: name + "_" + text, Name: name, Arguments: fmt.Sprintf(`{"text":%q}`, text)})
		}
		return providertest.Reply{Reasoning: "Tools will help.", Text: "Let me see about that.", Calls: calls}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failures > 0 {
		w.failures--
		// A wait this long is not retried within the run.
		return providertest.Handle(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusServiceUnavailable)
		})
	}
	return providertest.Text("Got " + text)
}

func (w *world) failNextAnswer() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures++
}

// gate holds up a tool ("pay:a") or the model's answer ("model:a") until it is opened.
type gate struct {
	reached, left chan struct{}
	opened        chan struct{}
	open          func()
}

func (w *world) gate(name string) *gate {
	g := &gate{reached: make(chan struct{}, 1000), left: make(chan struct{}, 1000), opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gates[name] = g
	return g
}

func (w *world) openGates() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, g := range w.gates {
		g.open()
	}
}

func (w *world) pass(ctx context.Context, name string) error {
	w.mu.Lock()
	g := w.gates[name]
	w.mu.Unlock()
	if g == nil {
		return nil
	}
	g.reached <- struct{}{}
	select {
	case <-g.opened:
		return nil
	case <-ctx.Done():
		g.left <- struct{}{}
		return ctx.Err()
	}
}

// wantRan checks all starts of tools so far, in any order.
func (w *world) wantRan(want ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if got := slices.Sorted(slices.Values(w.ran)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.t.Errorf("the tools ran as %q, want %q", got, want)
	}
}

func (w *world) file() string { return filepath.Join(w.env["TOOLCHAT_DATA_DIR"], runs.FileName) }

// sql opens the database behind the service's back, to see or cause what the API cannot.
func (w *world) sql() *sql.DB {
	w.t.Helper()
	driver, name := "pgx", w.env["TOOLCHAT_DATABASE_URL"]
	if name == "" {
		driver, name = "sqlite", w.file()+"?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, name)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { db.Close() })
	return db
}

func (w *world) exec(query string) {
	w.t.Helper()
	db := w.sql()
	defer db.Close()
	if _, err := db.Exec(query); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) count(query string) (count int) {
	w.t.Helper()
	db := w.sql()
	defer db.Close()
	if err := db.QueryRow(query).Scan(&count); err != nil {
		w.t.Fatal(err)
	}
	return count
}

const patience = time.Minute

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

// eventually is for changes of which the service sends no signal.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func later(request func() *apptest.Reply) <-chan *apptest.Reply {
	reply := make(chan *apptest.Reply, 1)
	go func() { reply <- request() }()
	return reply
}

// atOnce makes n requests together and returns the replies by status.
func atOnce(n int, request func(i int) *apptest.Reply) map[int][]*apptest.Reply {
	var replies []<-chan *apptest.Reply
	for i := range n {
		replies = append(replies, later(func() *apptest.Reply { return request(i) }))
	}
	byStatus := map[int][]*apptest.Reply{}
	for _, pending := range replies {
		reply := <-pending
		byStatus[reply.Status] = append(byStatus[reply.Status], reply)
	}
	return byStatus
}

var (
	stored     = object{"store": true}
	background = object{"background": true}
)

func ask(text string, fields object) object { return apptest.Question(text, fields) }

func pathOf(run *apptest.Reply) string { return "/v1/runs/" + run.Get("id").Str }

// finished waits until the run has ended or paused.
func finished(client apptest.Client, run *apptest.Reply) *apptest.Reply {
	client.T.Helper()
	return client.Get(pathOf(run) + "/events").Want(http.StatusOK).Done()
}

func approving(callID string) object {
	return object{"decisions": []object{{"tool_call_id": callID, "approve": true}}}
}

// liveStream is a streamed reply that is read event by event.
type liveStream struct {
	t      *testing.T
	path   string
	events *bufio.Reader
	hangUp func()
}

func openStream(t *testing.T, client apptest.Client, method, path string, body any) *liveStream {
	t.Helper()
	response, err := client.Send(t.Context(), method, path, body) //nolint:bodyclose // By hangUp.
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("the stream did not open: %v, %v", response, err)
	}
	s := &liveStream{t, "/v1/runs/" + response.Header.Get("X-Run-Id"), bufio.NewReader(response.Body), func() { response.Body.Close() }}
	t.Cleanup(s.hangUp)
	return s
}

// until returns the next event of that name.
func (s *liveStream) until(name string) apptest.Event {
	s.t.Helper()
	for {
		event, err := apptest.ReadEvent(s.events)
		if err != nil {
			s.t.Fatalf("the stream ended before %s: %v", name, err)
		}
		if event.Name == name {
			return event
		}
	}
}
