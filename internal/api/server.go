// Package api is the HTTP face of the service: decoding, access, problems and
// server-sent events. Its types and routes are generated from api/openapi.yaml.
package api

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config codegen.yaml ../../api/openapi.yaml

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"go.uber.org/zap"

	"toolchat/internal/access"
	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/problem"
	"toolchat/internal/runs"
	"toolchat/internal/telemetry"
)

// Server answers the API's routes.
type Server struct {
	Live    *plan.Live
	Runs    *runs.Service
	Metrics *telemetry.Metrics
	Log     *zap.Logger

	// buffered is what the limit on bodies counts.
	buffered atomic.Int64
}

// Handler returns the API with its pages.
func (s *Server) Handler() http.Handler {
	router := chi.NewRouter()
	router.Use(s.begin, s.cors, s.admit)
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		exchangeOf(w).fail(problem.New(problem.NotFound, "There is no %s; /docs lists the routes.", chat.Excerpt(r.URL.Path)))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) {
				allowed = append(allowed, method)
			}
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		exchangeOf(w).fail(problem.New(problem.MethodNotAllowed, "This route takes %s.", strings.Join(allowed, " or ")))
	})
	router.Head("/healthz", s.GetHealth) // Some load balancers probe so.
	router.Head("/readyz", s.GetReadiness)
	mountPages(router)
	return HandlerWithOptions(s, ChiServerOptions{BaseRouter: router, ErrorHandlerFunc: failParameter})
}

func failParameter(w http.ResponseWriter, _ *http.Request, err error) {
	name := ""
	if invalid, ok := errors.AsType[*InvalidParamFormatError](err); ok {
		name = invalid.ParamName
	} else if repeated, ok := errors.AsType[*TooManyValuesForParamError](err); ok {
		name = repeated.ParamName
	}
	exchangeOf(w).fail(problem.Invalid(name, "%s", chat.Clip(err.Error(), 400)))
}

// exchange is one request and its reply. It is the ResponseWriter that handlers
// get, which is cheaper than a context value for each of its fields.
type exchange struct {
	http.ResponseWriter
	server   *Server
	request  *http.Request
	snapshot *plan.Snapshot
	// caller is set on the routes that need a key.
	caller *access.Caller
	id     string
	status int
	// deadlineMoved spares a fast stream from moving its write deadline for each event.
	deadlineMoved time.Time
	// held is this request's part of Server.buffered.
	held int64
	// placed is the caller among whose runs this request has a place, or nil.
	placed *access.Caller
}

func exchangeOf(w http.ResponseWriter) *exchange {
	x, _ := w.(*exchange) // Server.begin is the first middleware, and no other wraps w.
	return x
}

func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) WriteHeader(status int) {
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}

// begin gives a request its id and snapshot, and counts it when it ends.
func (s *Server) begin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		started := time.Now()
		x := &exchange{ResponseWriter: w, server: s, request: r, snapshot: s.Live.Acquire(), id: requestID(r), status: http.StatusOK}
		w.Header()["X-Request-Id"] = []string{x.id}
		defer func() {
			if cause := recover(); cause != nil {
				s.Log.Error("panic", zap.String("request_id", x.id), zap.String("type", fmt.Sprintf("%T", cause)), zap.Stack("stack"))
				x.fail(errors.New("the handler panicked"))
			}
			x.snapshot.Release()
			s.buffered.Add(-x.held)
			s.Metrics.Request(routeOf(r), r.Method, x.status, time.Since(started).Seconds())
		}()
		next.ServeHTTP(x, r)
	})
}

// requestID keeps a proxy's id, if it is short and plain enough for a log.
func requestID(r *http.Request) string {
	const longest = 128
	id := r.Header.Get("X-Request-Id")
	if id == "" || len(id) > longest || strings.ContainsFunc(id, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return rand.Text()
	}
	return id
}

// routeOf returns the pattern of the request's route, also if it was refused before routing.
func routeOf(r *http.Request) string {
	routing := chi.RouteContext(r.Context())
	if len(routing.RoutePatterns) > 0 {
		return routing.RoutePatterns[0]
	}
	if pattern := routing.Routes.Find(chi.NewRouteContext(), r.Method, r.URL.EscapedPath()); pattern != "" {
		return pattern
	}
	return "_unknown"
}
