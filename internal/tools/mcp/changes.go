package mcp

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tmaxmax/go-sse"
)

// A server tells of changed tools on a stream that proxies and restarts break.
// A change may be missed meanwhile, so the tools are listed after each opening.

// reopen runs stream until it returns false or ctx ends.
func (s *session) reopen(ctx context.Context, stream func() bool) {
	retries := s.timing.retries()
	for {
		began := time.Now()
		if !stream() {
			return
		}
		if time.Since(began) > s.timing.stall {
			retries.Reset()
		}
		if !sleep(ctx, retries.NextBackOff(), nil) {
			return
		}
	}
}

// resubscribe keeps the current revision's stream open. The SDK opens it only once.
func (s *session) resubscribe(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		if method != "subscriptions/listen" {
			return next(ctx, method, request)
		}
		s.reopen(ctx, func() bool {
			result, err = next(ctx, method, request)
			s.stale.raise() // The server may be gone.
			return !errors.Is(err, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound})
		})
		return result, err
	}
}

func (s *session) listOnceSubscribed(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if method == "notifications/subscriptions/acknowledged" {
			s.stale.raise()
		}
		return next(ctx, method, request)
	}
}

// listen keeps the previous revision's GET stream open, if the server has one.
// The SDK's own would hold up the start until the server sends its headers, and
// break off all calls once a proxy has closed it a few times.
func (s *session) listen() {
	opened := false
	s.reopen(s.life, func() bool {
		response, err := s.remote.openStream(s.life, s.sdk.ID())
		if err != nil {
			refused, ok := errors.AsType[*refusal](err)
			if !opened && ok && refused.status < http.StatusInternalServerError {
				return false
			}
			s.stale.raise() // The server or the session may be gone.
			return true
		}
		defer response.Body.Close()
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			return false
		}
		opened = true
		s.stale.raise()
		for event, err := range sse.Read(response.Body, &sse.ReadConfig{MaxEventSize: maxMessageBytes}) {
			if err == nil {
				s.heed(event.Data)
			}
		}
		return true
	})
}

// heed acts on one message from the GET stream.
func (s *session) heed(data string) {
	message, _ := jsonrpc.DecodeMessage([]byte(data))
	request, ok := message.(*jsonrpc.Request)
	switch {
	case !ok:
	case request.Method == "notifications/tools/list_changed":
		s.stale.raise()
	case request.IsCall():
		reply := &jsonrpc.Response{ID: request.ID, Result: []byte(`{}`)}
		if request.Method != "ping" {
			reply = &jsonrpc.Response{ID: request.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "method not found"}}
		}
		ctx, cancel := context.WithTimeout(s.life, s.timing.stall)
		defer cancel()
		_ = s.wire.Write(ctx, reply) // The server will ask again or end the session.
	}
}
