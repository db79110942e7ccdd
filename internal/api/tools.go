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
	x.reply(http.StatusOK, &list)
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
func (s *Server) InvokeTool(w http.ResponseWriter, r *http.Request, name string, _ InvokeToolParams) {
	x := exchangeOf(w)
	if err := x.beginRun(); err != nil {
		x.fail(err)
		return
	}
	defer x.endRun()

	request, call, err := x.readInvocation(name)
	if err != nil {
		x.fail(err)
		return
	}
	task, err := x.snapshot.Task(r.Context(), request)
	if err != nil {
		x.fail(err)
		return
	}
	run := toolcall.NewRun("", nil)
	run.Apply(toolcall.Invocation(call))
	task.Drive(r.Context(), run)
	x.replyInvocation(run, request)
}

func (x *exchange) readInvocation(name string) (*plan.Request, chat.ToolCall, error) {
	var body InvokeRequest
	if err := x.decode(&body); err != nil {
		return nil, chat.ToolCall{}, err
	}
	call := chat.ToolCall{ID: cmp.Or(body.ToolCallID, "call_"+rand.Text()), Name: name, Arguments: cmp.Or(string(given(body.Args)), "{}")}
	request := x.newRequest(body.User)
	request.Invocation = true
	switch entry := x.snapshot.Tools(x.caller).Lookup(name); {
	case entry == nil:
		return nil, call, problem.New(problem.NotFound, "There is no tool named %q; GET /v1/tools lists them.", chat.Excerpt(name))
	case entry.Policy.NeedsApproval:
		return nil, call, problem.New(problem.ApprovalRequired, "%s needs approval, so it runs only when a model asks for it in /v1/chat.", name)
	case body.Name != "" && body.Name != name:
		return nil, call, problem.Invalid("name", "must be %q, as in the path", name)
	case call.Arguments[0] != '{':
		return nil, call, problem.Invalid("args", "must be an object")
	}
	return request, call, checkRequest(request)
}

func (x *exchange) replyInvocation(run *toolcall.Run, request *plan.Request) {
	if run.Error != nil {
		x.replyRun(http.StatusOK, run, request)
		return
	}
	x.reply(http.StatusOK, &Invocation{Message: run.Messages[len(run.Messages)-1], Execution: run.Executions[0]})
}
