package mcp

import (
	"context"
	"errors"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The revisions of the protocol. The previous one stands for all that begin with initialize.
const (
	currentRevision  = "2026-07-28"
	previousRevision = "2025-11-25"
)

// session is one connection to a server: one process, or one HTTP session.
type session struct {
	sdk    *sdk.ClientSession
	wire   *wire
	timing timing
	// remote is nil for a child.
	remote *endpoint

	// life ends when the session takes no more calls. Its cause says why.
	life   context.Context
	retire context.CancelCauseFunc
	stale  signal // The tools should be listed again.

	agreed          atomic.Pointer[string]
	discoverIgnored bool
	listingTook     time.Duration

	inUse   sync.RWMutex // Each call holds it for reading, and close takes it.
	calls   atomic.Int32
	overdue atomic.Bool // A call was given up, and the server has not answered anything since.
}

// dialect is one way to open a session.
type dialect struct {
	revision string
	// sse chooses the HTTP transport that came before streamable HTTP.
	sse bool
	// patient waits for the answer to server/discover as long as for the whole start.
	patient bool
}

var (
	olderHTTP        = dialect{revision: previousRevision, sse: true}
	signsOfOlderHTTP = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}
)

// dial opens a session. A server does not say beforehand what it speaks, so some
// failures earn a try in another dialect. The error is that of the first.
func (s *server) dial(ctx context.Context) (*session, error) {
	first := dialect{revision: currentRevision}
	if s.config.transport() == transportSSE {
		first = olderHTTP
	}
	session, err := s.open(ctx, first)
	if err == nil {
		return session, nil
	}
	var others []dialect
	if session.discoverIgnored {
		// It may only have been slow to start, and then have taken initialize amiss.
		others = append(others, dialect{revision: currentRevision, patient: true})
	}
	if s.isChild() {
		// Some older servers exit unless initialize comes first.
		others = append(others, dialect{revision: previousRevision})
	}
	if refused, ok := errors.AsType[*refusal](err); ok && !first.sse && slices.Contains(signsOfOlderHTTP, refused.status) {
		others = append(others, olderHTTP)
	}
	for _, way := range others {
		if ctx.Err() != nil {
			break
		}
		if session, err := s.open(ctx, way); err == nil {
			return session, nil
		}
	}
	return nil, err
}

// open returns the session also when it failed, closed.
func (s *server) open(ctx context.Context, way dialect) (*session, error) {
	session := &session{timing: s.pool.timing, stale: newSignal()}
	session.life, session.retire = context.WithCancelCause(s.life)
	session.wire = &wire{session: session}
	if s.isChild() {
		session.wire.transport = &program{config: s.config, dir: s.dir, log: s.log}
	} else {
		session.remote = &endpoint{session: session, credentials: s.credentials, url: s.config.address(), sse: way.sse}
		session.wire.transport = session.remote.transport()
	}

	client := sdk.NewClient(&sdk.Implementation{Name: "toolchat", Version: version()}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},                  // No roots, sampling or elicitation.
		MultiRoundTrip:         &sdk.MultiRoundTripOptions{Disabled: true}, // It would send calls again.
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { session.stale.raise() },
	})
	client.AddSendingMiddleware(session.handshake(way), session.resubscribe)
	client.AddReceivingMiddleware(session.listOnceSubscribed)

	var err error
	if session.sdk, err = client.Connect(ctx, session.wire, &sdk.ClientSessionOptions{ProtocolVersion: way.revision}); err != nil {
		err = session.explain(ctx, err)
		session.close()
		return session, err
	}
	session.agreed.Store(&session.sdk.InitializeResult().ProtocolVersion)
	go func() {
		_ = session.sdk.Wait()
		session.retire(errLost)
	}()
	if session.remote != nil && !way.sse && !session.current() {
		go session.listen()
	}
	return session, nil
}

// handshake gives up on a server/discover that an older server ignores, so that
// the SDK goes on to initialize, and notes the revision agreed there.
func (s *session) handshake(way dialect) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method == "server/discover" && !way.patient {
				limited, cancel := context.WithTimeout(ctx, s.timing.discover)
				defer cancel()
				defer func() { s.discoverIgnored = limited.Err() != nil }()
				ctx = limited
			}
			result, err := next(ctx, method, request)
			if initialized, ok := result.(*sdk.InitializeResult); ok {
				s.agreed.Store(&initialized.ProtocolVersion)
			}
			return result, err
		}
	}
}

// revision is empty until one is agreed.
func (s *session) revision() string {
	if agreed := s.agreed.Load(); agreed != nil {
		return *agreed
	}
	return ""
}

func (s *session) current() bool { return s.revision() >= currentRevision }

// close waits for the calls in flight, then ends the connection and its process.
func (s *session) close() {
	s.retire(errLost)
	s.inUse.Lock()
	defer s.inUse.Unlock()
	if s.wire.Connection != nil {
		_ = s.wire.Close()
	}
	if s.sdk != nil {
		_ = s.sdk.Close()
	}
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "unknown"
}
