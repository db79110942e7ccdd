package api

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"

	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/problem"
	"toolchat/internal/registry"
	"toolchat/internal/runs"
	"toolchat/internal/toolcall"
)

// ListTools lists the tools that the caller may use.
func (s *Server) ListTools(w http.ResponseWriter, _ *http.Request) {
	x := exchangeOf(w)
	entries := x.snapshot.Tools(x.caller).Entries()
	list := ToolList{Tools: make([]Tool, len(entries))}
	for i, entry := range entries {
		list.Tools[i] = toolOf(entry)
	}
	for _, source := range x.snapshot.Sources {
		// A caller with some tools only does not learn where the others come from.
		if x.caller.Tools == nil || slices.ContainsFunc(entries, func(entry *registry.Entry) bool { return entry.Source == source.Name }) {
			list.Sources = append(list.Sources, Source{Name: source.Name, Status: string(source.State), Error: source.Error, Skipped: len(source.Skipped)})
		}
	}
	x.replyInPieces(&list)
}

func toolOf(entry *registry.Entry) Tool {
	policy, approval := entry.Policy, "never"
	if policy.NeedsApproval {
		approval = "required"
	}
	return Tool{
		Name: entry.Spec.Name, Description: entry.Spec.Description, Parameters: entry.Spec.Parameters, Source: entry.Source,
		Policy: Policy{
			Effect: string(policy.Effect), Approval: approval, TimeoutMs: policy.Timeout.Milliseconds(), Concurrency: policy.Concurrency,
			Retries: policy.Retries, MaxResultBytes: policy.MaxResultBytes, Inject: policy.Inject,
		},
	}
}

// InvokeTool runs one tool, as a run of one call with no model.
func (s *Server) InvokeTool(w http.ResponseWriter, _ *http.Request, name string, params InvokeToolParams) {
	x := exchangeOf(w)
	if err := x.beginRun(); err != nil {
		x.fail(err)
		return
	}
	defer x.endRun()

	if err := x.invoke(name, params.IdempotencyKey); err != nil {
		x.fail(err)
	}
}

func (x *exchange) invoke(name, idempotencyKey string) error {
	var body InvokeRequest
	key, err := x.decodeKeyed(&body, idempotencyKey)
	if err != nil {
		return err
	}
	request, call, err := x.invocation(name, &body)
	if err != nil {
		return err
	}
	ctx, first := x.request.Context(), toolcall.Invocation(call)
	if key.Name != "" {
		order := &runs.Order{Request: request, Entries: []toolcall.Entry{first}, Key: key, Snapshot: x.snapshot}
		stored, err := x.server.Runs.Begin(ctx, order, runs.Client{})
		if err != nil {
			return err
		}
		return x.replyInvocation(stored.Run, request)
	}
	task, err := x.snapshot.Task(ctx, request)
	if err != nil {
		return err
	}
	run := toolcall.NewRun("", nil)
	run.Apply(first)
	task.Drive(ctx, run)
	return x.replyInvocation(run, request)
}

func (x *exchange) invocation(name string, body *InvokeRequest) (*plan.Request, chat.ToolCall, error) {
	call := chat.ToolCall{ID: cmp.Or(body.ToolCallID, "call_"+rand.Text()), Name: name, Arguments: cmp.Or(string(given(body.Args)), "{}")}
	request := x.newRequest(body.User)
	request.Invocation = true
	switch entry, err := x.snapshot.Tool(x.caller, name); {
	case err != nil:
		return nil, call, err
	case entry.Policy.NeedsApproval:
		return nil, call, problem.New(problem.ApprovalRequired, "%s needs approval, so it runs only when a model asks for it in /v1/chat.", name)
	case body.Name != "" && body.Name != name:
		return nil, call, problem.Invalid("name", "must be %q, as in the path", name)
	case call.Arguments[0] != '{':
		return nil, call, problem.Invalid("args", "must be an object")
	}
	return request, call, checkRequest(request)
}

func (x *exchange) replyInvocation(run *toolcall.Run, request *plan.Request) error {
	switch {
	case run.Error != nil:
		x.replyRun(http.StatusOK, run, request)
	case len(run.Executions) == 0:
		waiting := problem.New(problem.ApprovalRequired, "The call was interrupted, and its tool has come to need approval since.")
		waiting.RunID = run.ID
		return waiting
	default:
		x.reply(http.StatusOK, &Invocation{Message: run.Messages[len(run.Messages)-1], Execution: run.Executions[0]})
	}
	return nil
}
