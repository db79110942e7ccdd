package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	methodList = "tools/list"
	methodCall = "tools/call"
)

// errThisRequestOnly is the SDK's own mark, which it knows by the code, for a
// failed write that leaves the connection usable.
var errThisRequestOnly = &jsonrpc.Error{Code: -32005, Message: "rejected by transport"}

// wire sits between the SDK's session and its transport. It knows whether a
// request left, which the SDK does not tell, and keeps replies as they came. The
// SDK's structs would round a schema's numbers, reorder its properties, and lose
// a whole reply to one odd tool or content block.
type wire struct {
	sdk.Connection
	transport sdk.Transport
	session   *session
	waiting   sync.Map // From jsonrpc.ID to *exchange.
}

// exchange follows one request, by way of its context.
type exchange struct {
	method string
	// forwarded goes with this request and its cancellation, and no other.
	forwarded http.Header
	// cursor takes the place of the page's number, which is all that the SDK gets:
	// it cannot send "", and it keeps an entry for each cursor that it has seen.
	cursor jsontext.Value

	written  bool
	writeErr error
	reply    atomic.Pointer[jsonrpc.Response]
}

type exchangeKey struct{}

func (e *exchange) identify(ctx context.Context) context.Context {
	if e.method != methodCall {
		return ctx
	}
	return forCall(ctx, e.forwarded)
}

// do runs request, which calls the SDK, and returns the server's result or one
// of the errors in failure.go.
func (s *session) do(ctx context.Context, e *exchange, request func(context.Context) error) (gjson.Result, error) {
	err := request(context.WithValue(ctx, exchangeKey{}, e))
	if reply := e.reply.Load(); reply != nil {
		if answer, ok := errors.AsType[*jsonrpc.Error](reply.Error); ok {
			return gjson.Result{}, &rejection{answer.Code, answer.Message}
		}
		if result := gjson.ParseBytes(reply.Result); result.IsObject() {
			return result, nil
		}
	}
	return gjson.Result{}, s.unanswered(ctx, e, err)
}

// unanswered says why a request got no reply. Only its own write can show that
// it did not leave: the session may have ended over some other request's.
func (s *session) unanswered(ctx context.Context, e *exchange, err error) error {
	if refused, ok := errors.AsType[*refusal](e.writeErr); ok {
		return refused
	}
	if errors.Is(e.writeErr, &jsonrpc.Error{Code: sdk.CodeHeaderMismatch}) {
		return &refusal{status: http.StatusBadRequest, words: "the call's headers do not match its arguments"}
	}
	_, outOfPatience := errors.AsType[*failure](context.Cause(ctx))
	if failed, ok := errors.AsType[*failure](e.writeErr); ok && !outOfPatience {
		return failed
	}
	cause, ok := errors.AsType[*failure](s.explain(ctx, err))
	if !ok {
		cause = errGarbled
	}
	return &failure{reason: cause.reason, silent: cause.silent, unsent: !e.written}
}

// Connect implements sdk.Transport.
func (w *wire) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	if w.Connection, err = w.transport.Connect(ctx); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *wire) Write(ctx context.Context, message jsonrpc.Message) error {
	request, _ := message.(*jsonrpc.Request)
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	switch {
	case request == nil:
	case request.Method == "notifications/cancelled":
		if !w.needsCancellation(e) {
			return nil
		}
		ctx = e.identify(ctx)
	case e != nil && request.Method == e.method:
		return w.send(ctx, request, e)
	case request.Method == methodList:
		// The SDK lists by itself after a server has refused a call's headers.
		return w.send(ctx, request, &exchange{method: methodList})
	}
	return w.write(ctx, message)
}

// needsCancellation is false for the handshake, which may not be cancelled, and
// for HTTP in the current revision, where closing the request has said it.
func (w *wire) needsCancellation(e *exchange) bool {
	return e != nil && (w.session.remote == nil || !w.session.current())
}

func (w *wire) send(ctx context.Context, request *jsonrpc.Request, e *exchange) error {
	if len(e.cursor) > 0 {
		var err error
		if request.Params, err = withCursor(request.Params, e.cursor); err != nil {
			return err
		}
	}
	w.waiting.Store(request.ID, e)
	context.AfterFunc(ctx, func() { w.waiting.Delete(request.ID) })
	e.reply.Store(nil)
	e.written = true
	e.writeErr = w.write(e.identify(ctx), request)
	return e.writeErr
}

func withCursor(params []byte, cursor jsontext.Value) ([]byte, error) {
	members := map[string]jsontext.Value{}
	if err := json.Unmarshal(params, &members); err != nil {
		return nil, err
	}
	members["cursor"] = cursor
	return json.Marshal(members)
}

func (w *wire) write(ctx context.Context, message jsonrpc.Message) error {
	err := w.Connection.Write(ctx, message)
	if err != nil && w.session.remote != nil {
		// One caller's failed request must not break off the calls of others.
		return fmt.Errorf("%w: %w", err, errThisRequestOnly)
	}
	return err
}

func (w *wire) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := w.Connection.Read(ctx)
	if err != nil {
		cause, known := errors.AsType[*failure](err)
		if !known {
			cause = errLost
		}
		w.session.retire(cause)
		return nil, err
	}
	reply, ok := message.(*jsonrpc.Response)
	if !ok {
		return message, nil
	}
	w.session.overdue.Store(false)
	waiting, ok := w.waiting.LoadAndDelete(reply.ID)
	if !ok {
		return message, nil
	}
	e := waiting.(*exchange)
	e.reply.Store(reply)
	forSDK := &jsonrpc.Response{ID: reply.ID, Error: reply.Error, Result: []byte(`{}`)}
	if e.method == methodList && w.session.remote != nil {
		forSDK.Result = toolsWithHeaders(gjson.ParseBytes(reply.Result))
	}
	return forSDK, nil
}

// toolsWithHeaders cuts a page of tools down to what the SDK needs: those with
// arguments that it must mirror in HTTP headers. With no ttlMs, it caches nothing.
func toolsWithHeaders(page gjson.Result) []byte {
	var tools []string
	for _, tool := range page.Get("tools").ForEach {
		if name, schema := tool.Get("name"), tool.Get("inputSchema").Raw; name.Type == gjson.String && strings.Contains(schema, "x-mcp-header") {
			tools = append(tools, `{"name":`+name.Raw+`,"inputSchema":`+schema+`}`)
		}
	}
	cursor := `""`
	if next := page.Get("nextCursor"); next.Type == gjson.String {
		cursor = next.Raw
	}
	return fmt.Appendf(nil, `{"tools":[%s],"nextCursor":%s}`, strings.Join(tools, ","), cursor)
}
