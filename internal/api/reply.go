package api

import (
	"bufio"
	"bytes"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/zap"

	"toolchat/internal/plan"
	"toolchat/internal/problem"
	"toolchat/internal/toolcall"
)

// Messages were checked when they came in, and go out as they came.
var asReceived = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A client that takes no writeChunk within writeTimeout is dropped.
const (
	writeTimeout = 30 * time.Second
	writeChunk   = 1 << 20
)

func (x *exchange) reply(status int, value any) { x.replyAs("application/json", status, value) }

func (x *exchange) replyAs(contentType string, status int, value any) {
	buffer := getBuffer()
	defer putBuffer(buffer)
	if err := appendJSON(buffer, value); err != nil {
		x.fail(err)
		return
	}
	buffer.WriteByte('\n')
	header := x.Header()
	header["Content-Type"] = []string{contentType}
	header["Content-Length"] = []string{strconv.Itoa(buffer.Len())}
	x.WriteHeader(status)
	_ = x.send(buffer.Bytes()) // The client has gone, and nobody else needs to know.
}

// replyInPieces is for a 200 of many megabytes, which then needs no buffer of that size.
func (x *exchange) replyInPieces(value any) {
	x.Header().Set("Content-Type", "application/json")
	pieces := bufio.NewWriterSize(sender{x}, 64<<10)
	if json.MarshalWrite(pieces, value, asReceived) == nil {
		_ = pieces.Flush() // As in replyAs.
	}
}

type sender struct{ x *exchange }

func (s sender) Write(data []byte) (int, error) { return len(data), s.x.send(data) }

func appendJSON(buffer *bytes.Buffer, value any) error {
	run, isRun := value.(*Run)
	if !isRun {
		return json.MarshalWrite(buffer, value, asReceived)
	}
	// The messages are most of a run, and the encoder would check them all again.
	rest := struct {
		*Run
		HidesMessages struct{} `json:"messages,omitzero"`
	}{Run: run}
	if err := json.MarshalWrite(buffer, &rest, asReceived); err != nil {
		return err
	}
	buffer.Truncate(buffer.Len() - len("}"))
	size := len(`,"messages":[]}`) + len("\n\n") // With the end of its line or event.
	for i := range run.Messages {
		size += len(run.Messages[i].JSON()) + len(",")
	}
	buffer.Grow(size)
	buffer.WriteString(`,"messages":[`)
	for i := range run.Messages {
		if i > 0 {
			buffer.WriteByte(',')
		}
		buffer.WriteString(run.Messages[i].JSON())
	}
	buffer.WriteString("]}")
	return nil
}

// send writes data under a deadline that moves on while the client reads.
func (x *exchange) send(data []byte) error {
	for len(data) > 0 {
		if now := time.Now(); now.Sub(x.deadlineMoved) > time.Second {
			x.deadlineMoved = now
			_ = http.NewResponseController(x.ResponseWriter).SetWriteDeadline(now.Add(writeTimeout))
		}
		n, err := x.Write(data[:min(len(data), writeChunk)])
		if err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

// replyRun answers with the run, or with a problem that holds it if it failed.
func (x *exchange) replyRun(status int, run *toolcall.Run, request *plan.Request) {
	if run.Error != nil {
		x.failWith(run.Error, runOf(run, request))
	} else {
		x.reply(status, runOf(run, request))
	}
}

func runOf(run *toolcall.Run, request *plan.Request) *Run {
	return &Run{
		ID: run.ID, Status: string(run.Status), StopReason: string(run.StopReason), Error: run.Error,
		Model: run.Model, CreatedAt: run.CreatedAt.UTC().Truncate(time.Millisecond),
		User: request.User, Conversation: request.Conversation,
		Output: run.Output, OutputJSON: run.OutputJSON,
		Messages: run.Messages, Executions: run.Executions, Steps: run.Steps,
		Pending: run.Pending, Warnings: run.Warnings, Usage: run.Usage,
	}
}

// fail is the one place where an error becomes a reply.
func (x *exchange) fail(err error) {
	failure := problem.From(err)
	if failure.Cause != nil && x.request.Context().Err() == nil {
		x.server.Log.Error("request failed", zap.String("request_id", x.id), zap.String("code", string(failure.Code)), zap.Error(failure.Cause))
	}
	x.failWith(failure, nil)
}

func (x *exchange) failWith(failure *problem.Error, run *Run) {
	status := failure.Code.Status()
	// OpenAI's SDKs retry every 5xx unless they are told not to.
	x.Header().Set("X-Should-Retry", strconv.FormatBool(failure.Retryable))
	if failure.RetryAfter > 0 {
		x.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(failure.RetryAfter.Seconds()))))
	}
	if isOpenAIRoute(x.request.URL.Path) {
		x.reply(openAIErrorOf(failure))
		return
	}
	x.replyAs("application/problem+json", status, &Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status,
		Code: string(failure.Code), Detail: failure.Detail, Field: failure.Field, Retryable: failure.Retryable,
		RequestID: x.id, RunID: failure.RunID, Run: run,
	})
}
