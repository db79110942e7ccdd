// Package localmodel runs an open model on this machine, for a service that
// has no provider: it fetches the weights and keeps llama.cpp's server running.
package localmodel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"toolchat/internal/problem"
)

// DefaultModel calls tools well for its size (2.7 GB) and is under Apache-2.0.
const DefaultModel = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"

const (
	// useProvider is the cure that works whatever is wrong with the local model.
	useProvider = "To use a hosted model instead, set OPENAI_API_KEY or OPENAI_BASE_URL."
	// retryAfter is how long clients are told to wait for the model.
	retryAfter = 5 * time.Second
	// steadyAfter is how long an attempt must last for its failure to count as a first one.
	steadyAfter = time.Minute
)

// Options says which model to run and where to keep it.
type Options struct {
	// Model is a GGUF file, or a Hugging Face name such as owner/repo or
	// owner/repo:Q8_0. Empty means DefaultModel.
	Model string
	// DataDir holds the downloaded weights, under models/.
	DataDir string
	// Console receives progress and failures, for a person to read. It may be nil.
	Console io.Writer
	// Log may be nil.
	Log *zap.Logger
}

// Server is the local model through all its states: missing, downloading,
// loading, ready and restarting.
type Server struct {
	model   string
	dataDir string
	apiKey  string
	console *console
	log     *zap.Logger

	state atomic.Pointer[state]
	stop  context.CancelFunc
	done  chan struct{}
}

// state has either a baseURL or the reason why there is none.
type state struct {
	baseURL string
	reason  string
	final   bool // Waiting will not help.
}

// Start brings the model up in the background, and returns at once.
func Start(opts Options) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{
		model:   cmp.Or(opts.Model, DefaultModel),
		dataDir: opts.DataDir,
		apiKey:  rand.Text(),
		console: newConsole(opts.Console),
		log:     cmp.Or(opts.Log, zap.NewNop()),
		stop:    stop,
		done:    make(chan struct{}),
	}
	s.state.Store(&state{reason: "The local model is starting. Try again in a moment."})
	go func() {
		defer close(s.done)
		s.supervise(ctx)
	}()
	return s
}

// Endpoint returns the model's OpenAI-compatible base URL and its key. Ask for
// each call, since a restart changes the URL. While the model is not ready,
// the error is a problem.ModelNotReady with the cause and the cure.
func (s *Server) Endpoint() (baseURL, apiKey string, err error) {
	now := s.state.Load()
	if now.baseURL != "" {
		return now.baseURL, s.apiKey, nil
	}
	notReady := problem.New(problem.ModelNotReady, "%s", now.reason)
	if notReady.Retryable = !now.final; notReady.Retryable {
		notReady.RetryAfter = retryAfter
	}
	return "", "", notReady
}

// Close stops the download or the child, and waits until it has ended.
func (s *Server) Close() {
	s.stop()
	<-s.done
	s.state.Store(&state{reason: "The local model has stopped, because the service is shutting down."})
}

// supervise tries again after each failure, unless trying again cannot help.
func (s *Server) supervise(ctx context.Context) {
	pause := backoff.NewExponentialBackOff()
	pause.MaxInterval = 30 * time.Second
	for {
		began := time.Now()
		err := s.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		_, final := errors.AsType[*backoff.PermanentError](err)
		reason := fmt.Sprintf("The local model is not available: %v. %s", err, useProvider)
		// A missing llama.cpp is looked for again, but will not appear by itself.
		s.state.Store(&state{reason: reason, final: final || errors.Is(err, errNotInstalled)})
		if s.console.say(reason) {
			s.log.Warn("local model unavailable", zap.Error(err))
		}
		if final {
			return
		}
		if time.Since(began) > steadyAfter {
			pause.Reset()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause.NextBackOff()):
		}
	}
}

// attempt takes the model from nothing to serving, and returns why it stopped.
func (s *Server) attempt(ctx context.Context) error {
	// The program comes first: gigabytes of weights are of no use without it.
	program, err := findProgram()
	if err != nil {
		return err
	}
	weights, err := findWeights(ctx, s.model, s.dataDir, s.downloading)
	if err != nil {
		return err
	}
	s.state.Store(&state{reason: "The local model is loading. Try again in a few seconds."})
	return runLlama(ctx, program, weights, s.apiKey, func(baseURL string) {
		s.state.Store(&state{baseURL: baseURL})
		s.console.say(fmt.Sprintf("The local model %s is ready.", s.model))
		s.log.Info("local model ready", zap.String("weights", weights))
	})
}

func (s *Server) downloading(p progress) {
	s.state.Store(&state{reason: fmt.Sprintf("The local model is downloading: %s. Try again when it is done. %s", p, useProvider)})
	s.console.show(s.model, p)
}
