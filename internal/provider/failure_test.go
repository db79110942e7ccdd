package provider_test

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

func TestFailuresAreToldApart(t *testing.T) {
	for _, c := range []struct {
		status   int
		body     string
		code     problem.Code
		requests int
	}{
		{429, `{"error":{"code":"rate_limit_exceeded","message":"Slow down."}}`, problem.ProviderUnavailable, 3},
		{429, `[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota."}}]`, problem.ProviderUnavailable, 3},
		{429, `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted"}}`, problem.ProviderQuota, 1},
		{429, errorOf("You exceeded your current quota, please check your plan."), problem.ProviderQuota, 1},
		{429, `[{"error":{"status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProject"}]}]}}]`, problem.ProviderQuota, 1},
		{429, errorOf("Too many tokens, please wait."), problem.ProviderUnavailable, 3},
		{429, errorOf("Request too large for m on tokens per min (TPM): Limit 30000, Requested 50000."), problem.ContextOverflow, 1},
		{500, errorOf("context deadline exceeded"), problem.ProviderError, 3},
		{400, errorOf("max_tokens exceeds the model's limit."), problem.ProviderRejected, 1},
		{400, errorOf("Invalid 'input[2].name': string too long."), problem.ProviderRejected, 1},
		{400, errorOf("Invalid 'input[2].output': string too long."), problem.ContextOverflow, 1},
		{400, errorOf("Prompt exceeds max length"), problem.ContextOverflow, 1},
		{400, errorOf("Range of input length should be [1, 30720]"), problem.ContextOverflow, 1},
		{400, errorOf("The request has 9000 tokens, and the limit is 8192."), problem.ContextOverflow, 1},
		{400, errorOf("max_tokens must be at least 1, got -500."), problem.ContextOverflow, 1},
		{200, `{"choices":[{"message":{"content":"Hal"},"finish_reason":"insufficient_system_resource"}]}`, problem.ProviderError, 3},
		{402, errorOf("Pay."), problem.ProviderQuota, 1},
		{401, errorOf("Incorrect key."), problem.ProviderAuth, 1},
		{400, `[{"error":{"message":"API key not valid."}}]`, problem.ProviderAuth, 1},
		{408, "", problem.ProviderTimeout, 3},
		{500, errorOf("Oops."), problem.ProviderError, 3},
		{502, "<html>Bad gateway</html>", problem.ProviderError, 3},
		{529, errorOf("Overloaded"), problem.ProviderUnavailable, 3},
		{200, `{"error":{"code":"503","message":"Later."}}`, problem.ProviderUnavailable, 3},
		{400, `{"error":{"code":"tool_use_failed","failed_generation":"now{"}}`, problem.ProviderError, 3},
		{400, errorOf("No."), problem.ProviderRejected, 1},
		{400, `{"error":{"code":"context_length_exceeded"}}`, problem.ContextOverflow, 1},
		{404, errorOf("The model `x` does not exist."), problem.UnknownModel, 1},
		{404, "404 page not found", problem.ProviderError, 1},
		{307, "", problem.ProviderError, 1},
	} {
		t.Run(http.StatusText(c.status)+c.body, func(t *testing.T) {
			t.Parallel()
			server := pt.NewFunc(t, func(pt.Request) pt.Reply { return soon(c.status, c.body) })
			err := start(t, provider.Config{BaseURL: server.URL}).fail(c.code)
			equal(t, "requests", len(server.Requests()), c.requests)
			equal(t, "retryable", err.Retryable, c.requests > 1)
		})
	}
}

func TestAWaitInTheBodyCountsAsRetryAfter(t *testing.T) {
	server := pt.New(t, pt.Fail(http.StatusTooManyRequests, `[{"error":{"code":429,"details":[{"retryDelay":"90s"}]}}]`))
	equal(t, "wait", start(t, provider.Config{BaseURL: server.URL}).fail(problem.ProviderUnavailable).RetryAfter, 90*time.Second)
}

