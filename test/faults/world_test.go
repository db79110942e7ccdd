//go:build external

package faults

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"toolchat/internal/provider/providertest"
)

// world is all that the service talks to: a model that follows scripts, and tools
// that keep a ledger of what reached them.
type world struct {
	t               *testing.T
	model           *providertest.Server
	tools           *httptest.Server
	modelServer     atomic.Pointer[http.Server]
	meet            func(visit)
	asked, arrivals tally // By tool: the calls that were made, and those that arrived at least once.
	// reads and writes count the arrivals of each op.
	reads, writes tally
}

// visit is a request from the service that has not been answered yet.
type visit struct {
	ctx     context.Context
	replica string
	// A visit to the model has script and step. One to a tool has call, and is in the ledger.
	script *script
	step   int
	call   *call
}

func (v visit) scriptID() string {
	if v.script != nil {
		return v.script.ID
	}
	return scriptOf(v.call.Op)
}

// replicaHeader tells the world which process is calling.
const replicaHeader = "X-Replica"

// newWorld calls meet, which may block, before each answer.
func newWorld(t *testing.T, meet func(visit)) *world {
	w := &world{t: t, meet: meet}
	w.model = providertest.NewFunc(t, w.reply)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /call", w.serveCall)
	w.tools = httptest.NewUnstartedServer(mux)
	w.tools.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	w.tools.Start()
	mux.Handle("/mcp", mcpHandler(w.tools.URL))
	t.Cleanup(func() {
		w.tools.CloseClientConnections()
		w.tools.Close()
	})
	return w
}

func passBy(visit) {}

func (w *world) reply(request providertest.Request) providertest.Reply {
	server, _ := request.Context().Value(http.ServerContextKey).(*http.Server)
	w.modelServer.Store(server)
	var text string
	step := 0
	for _, message := range request.Messages {
		switch message.Role {
		case "user":
			text, step = message.Content, 0
		case "assistant":
			step++
		}
	}
	var s script
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		w.t.Errorf("the model got no script: %v", err)
	}
	w.meet(visit{ctx: request.Context(), replica: request.Header.Get(replicaHeader), script: &s, step: step})
	if s.Fault != "" && s.FaultStep == step && rand.N(3) > 0 {
		return providertest.Handle(func(out http.ResponseWriter, r *http.Request) { misbehave(out, r, s.Fault, request.Stream) })
	}
	if step >= len(s.Steps) {
		return providertest.Text(s.ID)
	}
	var reply providertest.Reply
	for _, c := range s.Steps[step] {
		w.asked.add(c.Tool)
		reply.Calls = append(reply.Calls, providertest.Call{ID: c.Op, Name: c.Tool, Arguments: encode(c), Signature: "signed " + c.Op})
	}
	return reply
}

func (w *world) serveCall(out http.ResponseWriter, r *http.Request) {
	var c call
	if json.UnmarshalRead(r.Body, &c) != nil {
		panic(http.ErrAbortHandler) // The caller died while it wrote.
	}
	ledger := &w.reads
	if isWrite(c.Tool) {
		ledger = &w.writes
	}
	if ledger.add(c.Op) == 1 {
		w.arrivals.add(c.Tool)
	}
	w.meet(visit{ctx: r.Context(), replica: r.Header.Get(replicaHeader), call: &c})
	if c.Fault != "" {
		misbehave(out, r, c.Fault, false)
		return
	}
	_, _ = io.WriteString(out, "did "+c.Op)
}

func misbehave(out http.ResponseWriter, r *http.Request, how fault, stream bool) {
	switch {
	case how == fails:
		http.Error(out, "out of order", http.StatusServiceUnavailable)
		return
	case how == stalls || how == hangsUp:
	case stream:
		_ = sendText(out, "Well, ")
	default:
		_, _ = io.WriteString(out, `{"choices": [`)
		_ = http.NewResponseController(out).Flush()
	}
	if how == stalls || how == stallsMidway {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

// sendText sends one piece of a streamed answer.
func sendText(out http.ResponseWriter, text string) error {
	out.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(out, `data: {"choices": [{"index": 0, "delta": {"content": "`+text+`"}}]}`+"\n\n")
	return http.NewResponseController(out).Flush()
}

func endText(out http.ResponseWriter) {
	_, _ = io.WriteString(out, `data: {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}`+"\n\ndata: [DONE]\n\n")
}

// keepAlive with false closes the idle connections, and each other one after its reply.
func (w *world) keepAlive(on bool) {
	if server := w.modelServer.Load(); server != nil {
		server.SetKeepAlivesEnabled(on)
	}
	w.tools.Config.SetKeepAlivesEnabled(on)
}

// config binds the model and these tools: read, write, refund, which needs approval,
// and unseen_read and unseen_write, for runs whose executions no client sees.
func (w *world) config() config {
	tools := object{}
	for _, name := range []string{"read", "write", "refund", "unseen_read", "unseen_write"} {
		tools[name] = object{
			"description": "Counts its calls.", "parameters": callSchema,
			"method": http.MethodPost, "url": w.tools.URL + "/call", "headers": replicaHeaders,
		}
	}
	c := configFor(w.model)
	c.Tools.HTTP = tools
	c.Tools.Policy = []object{{"match": "*read", "effect": "read"}, {"match": "refund", "approval": "required"}}
	return c
}

var (
	replicaHeaders = object{replicaHeader: "${REPLICA:-only}"}
	callSchema     = object{"type": "object", "required": []string{"op", "tool"}, "properties": object{
		"op": object{"type": "string"}, "tool": object{"type": "string"}, "fault": object{"type": "string"}, "deny": object{"type": "boolean"},
	}}
)
