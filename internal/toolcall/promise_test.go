package toolcall_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
	"toolchat/internal/toolcall"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "2000") // A default; the command line is parsed later.
	goleak.VerifyTestMain(m)
}

// world is a model, tools and a journal that misbehave as a seed says. One fault
// strikes at the n-th thing that any of them is asked to do.
type world struct {
	replies []chat.Reply
	fault   string
	cancel  context.CancelCauseFunc

	mu        sync.Mutex
	countdown int
	journal   []string
	// writes counts the runs of each write, by its idempotency key.
	writes            map[string]int
	calls, executions int
}

var (
	faults    = []string{"none", "cancel", "suspend", "model", "journal", "deadline"}
	toolNames = []string{"read", "read", "write", "write", "guarded", "failing", "panicking", "mine", "missing", "re.ad", "read<|end|>", ""}
	arguments = []string{`{"n":1}`, `{"n":1}`, `{"n":2}`, `{"n":"3"}`, `{"n":"x"}`, ``, `null`, `{"n":`, `{}{"n":1}`, `[1]`, "{\n\"n\":1}", "\xff"}
)

func drawReply(t *rapid.T) chat.Reply {
	reply := chat.Reply{
		Message: chat.Draft{Content: rapid.SampledFrom([]string{"null", `""`, `"Hm."`, `"{}"`}).Draw(t, "content")},
		Finish:  rapid.SampledFrom([]chat.Finish{"", "", "", chat.FinishLength, chat.FinishContentFilter}).Draw(t, "finish"),
		Usage:   chat.Usage{TotalTokens: 10},
	}
	for range rapid.IntRange(0, 4).Draw(t, "calls") {
		reply.Message.ToolCalls = append(reply.Message.ToolCalls, chat.ToolCall{
			ID:        rapid.SampledFrom([]string{"", "a", "a1", "b"}).Draw(t, "id"),
			Name:      rapid.SampledFrom(toolNames).Draw(t, "name"),
			Arguments: rapid.SampledFrom(arguments).Draw(t, "arguments"),
		})
	}
	return reply
}

// strikes reports whether the given fault is due, and causes those that end the context.
func (w *world) strikes(fault string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.countdown--; w.countdown >= 0 {
		return false
	}
	switch w.fault {
	case "cancel":
		w.cancel(nil)
	case "suspend":
		w.cancel(toolcall.ErrSuspended)
	}
	return w.fault == fault
}

func (w *world) Complete(ctx context.Context, request *chat.Request) (*chat.Reply, error) {
	if err := strictlyLegal(request.Messages); err != nil {
		panic(err)
	}
	reply := chat.Reply{Message: chat.Draft{Content: `"Done."`}}
	if len(w.replies) > 0 {
		reply, w.replies = w.replies[0], w.replies[1:]
	}
	for _, call := range reply.Message.ToolCalls {
		if w.calls++; request.Stream != nil {
			request.Stream.Call(call)
			if reply.Finish != chat.FinishNormal {
				w.calls++ // Its early start is discarded, and it runs again.
			}
		}
	}
	if w.strikes("model") {
		return nil, problem.New(problem.ProviderError, "The provider failed.")
	}
	return &reply, ctx.Err()
}