func TestErrorsHoldNoSecrets(t *testing.T) {
	const echo = "Bad key-12345, token-67890, query-555 or sk-proj-****abcd for my question"
	for status, code := range map[int]problem.Code{400: problem.ProviderRejected, 401: problem.ProviderAuth} {
		server := pt.New(t, pt.Fail(status, errorOf(echo)))
		err := start(t, provider.Config{
			BaseURL: server.URL + "?key=query-555", APIKey: "key-12345", Headers: map[string]string{"x-token": "Token token-67890"},
		}).fail(code)
		for _, secret := range []string{"12345", "67890", "555", "abcd"} {
			equal(t, secret+" in "+err.Detail, strings.Contains(err.Detail, secret), false)
		}
		equal(t, "the log quotes the provider", strings.Contains(err.Cause.Error(), "question"), false)
		equal(t, "header", server.Requests()[0].Header.Get("X-Token"), "Token token-67890")
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	err := start(t, provider.Config{BaseURL: closed.URL + "?key=query-555", Retries: new(0)}).fail(problem.ProviderUnavailable)
	equal(t, "the URL is quoted", strings.Contains(err.Detail+err.Cause.Error(), "query-"), false)
}

func TestNothingIsTriedAgainOnceTheClientHasOutput(t *testing.T) {
	cut := pt.Raw(piece(0, "a", "now", "{}"))
	r := start(t, provider.Config{BaseURL: pt.New(t, cut, pt.Raw(delta(`"content":"Hel"`))).URL})
	stream := r.stream()
	r.fail(problem.ProviderError)
	equal(t, "text", stream.text, "Hel")
}

// timed is a provider without a network, for tests on synctest's clock.
type timed func(ctx context.Context, header http.Header, body io.Writer) (status int)

func (script timed) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, header := request.Context(), http.Header{}
	if status := script(ctx, header, nil); status != http.StatusOK {
		return &http.Response{StatusCode: status, Header: header, Body: http.NoBody}, ctx.Err()
	}
	body := &socket{ctx: ctx, arrived: make(chan string, 1000)}
	go func() {
		script(ctx, nil, body)
		close(body.arrived)
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

// socket gives a reader all that has been written so far.
type socket struct {
	ctx     context.Context
	arrived chan string
}

func (s *socket) Write(p []byte) (int, error) {
	s.arrived <- string(p)
	return len(p), nil
}

func (s *socket) Read(p []byte) (int, error) {
	data, open := <-s.arrived
	if !open {
		return 0, cmp.Or(s.ctx.Err(), io.EOF)
	}
	for len(s.arrived) > 0 {
		data += <-s.arrived
	}
	return copy(p, data), nil
}

func startTimed(t *testing.T, config provider.Config, script timed) *run {
	config.BaseURL = "http://127.0.0.1/v1"
	settings := only(config)
	settings.HTTP = script
	return startWith(t, modelOf(t, settings, pt.Model))
}

func streaming(write func(ctx context.Context, send func(string))) timed {
	return func(ctx context.Context, _ http.Header, body io.Writer) int {
		if body != nil {
			write(ctx, func(text string) { _, _ = io.WriteString(body, text) })
		}
		return http.StatusOK
	}
}

func TestWaitsBetweenAttempts(t *testing.T) {
	const midnight = "Sat, 01 Jan 2000 00:00:" // When synctest's clock starts.
	for _, c := range []struct {
		name, value string
		least, most time.Duration
	}{
		{"X-Nothing", "", 300 * time.Millisecond, 500 * time.Millisecond},
		{"Retry-After", "2", 2 * time.Second, 2200 * time.Millisecond},
		{"Retry-After", midnight + "10 GMT", 10 * time.Second, 11 * time.Second},
		{"Retry-After", "NaN", 300 * time.Millisecond, 500 * time.Millisecond},
		{"Retry-After", "45", 0, 0}, // Past the run's deadline.
		{"Retry-After", "1e30", 0, 0},
		{"X-Should-Retry", "false", 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := startTimed(t, provider.Config{Retries: new(1)}, func(_ context.Context, header http.Header, _ io.Writer) int {
				header.Set(c.name, c.value)
				return http.StatusTooManyRequests
			})
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			began := time.Now()
			_, err := r.session.Complete(ctx, &r.Request)
			contains(t, "detail", wantProblem(t, err, problem.ProviderUnavailable).Detail, "429")
			if waited := time.Since(began); waited < c.least || waited > c.most {
				t.Errorf("%s: %s: waited %v", c.name, c.value, waited)
			}
		})
	}
}

func TestSilenceEndsACallAndSlownessDoesNot(t *testing.T) {
	for before, want := range map[string]time.Duration{delta(`"role":"assistant"`): 5 * time.Minute, delta(`"content":"hi"`): 2 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			r, began := startTimed(t, provider.Config{Retries: new(0)}, streaming(func(ctx context.Context, send func(string)) {
				send(before)
				<-ctx.Done()
			})), time.Now()
			r.stream()
			r.fail(problem.ProviderTimeout)
			equal(t, "wait", time.Since(began), want)
		})
	}
	synctest.Test(t, func(t *testing.T) {
		r := startTimed(t, provider.Config{}, streaming(func(_ context.Context, send func(string)) {
			for _, text := range []string{delta(`"content":"hi"`), ": alive\n\n", ": alive\n\n", ": alive\n\n", done} {
				time.Sleep(100 * time.Second)
				send(text)
			}
		}))
		r.stream()
		equal(t, "text", r.step().Message.Text(), "hi")
	})
}

