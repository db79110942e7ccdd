package registry_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"toolchat/internal/registry"
)

// runner returns a function that calls a tool made of run, under rule.
func runner(t *testing.T, rule registry.Rule, run func(context.Context, registry.Call) (string, error)) func(context.Context) registry.Result {
	t.Helper()
	tool := echo("tool", registry.Read)
	tool.Run, tool.ForwardHeaders, rule.Match = run, []string{"x-user-token"}, "tool"
	binding := bind(t, register(t, []registry.Rule{rule}, tool), registry.Selection{})
	scope := registry.Scope{RunID: "run", Header: http.Header{"X-User-Token": {"mine"}, "X-Other": {"theirs"}}}
	return func(ctx context.Context) registry.Result { return dispatch(ctx, binding, scope, "tool", `{"id":1}`) }
}

func TestFailureBecomesAMessageAndAnUnseenWriteIsUnknown(t *testing.T) {
	failing := func(err error) func(context.Context) error { return func(context.Context) error { return err } }
	cause := errors.New("out of stock")
	for name, c := range map[string]struct {
		run         func(context.Context) error
		read, write registry.Status
		text        string
	}{
		"error":       {failing(cause), registry.Failed, registry.Failed, "out of stock"},
		"transient":   {failing(registry.Transient(cause)), registry.Failed, registry.Failed, "out of stock"},
		"not sent":    {failing(registry.NotSent(cause)), registry.Failed, registry.Failed, "out of stock"},
		"unconfirmed": {failing(registry.Unconfirmed(cause)), registry.Failed, registry.OutcomeUnknown, "out of stock"},
		"panic":       {func(context.Context) error { panic("secret") }, registry.Failed, registry.OutcomeUnknown, "crashed"},
		"timeout":     {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, registry.TimedOut, registry.OutcomeUnknown, "timed out after 30s"},
		"deaf":        {func(context.Context) error { time.Sleep(time.Hour); return nil }, registry.TimedOut, registry.OutcomeUnknown, "timed out"},
		"no connection in time": {
			func(ctx context.Context) error { <-ctx.Done(); return registry.NotSent(ctx.Err()) }, registry.TimedOut, registry.TimedOut, "had not started",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for effect, status := range map[registry.Effect]registry.Status{registry.Read: c.read, registry.Write: c.write} {
					call := runner(t, registry.Rule{Effect: effect}, func(ctx context.Context, _ registry.Call) (string, error) { return "", c.run(ctx) })
					result := call(t.Context())
					want(t, result, status, c.text)
					if strings.Contains(result.Text, "Do not repeat") != (status == registry.OutcomeUnknown) || strings.Contains(result.Text+result.Panic, "secret") {
						t.Errorf("%s: %q", effect, result.Text)
					}
					if result.Execution.DurationMS > 31_000 {
						t.Errorf("took %v ms", result.Execution.DurationMS)
					}
				}
				time.Sleep(time.Hour) // On the test's own clock, for the deaf tool to end.
			})
		})
	}
}

func TestOnlyReadsAndIdempotentToolsAreRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for effect, attempts := range map[registry.Effect]int{registry.Read: 3, registry.Idempotent: 3, registry.Write: 1} {
			keys := map[string]int{}
			result := runner(t, registry.Rule{Effect: effect, Retries: new(2)}, func(_ context.Context, call registry.Call) (string, error) {
				keys[call.IdempotencyKey]++
				return "", registry.Transient(errors.New("busy"))
			})(t.Context())
			if result.Execution.Attempts != attempts || keys["run-1-0"] != attempts {
				t.Errorf("%s: %d attempts with keys %v", effect, result.Execution.Attempts, keys)
			}
		}
		permanent := runner(t, registry.Rule{Retries: new(2)}, func(context.Context, registry.Call) (string, error) { return "", errors.New("no") })
		if attempts := permanent(t.Context()).Execution.Attempts; attempts != 1 {
			t.Errorf("a permanent error got %d attempts", attempts)
		}
	})
}

func TestTimeoutIncludesTheWaitForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		release := make(chan struct{})
		call := runner(t, registry.Rule{Effect: registry.Write, Concurrency: new(1), Timeout: new(time.Second)}, func(context.Context, registry.Call) (string, error) {
			started.Add(1)
			<-release
			return "done", nil
		})
		want(t, call(t.Context()), registry.OutcomeUnknown, "timed out")
		// The first call is still at work, so it keeps its slot.
		want(t, call(t.Context()), registry.TimedOut, "had not started")
		close(release)
		if want(t, call(t.Context()), registry.OK, "done"); started.Load() != 2 {
			t.Errorf("started %d times", started.Load())
		}
	})
}

func TestToolGetsOnlyItsOwnHeaders(t *testing.T) {
	result := runner(t, registry.Rule{}, func(_ context.Context, call registry.Call) (string, error) {
		return call.Header.Get("X-User-Token") + "," + call.Header.Get("X-Other") + ".", nil
	})(t.Context())
	want(t, result, registry.OK, "mine,.")
}

func TestResultIsSelectedAndCapped(t *testing.T) {
	returning := func(rule registry.Rule, text string) registry.Result {
		return runner(t, rule, func(context.Context, registry.Call) (string, error) { return text, nil })(t.Context())
	}
	long := returning(registry.Rule{MaxResultBytes: new(200)}, "head"+strings.Repeat("語", 1000)+"tail")
	if want(t, long, registry.OK, "of 3008 bytes omitted"); !long.Execution.Truncated || len(long.Text) > 200 ||
		!strings.HasPrefix(long.Text, "head語") || !strings.HasSuffix(long.Text, "語tail") || strings.Contains(long.Text, "\uFFFD") {
		t.Errorf("got %q", long.Text)
	}
	const orders = `{"items":[{"id":1152921504606846977,"card":"4242"},{"id":2,"card":"4242"}]}`
	want(t, returning(registry.Rule{Select: "[.items[] | {id}]"}, orders), registry.OK, `[{"id":1152921504606846977},{"id":2}]`)
	for effect, status := range map[registry.Effect]registry.Status{registry.Read: registry.Failed, registry.Write: registry.OK} {
		misfit := returning(registry.Rule{Effect: effect, Select: ".items.id"}, orders)
		if want(t, misfit, status, "select policy"); strings.Contains(misfit.Text, "4242") {
			t.Errorf("a failed select leaked: %s", misfit.Text)
		}
	}
}
