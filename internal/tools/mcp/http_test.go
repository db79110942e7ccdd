package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"toolchat/internal/registry"
)

// serve must be called before newRig, so that the pool closes first.
func serve(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func streamable(server *sdk.Server, options sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &options)
}

func TestEachTransportAndRevision(t *testing.T) {
	older := func() http.Handler {
		server := sdkServer()
		return sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil)
	}
	for name, test := range map[string]struct {
		handler        http.Handler
		kind, revision string
	}{
		"stdio":        {revision: currentRevision},
		"stateless":    {streamable(sdkServer(), sdk.StreamableHTTPOptions{Stateless: true}), "", currentRevision},
		"session":      {streamable(sdkServer(), sdk.StreamableHTTPOptions{}), "http", previousRevision},
		"json":         {streamable(sdkServer(), sdk.StreamableHTTPOptions{JSONResponse: true}), "streamableHttp", previousRevision},
		"sse":          {older(), "sse", previousRevision},
		"sse, untyped": {older(), "", previousRevision},
	} {
		t.Run(name, func(t *testing.T) {
			config := self("sdk")
			if test.handler != nil {
				config = object{"url": serve(t, test.handler).URL, "type": test.kind}
			}
			r := start(t, config)
			if got := fmt.Sprint(r.revision(), r.names()); got != test.revision+"[s_echo s_grow s_meta s_route s_write]" {
				t.Fatal(got)
			}
			if echo, write := r.tool("s_echo"), r.tool("s_write"); echo.Effect != registry.Read || write.Effect != registry.Write || !write.Imported || write.Source != "mcp:s" {
				t.Errorf("%+v and %+v", echo, write)
			}
			run := r.snapshot()
			const exact = `{"order":1152921504606846977,"note":"é <b>"}`
			run.want("s_echo", exact, registry.OK, exact)
			run.want("s_route", `{"region":"eu"}`, registry.OK, `{"region":"eu"}`)
			run.want("s_grow", `{}`, registry.OK, "grown")
			r.until("the new tools are listed", func() bool { return len(r.names()) == 25 })
			r.snapshot().want("s_new19", `{}`, registry.OK, "{}")
		})
	}
}

func TestTraceContinuesInTheServer(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	otel.SetTextMapPropagator(propagation.TraceContext{})
	run := start(t, self("sdk")).snapshot()
	run.want("s_meta", `{}`, registry.OK, "<nil>")
	run.ctx = propagation.TraceContext{}.Extract(run.ctx, propagation.MapCarrier{"traceparent": parent})
	run.want("s_meta", `{}`, registry.OK, parent)
}

// post is one JSON-RPC message that a script has received.
type post struct {
	http.ResponseWriter
	request *http.Request
	body    gjson.Result
}

func (p post) method() string { return p.body.Get("method").Str }
func (p post) tool() string   { return p.body.Get("params.name").Str }

func (p post) answer(member, value string) {
	p.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(p, `{"jsonrpc":"2.0","id":%s,"%s":%s}`, p.body.Get("id").Raw, member, value)
}

// script is an HTTP server that does as a test says.
type script struct {
	current bool             // It speaks the current revision.
	forgot  int              // The status for an unknown session.
	list    func(post)       // The default offers a and b.
	call    func(post)       // The default answers "done".
	stream  http.HandlerFunc // The default is 405.

	mu      sync.Mutex
	session int
	seen    []post
}

func (s *script) count(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.seen), func(p post) bool { return p.method() != method }))
}