func TestAFastStreamIsReadInBatchesAndHeldBriefly(t *testing.T) {
	const tokens, gap = 300, 5 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		listener, transport := bufconn.Listen(1<<20), provider.NewTransport()
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for range tokens {
				_, _ = io.WriteString(w, delta(`"content":"x"`))
				_ = http.NewResponseController(w).Flush()
				time.Sleep(gap)
			}
			_, _ = io.WriteString(w, stop+done)
		})}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		transport.Standard.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) }
		settings := only(provider.Config{BaseURL: "http://127.0.0.1/v1"})
		settings.HTTP = transport
		r := startWith(t, modelOf(t, settings, pt.Model), says("user", "hi"))
		stream, began, flushes, flushed := r.stream(), time.Now(), 0, 0
		stream.onFlush = func() {
			held := time.Since(began) - time.Duration(flushed)*gap
			if flushed == 0 && held > 0 || held > 20*time.Millisecond {
				t.Errorf("token %d was held for %v", flushed, held)
			}
			flushes, flushed = flushes+1, len(stream.text)
		}
		r.step()
		equal(t, "tokens", len(stream.text), tokens)
		equal(t, "at most one flush for 3 tokens", flushes <= tokens/3, true)
	})
}

func TestThoseWhoWaitForTheModelListShareItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		settings := only(provider.Config{BaseURL: "http://127.0.0.1/v1"})
		settings.HTTP = timed(func(context.Context, http.Header, io.Writer) int {
			asked.Add(1)
			return http.StatusServiceUnavailable
		})
		router := newRouter(t, settings)
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				_, err := router.Model(t.Context(), "")
				equal(t, "code", problem.From(err).Code, problem.ProviderUnavailable)
			})
		}
		callers.Wait()
		equal(t, "requests", asked.Load(), 3)
	})
}

func TestCancellingEndsTheProvidersRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	server := pt.NewFunc(t, func(r pt.Request) pt.Reply {
		cancel()
		<-r.Context().Done()
		close(left)
		return pt.Text("late")
	})
	r := start(t, provider.Config{BaseURL: server.URL})
	_, err := r.session.Complete(ctx, &r.Request)
	equal(t, "error", err, context.Canceled)
	<-left
}
