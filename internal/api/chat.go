package api

import (
	"cmp"
	"net/http"

	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/runs"
	"toolchat/internal/toolcall"
)

// Chat runs the loop.
func (s *Server) Chat(w http.ResponseWriter, r *http.Request, params ChatParams) {
	x := exchangeOf(w)
	if err := x.beginRun(); err != nil {
		x.fail(err)
		return
	}
	defer x.endRun()

	var body ChatRequest
	key, err := x.decodeKeyed(&body, params.IdempotencyKey)
	if err != nil {
		x.fail(err)
		return
	}
	switch request, err := x.chatRequest(&body); {
	case err != nil:
		x.fail(err)
	case body.Store || body.Background || body.Conversation != "" || key.Name != "":
		order := &runs.Order{Request: request, Messages: body.Messages, Key: key, Snapshot: x.snapshot}
		x.replyStored(body.Stream, body.Background, func(client runs.Client) (*runs.Run, error) {
			return s.Runs.Begin(r.Context(), order, client)
		})
	default:
		x.chatPlainly(request, &body)
	}
}

// chatPlainly runs a request that touches no database, unless it pauses for approval.
func (x *exchange) chatPlainly(request *plan.Request, body *ChatRequest) {
	ctx := x.request.Context()
	task, err := x.snapshot.Task(ctx, request)
	if err != nil {
		x.fail(err)
		return
	}
	run := toolcall.NewRun(request.Model, body.Messages)
	body.Messages = run.Messages[:len(body.Messages)] // A run that waits should hold one list, not two.
	var events runEvents
	if body.Stream {
		events.eventWriter, ctx = newEventWriter(x)
		defer events.close()
		events.open(run.ID)
		task.Sink = events
	}
	if task.Drive(ctx, run); run.AwaitsApproval() {
		x.server.Runs.Keep(ctx, task, run, request, body.Messages)
	}
	if body.Stream {
		events.done(runOf(run, request))
	} else {
		x.replyRun(http.StatusOK, run, request)
	}
}

// chatRequest checks the body of a request for /v1/chat.
func (x *exchange) chatRequest(body *ChatRequest) (*plan.Request, error) {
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
	var illegal error
	if body.Conversation == "" { // A conversation's messages may answer calls that it has kept.
		illegal = checkTranscript(body.Messages)
	}
	return request, cmp.Or(checkNotEmpty(body.Messages), illegal, checkPositive("max_steps", body.MaxSteps), checkRequest(request))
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
