package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"toolchat/internal/config"
	"toolchat/internal/problem"
	"toolchat/internal/setting"
)

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = 2 * time.Minute // For the header and the body; a run may take longer.
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// lastWordsTimeout is for replies and spans that are still to be sent at the very end.
	lastWordsTimeout = 5 * time.Second
)

func (a *App) listen(settings *config.Config) (err error) {
	var plain net.ListenConfig
	plain.SetMultipathTCP(false) // Such a socket would refuse emptyBacklog's filter.
	if a.listener, err = plain.Listen(context.Background(), "tcp", settings.Listen); err != nil {
		return settings.Locate(setting.Errorf("listen", "%w; choose another address with --listen or TOOLCHAT_LISTEN", err))
	}
	if settings.MetricsListen == "" {
		return nil
	}
	if a.metricsListener, err = net.Listen("tcp", settings.MetricsListen); err != nil {
		a.listener.Close()
		return settings.Locate(setting.In(err, "metrics_listen"))
	}
	a.options.Log.Info("serving metrics", zap.Stringer("address", a.metricsListener.Addr()))
	return nil
}

// Serve answers requests until ctx ends, lets the running ones finish, and
// closes the App.
func (a *App) Serve(ctx context.Context) error {
	defer a.close()
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	// Requests outlive ctx, until draining gives up on them.
	requests, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	serve := func(listener net.Listener, handler http.Handler) *door {
		door := newDoor(a.newServer(requests, handler), listener)
		background.Go(func() { stop(&listenerError{door.serve()}) })
		return door
	}
	front := serve(a.listener, a.handler())
	if a.metricsListener != nil {
		metrics := http.NewServeMux()
		metrics.Handle("GET /metrics", a.metrics.Handler())
		defer serve(a.metricsListener, metrics).server.Close()
	}
	background.Go(func() { a.settings().Watch(ctx, func() { _ = a.Reload() }) }) // Reload logs its error.
	background.Go(func() { a.awaitDocuments(ctx) })
	a.greet()

	<-ctx.Done()
	a.drain(front, abort)
	if failed, ok := errors.AsType[*listenerError](context.Cause(ctx)); ok {
		return failed.error
	}
	return nil
}

type listenerError struct{ error }

func (a *App) newServer(requests context.Context, handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          zap.NewStdLog(a.options.Log),
	}
}

// drain waits for running requests. Those that outlast drain_timeout are ended,
// and still get their transcripts.
func (a *App) drain(front *door, abort context.CancelCauseFunc) {
	patience := a.settings().Limits.DrainTimeout
	a.options.Log.Info("draining", zap.Duration("timeout", patience))
	a.runs.Drain(patience)
	giveUp := time.AfterFunc(patience, func() { abort(problem.New(problem.Overloaded, "The service is stopping.")) })
	defer giveUp.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), patience+lastWordsTimeout)
	defer cancel()
	front.close(ctx)
}

func (a *App) settings() *config.Config {
	snapshot := a.live.Acquire()
	defer snapshot.Release()
	return snapshot.Config
}

// greet prints a request that works.
func (a *App) greet() {
	address, _ := a.Addr().(*net.TCPAddr)
	a.options.Log.Info("listening", zap.Stringer("address", address), zap.String("version", a.options.Version))
	if address.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: address.Port}
	}
	key := ""
	if settings := a.settings(); settings.APIKey != "" || len(settings.Keys) > 0 {
		key = ` -H "Authorization: Bearer $TOOLCHAT_API_KEY"`
	}
	fmt.Fprintf(a.options.Console, `toolchat is at http://%[1]s. Open that in a browser, or try:

  curl http://%[1]s/v1/chat%[2]s -d '{"messages":[{"role":"user","content":"What is 123 * 456?"}]}'

`, address, key)
}
