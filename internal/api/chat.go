package api

import (
	"cmp"
	"net/http"

	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/toolcall"
)

// Chat runs the loop.
func (s *Server) Chat(w http.ResponseWriter, r *http.Request, _ ChatParams) {
	x := exchangeOf(w)
	if err := x.beginRun(); err != nil {
		x.fail(err)
		return
	}
	defer x.endRun()

	var body ChatRequest
	request, err := x.readChat(&body)
	if err != nil {
		x.fail(err)
		return
	}
	task, err := x.snapshot.Task(r.Context(), request)
	if err != nil {
		x.fail(err)
		return
	}
	run := toolcall.NewRun(request.Model, body.Messages)
	if !body.Stream {
		task.Drive(r.Context(), run)
		x.replyRun(http.StatusOK, run, request)
		return
	}
	writer, ctx := newEventWriter(x)
	defer writer.close()
	writer.open(run.ID)
	task.Sink = runEvents{writer}
	task.Drive(ctx, run)
	runEvents{writer}.done(runOf(run, request))
}

// readChat decodes and checks a request for /v1/chat.
func (x *exchange) readChat(body *ChatRequest) (*plan.Request, error) {
	if err := x.decode(body); err != nil {
		return nil, err
	}
	request := x.newRequest(body.User)
	request.Model, request.Conversation = body.Model, body.Conversation
	request.Tools, request.ToolSearch, request.ClientTools = body.Tools, body.ToolSearch, body.ClientTools
	request.ToolChoice = toolChoiceOf(body.ToolChoice)
	request.HandBack = body.Execute != nil && !*body.Execute
	if body.MaxSteps != nil {
		request.MaxSteps = *body.MaxSteps
	}
	request.Params = chat.Params{
		Temperature: body.Temperature, TopP: body.TopP, MaxTokens: body.MaxTokens, Stop: body.Stop, Seed: body.Seed,
		ReasoningEffort: body.ReasoningEffort, ResponseFormat: given(body.ResponseFormat), ParallelToolCalls: body.ParallelToolCalls,
	}
	return request, cmp.Or(
		checkNotEmpty(body.Messages), checkTranscript(body.Messages), checkPositive("max_steps", body.MaxSteps), checkRequest(request))
}

func (x *exchange) newRequest(user string) *plan.Request {
	return &plan.Request{Caller: x.caller.Name, User: user, Header: x.forwardedHeader(), RequestID: x.id}
}

func toolChoiceOf(text string) chat.ToolChoice {
	switch mode := chat.ChoiceMode(text); mode {
	case chat.ChoiceAuto, "auto":
		return chat.ToolChoice{}
	case chat.ChoiceNone, chat.ChoiceRequired:
		return chat.ToolChoice{Mode: mode}
	}
	return chat.ToolChoice{Mode: chat.ChoiceRequired, Name: text}
}
