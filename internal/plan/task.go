package plan

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"toolchat/internal/access"
	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
	"toolchat/internal/toolcall"
)

const defaultMaxSteps = 10

// Task checks a new request and returns its task. It fills in the request's
// Model and Forwarded, so that a resumed run means the same. Errors are problems.
func (s *Snapshot) Task(ctx context.Context, request *Request) (*toolcall.Task, error) {
	if len(request.Header) > 0 {
		request.Forwarded = slices.Sorted(maps.Keys(request.Header))
	}
	task, err := s.task(ctx, request, false)
	if err != nil {
		return nil, s.explainMissingTools(err)
	}
	switch choice := request.ToolChoice; {
	case choice.Name != "" && task.Binding.Lookup(choice.Name) == nil:
		return nil, s.explainMissingTools(problem.At(problem.UnknownTool, "tool_choice",
			"%q is not one of this request's tools; write auto, none, required or a tool's name", chat.Excerpt(choice.Name)))
	case choice.Mode == chat.ChoiceRequired && task.Binding.Empty():
		return nil, problem.Invalid("tool_choice", "a tool is required, but the request has none")
	}
	return task, nil
}

// Resume returns the task of a stored request, with today's tools and rights.
// Tools that have gone are left out; a key or model that has gone is an error.
func (s *Snapshot) Resume(ctx context.Context, request *Request) (*toolcall.Task, error) {
	return s.task(ctx, request, true)
}

// Closer returns a task that is only good for Close, even where Resume fails.
func (s *Snapshot) Closer(request *Request) *toolcall.Task {
	task := s.bareTask(request)
	task.Binding, _ = s.Registry.Bind(registry.Selection{}) // Only requested names can fail.
	return task
}

func (s *Snapshot) task(ctx context.Context, request *Request, resumed bool) (*toolcall.Task, error) {
	caller := s.Keys.Caller(request.Caller)
	if caller == nil {
		return nil, problem.New(problem.Forbidden, "The key that began this run no longer exists.")
	}
	task := s.bareTask(request)
	selection := registry.Selection{
		Caller: caller.Tools, Requested: request.Tools, Unattended: request.Compatible, Search: request.ToolSearch, Lenient: resumed,
	}
	clientTools, err := checkClientTools(request)
	if err != nil {
		return nil, err
	}
	if task.Output, err = outputSchema(request.Params.ResponseFormat); err != nil {
		return nil, err
	}
	// A fault in the request comes before a model that is not ready.
	var notReady error
	if !request.Invocation {
		model, err := s.model(ctx, caller, request.Model)
		if notReady = err; err == nil {
			request.Model, selection.Model, task.Model = model.Name, model.Tools, model.Session()
		} else if problem.From(err).Code != problem.ModelNotReady {
			return nil, err
		}
	}
	binding, err := s.Registry.Bind(selection)
	if err != nil {
		return nil, err
	}
	if request.Tools == nil && s.sourcesStarting() {
		task.Warnings = []string{"A source of tools was still starting, so the model did not get its tools."}
	}
	task.Binding = binding.WithClientTools(clientTools)
	return task, notReady
}

func (s *Snapshot) bareTask(request *Request) *toolcall.Task {
	limits := &s.Config.Limits
	scope := registry.Scope{Caller: request.Caller, User: request.User, Header: request.Header}
	for _, name := range request.Forwarded {
		if request.Header[name] == nil {
			scope.LostHeaders = append(scope.LostHeaders, name)
		}
	}
	return &toolcall.Task{
		Scope: scope, Params: request.Params, ToolChoice: request.ToolChoice,
		HandBack: request.HandBack, ClientFirst: request.Compatible,
		RequestID: request.RequestID, Conversation: request.Conversation, Observer: s.Observer,
		Limits: toolcall.Limits{
			Steps: min(cmp.Or(request.MaxSteps, defaultMaxSteps), limits.MaxSteps),
			Calls: limits.MaxCalls, Tokens: limits.MaxRunTokens, Repeats: limits.MaxRepeats, Timeout: limits.RunTimeout,
		},
	}
}

// model treats a model outside the caller's rights as one that does not exist.
func (s *Snapshot) model(ctx context.Context, caller *access.Caller, name string) (*provider.Model, error) {
	if caller.Models == nil {
		return s.Models.Model(ctx, name)
	}
	switch {
	case name == "" && len(caller.Models) == 1:
		name = caller.Models[0]
	case name == "":
		if model, err := s.Models.Model(ctx, ""); err == nil {
			name = model.Name
		}
	}
	if !caller.MayUseModel(name) {
		return nil, problem.At(problem.UnknownModel, "model", "name one of this key's models: %s", strings.Join(caller.Models, ", "))
	}
	return s.Models.Model(ctx, name)
}

// Tools returns the tools that the caller may list and invoke.
func (s *Snapshot) Tools(caller *access.Caller) *registry.Binding {
	binding, _ := s.Registry.Bind(registry.Selection{Caller: caller.Tools}) // Only requested names can fail.
	return binding
}

// Tool returns the named one of the caller's tools.
func (s *Snapshot) Tool(caller *access.Caller, name string) (*registry.Entry, error) {
	if entry := s.Tools(caller).Lookup(name); entry != nil {
		return entry, nil
	}
	return nil, s.explainMissingTools(problem.New(problem.NotFound, "There is no tool named %q; GET /v1/tools lists them.", chat.Excerpt(name)))
}

// explainMissingTools tells a client that asked too early that it may ask again.
func (s *Snapshot) explainMissingTools(err error) error {
	unknown, ok := errors.AsType[*problem.Error](err)
	if ok && (unknown.Code == problem.UnknownTool || unknown.Code == problem.NotFound) && s.sourcesStarting() {
		unknown.Detail = strings.TrimSuffix(unknown.Detail, ".") + ". Some sources of tools are still starting."
		unknown.Retryable, unknown.RetryAfter = true, time.Second
	}
	return err
}

func (s *Snapshot) sourcesStarting() bool {
	return slices.ContainsFunc(s.Sources, func(source registry.SourceStatus) bool { return source.State == registry.SourceStarting })
}