func (s *script) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session++
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p := post{w, r, gjson.ParseBytes(body)}
	s.mu.Lock()
	session := strconv.Itoa(s.session)
	known := s.current || r.Header.Get(headerSession) == session || p.method() == "initialize"
	if known {
		s.seen = append(s.seen, p)
	}
	s.mu.Unlock()

	switch {
	case !known:
		http.Error(w, "who are you?", max(s.forgot, http.StatusBadRequest))
	case p.method() == "initialize":
		w.Header().Set(headerSession, session)
		p.answer("result", initialized)
	case r.Header.Get(headerRevision) == "":
		http.Error(w, "no revision", http.StatusTeapot)
	case r.Method == http.MethodGet && s.stream != nil:
		s.stream(w, r)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case p.method() == "server/discover":
		p.answer("result", `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
	case p.method() == methodList && s.list != nil:
		s.list(p)
	case p.method() == methodList:
		p.answer("result", `{"tools":`+toolList("a", "b")+`}`)
	case p.method() == methodCall && s.call != nil:
		s.call(p)
	case p.method() == methodCall, p.method() == "ping":
		p.answer("result", textResult("done"))
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func (s *script) start(t *testing.T) *rig {
	t.Helper()
	return start(t, object{"url": serve(t, s).URL})
}

func TestExpiredSessionIsReplacedOnceForAllCallers(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest, http.StatusUnauthorized} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			server := &script{forgot: status}
			r := server.start(t)
			run := r.snapshot()
			server.forget()
			var callers sync.WaitGroup
			for range 16 {
				callers.Go(func() { run.want("s_a", `{}`, registry.OK, "done") })
			}
			callers.Wait()
			if got := fmt.Sprint(server.count("initialize"), server.count(methodList), server.count(methodCall)); got != "2 2 16" {
				t.Errorf("sessions, listings and calls: %s", got)
			}
			if strings.Contains(r.logged(), "down") {
				t.Error(r.logged())
			}
		})
	}
}

func TestFailedCallIsSentOnceAndSparesOtherCalls(t *testing.T) {
	status := func(code int) func(post) { return func(p post) { http.Error(p, "not today", code) } }
	partly := func(mediaType, body string) func(post) {
		return func(p post) {
			p.Header().Set("Content-Type", mediaType)
			fmt.Fprint(p, body)
			_ = http.NewResponseController(p.ResponseWriter).Flush()
			panic(http.ErrAbortHandler)
		}
	}
	result := func(result string) func(post) { return func(p post) { p.answer("result", result) } }
	for name, test := range map[string]struct {
		fail   func(post)
		status registry.Status
		text   string
	}{
		"connection lost": {func(post) { panic(http.ErrAbortHandler) }, registry.OutcomeUnknown, "connection was lost"},
		"JSON cut short":  {partly("application/json", `{"jsonrpc":`), registry.OutcomeUnknown, "cut short"},
		"stream cut":      {partly("text/event-stream", ": working\n\n"), registry.OutcomeUnknown, "cut short"},
		"a web page":      {partly("text/html", "<p>"), registry.OutcomeUnknown, "not MCP"},
		"too large": {func(p post) {
			p.Header().Set("Content-Length", strconv.Itoa(maxMessageBytes+1))
			partly("application/json", "{")(p)
		}, registry.OutcomeUnknown, "64 MiB"},
		"400":           {status(400), registry.Failed, "HTTP 400 Bad Request: not today"},
		"401":           {status(401), registry.Failed, "HTTP 401"},
		"403":           {status(403), registry.Failed, "HTTP 403"},
		"429":           {status(429), registry.Failed, "HTTP 429"},
		"504":           {status(504), registry.OutcomeUnknown, "HTTP 504"},
		"proxy gave up": {func(p post) { p.answer("error", `{"code":-32001,"message":"Request timed out"}`) }, registry.OutcomeUnknown, "timed out"},
		"null result":   {result(`null`), registry.OutcomeUnknown, "not MCP"},
		"isError":       {result(`{"isError":true,"content":[{"type":"text","text":"no such row"}]}`), registry.Failed, "failed: no such row"},
		"busy":          {result(`{"resultType":"input_required"}`), registry.Failed, "busy"},
		"a question":    {result(`{"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create"}}}`), registry.Failed, "question"},
	} {
		for _, current := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", current), func(t *testing.T) {
				arrived, release, ended := make(chan struct{}), make(chan struct{}), make(chan string)
				server := &script{current: current, call: func(p post) {
					if p.tool() == "a" {
						test.fail(p)
						return
					}
					close(arrived)
					<-release
					p.answer("result", textResult("done"))
				}}
				run := server.start(t).snapshot()
				go func() { ended <- run.want("s_b", `{}`, registry.OK, "done") }()
				<-arrived
				run.want("s_a", `{}`, test.status, test.text)
				close(release)
				<-ended
				if calls := server.count(methodCall); calls != 2 {
					t.Errorf("%d calls arrived", calls)
				}
			})
		}
	}
}

func TestServerIsCalledBackWithItsOwnState(t *testing.T) {
	server := &script{current: true, call: func(p post) {
		if state := p.body.Get("params.requestState").Str; len(state) < 3 || p.tool() == "b" {
			p.answer("result", `{"resultType":"input_required","requestState":"`+state+`x"}`)
		} else {
			p.answer("result", textResult(state))
		}
	}}
	run := server.start(t).snapshot()
	run.want("s_a", `{}`, registry.OK, "xxx")
	run.want("s_b", `{}`, registry.OutcomeUnknown, "10 rounds")
}

func TestWriteToAServerThatHasGoneDidNotHappen(t *testing.T) {
	server := serve(t, &script{})
	server.Config.SetKeepAlivesEnabled(false)
	r := start(t, object{"url": server.URL + "/hunter2?key=hunter2"})
	run := r.snapshot()
	server.Close()
	text := run.want("s_a", `{}`, registry.Failed, "refused")
	r.until("it is down", func() bool { return r.status().State == registry.SourceDown })
	if shown := text + r.status().Error + r.logged(); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}

func TestBrokenStreamIsReopenedAndItsPingsAnswered(t *testing.T) {
	var openings atomic.Int32
	server := &script{}
	server.list = func(p post) {
		p.answer("result", `{"tools":`+toolList("after"+strconv.Itoa(min(server.count(""), 16)))+`}`)
	}
	server.stream = func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n\n")
		if openings.Add(1) == 8 {
			fmt.Fprint(w, "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}
	url := serve(t, server).URL
	r := newRig(t)
	r.pool.timing.lastRetry = 5 * time.Millisecond
	r.start(object{"url": url}).until("8 openings and 8 answers were seen", func() bool { return r.names()[0] == "s_after16" })
	if sessions := server.count("initialize"); sessions != 1 {
		t.Errorf("%d sessions", sessions)
	}
}

func TestSubscriptionOutlivesAServerRestart(t *testing.T) {
	var handler atomic.Value
	handler.Store(streamable(sdkServer(), sdk.StreamableHTTPOptions{Stateless: true}))
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.Handler).ServeHTTP(w, r) }))
	r := start(t, object{"url": server.URL})

	replacement := sdkServer()
	replacement.RemoveTools("write")
	handler.Store(streamable(replacement, sdk.StreamableHTTPOptions{Stateless: true}))
	server.CloseClientConnections()
	r.until("the new list is seen", func() bool { return len(r.names()) == 4 })
	replacement.RemoveTools("meta")
	r.until("its change is seen", func() bool { return len(r.names()) == 3 })
}

func TestCancellationReachesTheServer(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		server, arrived, cancelled := sdkServer(), make(chan struct{}), make(chan struct{})
		server.AddTool(&sdk.Tool{Name: "wait", InputSchema: object{"type": "object"}}, func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			close(arrived)
			<-ctx.Done()
			close(cancelled)
			return nil, ctx.Err()
		})
		handler := streamable(server, sdk.StreamableHTTPOptions{Stateless: stateless, PropagateRequestCancellation: true})
		run := start(t, object{"url": serve(t, handler).URL}).snapshot()
		ctx, cancel := context.WithCancel(run.ctx)
		go func() { <-arrived; cancel() }()
		leaving := run
		leaving.ctx = ctx
		leaving.want("s_wait", `{}`, registry.OutcomeUnknown, "cancelled")
		<-cancelled
		run.want("s_echo", `{}`, registry.OK, "{}")
	}
}

func TestNewHeaderArgumentIsLearntFromARefusal(t *testing.T) {
	server := &script{current: true}
	server.list = func(p post) {
		mark := strings.Repeat(`,"x-mcp-header":"Region"`, min(server.count(methodCall), 1))
		p.answer("result", `{"ttlMs":60000,"tools":[{"name":"a","inputSchema":{"type":"object","properties":{"region":{"type":"string"`+mark+`}}}}]}`)
	}
	server.call = func(p post) {
		if p.request.Header.Get("Mcp-Param-Region") == "eu" {
			p.answer("result", textResult("done"))
			return
		}
		p.WriteHeader(http.StatusBadRequest)
		p.answer("error", `{"code":-32020,"message":"header mismatch"}`)
	}
	run := server.start(t).snapshot()
	run.want("s_a", `{"region":"eu"}`, registry.OK, "done")
	run.want("s_a", `{"region":"us"}`, registry.Failed, "headers do not match")
}
