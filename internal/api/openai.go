package api

import (
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/toolcall"
)

func isOpenAIRoute(path string) bool { return path == "/v1/chat/completions" || path == "/v1/models" }

// ListModels lists the models that the caller may use.
func (s *Server) ListModels(w http.ResponseWriter, r *http.Request) {
	x := exchangeOf(w)
	names, err := x.snapshot.Models.Names(r.Context())
	if err != nil {
		x.fail(err)
		return
	}
	list := ModelList{Object: "list"}
	for _, name := range names {
		if x.caller.MayUseModel(name) {
			list.Data = append(list.Data, ModelInfo{ID: name, Object: "model", OwnedBy: "toolchat"})
		}
	}
	x.reply(http.StatusOK, &list)
}

// CreateChatCompletion runs the loop and returns only its last message.
func (s *Server) CreateChatCompletion(w http.ResponseWriter, r *http.Request) {
	x := exchangeOf(w)
	if err := x.beginRun(); err != nil {
		x.fail(err)
		return
	}
	defer x.endRun()
	if err := x.complete(r); err != nil {
		x.fail(err)
	}
}

func (x *exchange) complete(r *http.Request) error {
	var body CompletionRequest
	request, err := x.readCompletion(&body)
	if err != nil {
		return err
	}
	task, err := x.snapshot.Task(r.Context(), request)
	if err != nil {
		return err
	}
	run := toolcall.NewRun(request.Model, body.Messages)
	if body.Stream {
		x.streamCompletion(task, run, gjson.GetBytes(body.StreamOptions, "include_usage").Bool())
		return nil
	}
	task.Drive(r.Context(), run)
	if failure := completionFailure(run); failure != nil {
		x.failWith(failure, nil)
		return nil
	}
	x.reply(http.StatusOK, &Completion{
		ID: run.ID, Object: "chat.completion", Created: run.CreatedAt.Unix(), Model: run.Model, Usage: completionUsageOf(run.Usage),
		Choices: []CompletionChoice{{Message: lastMessage(run).Encode(), FinishReason: finishReason(run)}},
	})
	return nil
}

// completionFailure also counts a run that ran out of time, since this route's
// clients would take its empty answer for a success.
func completionFailure(run *toolcall.Run) *problem.Error {
	if run.StopReason != toolcall.StopDeadline {
		return run.Error
	}
	timeout := problem.New(problem.ProviderTimeout, "The run did not end within the server's run_timeout.")
	timeout.Retryable = !run.Wrote()
	return timeout
}

// lastMessage is the model's last message, with only the calls that are the client's.
func lastMessage(run *toolcall.Run) chat.Draft {
	draft := chat.Draft{Role: chat.RoleAssistant, Content: chat.Quote(run.Output)}
	var last *chat.Message
	for _, entry := range run.Entries {
		if entry.Reply != nil {
			last = entry.Reply.Message
		}
	}
	if last == nil {
		return draft
	}
	whole := last.Draft()
	draft.Refusal = whole.Refusal
	if len(run.Pending) == 0 && len(whole.ToolCalls) > 0 {
		return draft // The state belongs to calls that the client does not get.
	}
	draft.State = whole.State
	for _, call := range whole.ToolCalls {
		if slices.ContainsFunc(run.Pending, func(pending toolcall.Pending) bool { return pending.ToolCallID == call.ID }) {
			draft.ToolCalls = append(draft.ToolCalls, call)
		}
	}
	if len(draft.ToolCalls) > 0 && draft.ToolCalls[0].ExtraContent == "" {
		draft.ToolCalls[0].ExtraContent = whole.ToolCalls[0].ExtraContent // Gemini signs only a reply's first call.
	}
	if draft.Refusal != "" || len(draft.ToolCalls) > 0 && run.Output == "" {
		draft.Content = "null"
	}
	return draft
}

func finishReason(run *toolcall.Run) string {
	switch run.StopReason {
	case toolcall.StopToolCalls, toolcall.StopContentFilter, toolcall.StopLength:
		return string(run.StopReason)
	case toolcall.StopTokenLimit, toolcall.StopMaxSteps, toolcall.StopRepeatedCall:
		if run.Output == "" {
			return "length"
		}
	}
	return "stop"
}

func completionUsageOf(usage chat.Usage) CompletionUsage {
	return CompletionUsage{
		PromptTokens: usage.PromptTokens, CompletionTokens: usage.CompletionTokens, TotalTokens: usage.TotalTokens,
		PromptTokensDetails: PromptTokensDetails{CachedTokens: usage.CachedTokens},
	}
}

// openAIErrorOf uses OpenAI's own code where programs are known to look for it.
func openAIErrorOf(failure *problem.Error) (status int, _ *OpenAIError) {
	status = failure.Code.Status()
	detail := OpenAIErrorDetail{Message: failure.Detail, Type: "invalid_request_error", Code: string(failure.Code)}
	if failure.Field != "" {
		detail.Param = &failure.Field
	}
	switch failure.Code {
	case problem.UnknownModel:
		status, detail.Code = http.StatusNotFound, "model_not_found"
	case problem.ContextOverflow:
		detail.Code = "context_length_exceeded"
	case problem.Unauthorized:
		detail.Code = "invalid_api_key"
	case problem.RateLimited:
		detail.Type, detail.Code = "rate_limit_error", "rate_limit_exceeded"
	}
	if status >= http.StatusInternalServerError {
		detail.Type = "server_error"
	}
	return status, &OpenAIError{Error: detail}
}