func (w *world) Append(_ context.Context, entries ...toolcall.Entry) error {
	if w.strikes("journal") {
		return problem.New(problem.StorageUnavailable, "The disk is full.")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range entries {
		encoded, err := json.Marshal(entry)
		if err != nil {
			panic(err)
		}
		w.journal = append(w.journal, string(encoded))
	}
	return nil
}

func (w *world) restore(run *toolcall.Run, input []chat.Message) *toolcall.Run {
	entries := make([]toolcall.Entry, len(w.journal))
	for i, encoded := range w.journal {
		if err := json.Unmarshal([]byte(encoded), &entries[i]); err != nil {
			panic(err)
		}
	}
	return toolcall.Restore(run.ID, run.Model, run.CreatedAt, input, entries)
}

func (w *world) Driving(ctx context.Context, _ *toolcall.Task, _ *toolcall.Run) (context.Context, func()) {
	return ctx, func() {}
}

func (w *world) Running(ctx context.Context, _ chat.ToolCall) (context.Context, func(registry.Status)) {
	return ctx, func(registry.Status) {}
}

func (w *world) Executed(*toolcall.Task, *registry.Result) { w.executions++ }
func (w *world) Send(toolcall.Event)                       {}
func (w *world) Flush()                                    {}

func (w *world) binding() *registry.Binding {
	tool := func(name string, effect registry.Effect, err error) registry.Tool {
		tool := registry.Func(name, "", effect, func(context.Context, struct {
			N int `json:"n,omitempty"`
		}) (string, error) {
			return "", nil
		})
		tool.Run = func(ctx context.Context, call registry.Call) (string, error) {
			if effect == registry.Write {
				w.mu.Lock()
				w.writes[call.IdempotencyKey]++
				w.mu.Unlock()
			}
			if w.strikes(""); name == "panicking" {
				panic("bug")
			}
			return "", errors.Join(err, ctx.Err())
		}
		return tool
	}
	tools, err := registry.New([]registry.Tool{
		tool("read", registry.Read, nil), tool("write", registry.Write, nil), tool("guarded", registry.Write, nil),
		tool("failing", registry.Write, registry.Unconfirmed(errors.New("reset"))), tool("panicking", registry.Read, nil),
	}, registry.Options{Rules: []registry.Rule{{Match: "guarded", Approval: "required"}}})
	if err != nil {
		panic(err)
	}
	binding, _ := tools.Bind(registry.Selection{})
	return binding.WithClientTools([]registry.ClientTool{{Spec: chat.ToolSpec{Name: "mine"}}})
}

func strictlyLegal(messages []chat.Message) error {
	encoded, err := json.Marshal(messages)
	if err != nil {
		return err
	}
	return providertest.CheckTranscript(encoded)
}

// whole checks the first promise: with its pending calls answered, a strict provider takes the transcript.
func whole(run *toolcall.Run) error {
	messages := slices.Clone(run.Messages)
	results := 0
	for _, message := range messages {
		if message.Role == chat.RoleTool {
			if id := run.Executions[results].ToolCallID; id != message.ToolCallID {
				return fmt.Errorf("execution %d is of %q, and its message of %q", results, id, message.ToolCallID)
			}
			results++
		}
	}
	if results != len(run.Executions) || (len(run.Pending) > 0) != (run.Status == toolcall.RequiresAction) {
		return fmt.Errorf("%s with %d results, %d executions and %d pending", run.Status, results, len(run.Executions), len(run.Pending))
	}
	for _, pending := range run.Pending {
		messages = append(messages, chat.NewToolMessage(pending.ToolCallID, "done"))
	}
	return strictlyLegal(messages)
}

func TestAnyModelAndAnyFaultLeaveAWholeTranscriptAndNoRepeatedWrite(t *testing.T) {
	rapid.Check(t, checkOneWorld)
}

func checkOneWorld(t *rapid.T) {
	w := &world{
		replies: rapid.SliceOfN(rapid.Custom(drawReply), 0, 6).Draw(t, "replies"), writes: map[string]int{},
		fault: rapid.SampledFrom(faults).Draw(t, "fault"), countdown: rapid.IntRange(0, 20).Draw(t, "countdown"),
	}
	task := &toolcall.Task{
		Model: w, Binding: w.binding(), Observer: w, Journal: w,
		HandBack: rapid.IntRange(0, 5).Draw(t, "hand back") == 0, ClientFirst: rapid.Bool().Draw(t, "client first"),
		ToolChoice: chat.ToolChoice{Mode: rapid.SampledFrom([]chat.ChoiceMode{"", "", "", "none", "required"}).Draw(t, "choice")},
		Limits: toolcall.Limits{
			Steps: rapid.IntRange(1, 6).Draw(t, "steps"), Calls: rapid.IntRange(2, 5).Draw(t, "calls"),
			Tokens: rapid.IntRange(20, 100).Draw(t, "tokens"), Repeats: 2, Timeout: time.Minute,
		},
	}
	if rapid.Bool().Draw(t, "stream") {
		task.Sink = w
	}
	if w.fault == "deadline" {
		task.Limits.Timeout = time.Duration(w.countdown) * 10 * time.Microsecond
	}
	input := []chat.Message{chat.NewMessage(chat.RoleUser, "Hello")}
	run := toolcall.NewRun("m", input)
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	w.cancel = cancel

	task.Drive(ctx, run)
	if run.Status != toolcall.Running {
		if err := whole(run); err != nil {
			t.Fatal(err)
		}
	} else if w.fault != "suspend" {
		t.Fatal("the run did not end")
	}
	if run.Error != nil && run.Error.Retryable && len(w.writes) > 0 {
		t.Fatal("a run that wrote is retryable")
	}
	if task.Sink == nil && w.fault != "suspend" && w.executions != len(run.Executions) {
		t.Fatalf("counted %d of %d executions", w.executions, len(run.Executions))
	}
	if w.executions > w.calls {
		t.Fatalf("counted %d executions of %d calls", w.executions, w.calls)
	}

	// Another process takes over from what the journal got, and approves all.
	w.mu.Lock()
	w.fault, task.Limits.Timeout = "none", time.Minute
	w.mu.Unlock()
	for run = w.restore(run, input); run.Status == toolcall.Running || run.AwaitsApproval(); run = w.restore(run, input) {
		approveAll(t, w, run)
		task.Drive(context.Background(), run)
	}
	if err := whole(run); err != nil {
		t.Fatal(err)
	}
	announced := 0
	for _, entry := range run.Entries {
		if entry.Started != "" {
			announced++
		}
	}
	for key, count := range w.writes {
		if count > 1 || len(w.writes) > announced {
			t.Fatalf("write %s ran %d times; %d of %d writes were journalled", key, count, announced, len(w.writes))
		}
	}
}

func approveAll(t *rapid.T, journal toolcall.Journal, run *toolcall.Run) {
	var decisions []toolcall.Decision
	for _, pending := range run.Pending {
		if pending.Kind == toolcall.PendingApproval {
			decisions = append(decisions, toolcall.Decision{ToolCallID: pending.ToolCallID, Approval: registry.Approval{Approved: true}})
		}
	}
	if len(decisions) == 0 {
		return
	}
	entries, err := run.Decide(decisions)
	if err == nil {
		err = journal.Append(context.Background(), entries...)
	}
	if err != nil {
		t.Fatal(err)
	}
	run.Apply(entries...)
}
