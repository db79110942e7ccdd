package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"toolchat/internal/problem"
	"toolchat/internal/runs"
	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// replyStored answers with the stored run that wait returns: blocking, streamed or at once.
func (x *exchange) replyStored(stream, background bool, wait func(runs.Client) (*runs.Run, error)) {
	var client runs.Client
	status, events := http.StatusOK, &lateEvents{x: x}
	defer events.close()
	switch {
	case stream && background:
		x.fail(problem.Invalid("stream", "cannot go with background; follow the run at GET /v1/runs/{id}/events, or stream with store"))
		return
	case stream:
		client.Stream = events.open
	case background:
		client.Detach, status = x.detach, http.StatusAccepted
	}
	run, err := wait(client)
	if events.finish(run, err) {
		return
	}
	if background && run.Error == nil {
		x.Header().Set("Location", "/v1/runs/"+run.ID)
	}
	x.Header().Set("X-Run-Id", run.ID)
	x.replyRun(status, run.Run, run.Request)
}

// lateEvents is a stream that opens only once its run is certain, so that a
// refusal is an ordinary reply.
type lateEvents struct {
	x      *exchange
	writer *eventWriter
}

func (e *lateEvents) open(runID string) toolcall.Sink {
	e.writer, _ = newEventWriter(e.x) // The run goes on when its client has gone.
	e.writer.open(runID)
	return runEvents{e.writer}
}

// finish reports whether it has answered, with the last event or with err. A
// stream that ends without `done` tells its client to reconnect.
func (e *lateEvents) finish(run *runs.Run, err error) bool {
	switch {
	case e.writer != nil && err == nil:
		runEvents{e.writer}.done(runOf(run.Run, run.Request))
	case e.writer == nil && err != nil:
		e.x.fail(err)
	}
	return e.writer != nil || err != nil
}

func (e *lateEvents) close() {
	if e.writer != nil {
		e.writer.close()
	}
}

func (x *exchange) runRef(id, user string) (runs.Ref, error) {
	if checkLabel("id", id) != nil {
		return runs.Ref{}, problem.New(problem.NotFound, "There is no such run.")
	}
	return runs.Ref{ID: id, Caller: x.caller, User: user}, checkLabel("user", user)
}

// replyFound answers with a run, also with one that has failed.
func (x *exchange) replyFound(id, user string, find func(context.Context, runs.Ref) (*runs.Run, error)) {
	ref, err := x.runRef(id, user)
	var run *runs.Run
	if err == nil {
		run, err = find(x.request.Context(), ref)
	}
	if err != nil {
		x.fail(err)
		return
	}
	x.reply(http.StatusOK, runOf(run.Run, run.Request))
}

func (x *exchange) replyDeleted(err error) {
	if err != nil {
		x.fail(err)
		return
	}
	x.WriteHeader(http.StatusNoContent)
}

// GetRun reads a stored run.
func (s *Server) GetRun(w http.ResponseWriter, _ *http.Request, id RunID, params GetRunParams) {
	exchangeOf(w).replyFound(id, params.User, s.Runs.Get)
}

// CancelRun stops a stored run, on whichever replica it is.
func (s *Server) CancelRun(w http.ResponseWriter, _ *http.Request, id RunID, params CancelRunParams) {
	exchangeOf(w).replyFound(id, params.User, s.Runs.Cancel)
}

// DeleteRun deletes a stored run.
func (s *Server) DeleteRun(w http.ResponseWriter, r *http.Request, id RunID, params DeleteRunParams) {
	x := exchangeOf(w)
	ref, err := x.runRef(id, params.User)
	if err == nil {
		err = s.Runs.Delete(r.Context(), ref)
	}
	x.replyDeleted(err)
}

// FollowRun streams a stored run's events.
func (s *Server) FollowRun(w http.ResponseWriter, r *http.Request, id RunID, params FollowRunParams) {
	x := exchangeOf(w)
	ref, err := x.runRef(id, params.User)
	if err != nil {
		x.fail(err)
		return
	}
	events := &lateEvents{x: x}
	defer events.close()
	events.finish(s.Runs.Follow(r.Context(), ref, params.LastEventID, runs.Client{Stream: events.open}))
}

// ListRuns lists the runs that the caller may read.
func (s *Server) ListRuns(w http.ResponseWriter, r *http.Request, params ListRunsParams) {
	x := exchangeOf(w)
	page, err := x.page(params.Caller, params.User, params.Cursor, params.Limit)
	if err := cmp.Or(err, checkStatus(params.Status), checkLabel("tool", params.Tool), checkLabel("conversation", params.Conversation)); err != nil {
		x.fail(err)
		return
	}
	filter := store.RunFilter{Status: params.Status, Tool: params.Tool, Conversation: params.Conversation, Since: params.Since}
	found, next, err := s.Runs.List(r.Context(), page, filter)
	if err != nil {
		x.fail(err)
		return
	}
	list := RunList{Runs: make([]RunSummary, len(found)), NextCursor: encodeCursor(next)}
	for i, run := range found {
		list.Runs[i] = RunSummary{
			ID: run.ID, Status: string(run.Status), StopReason: string(run.StopReason), Model: run.Model, CreatedAt: shownTime(run.CreatedAt),
			Caller: run.Caller, User: run.User, Conversation: run.Conversation, Pending: run.Pending,
		}
	}
	x.reply(http.StatusOK, &list)
}

func checkStatus(status string) error {
	switch toolcall.Status(status) {
	case "", toolcall.Running, toolcall.Completed, toolcall.RequiresAction, toolcall.Incomplete, toolcall.Failed, toolcall.Cancelled:
		return nil
	}
	return problem.Invalid("status", "must be running, completed, requires_action, incomplete, failed or cancelled")
}

func shownTime(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
