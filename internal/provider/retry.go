package provider

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// maxRetryWait is the longest Retry-After that is waited out, and
	// maxWaitBeforeFallback the longest if another model could answer instead.
	maxRetryWait          = time.Minute
	maxWaitBeforeFallback = 2 * time.Second
	// longestRetryAfter bounds the wait that is passed on to the client.
	longestRetryAfter = 24 * time.Hour
)

// retrier paces the attempts at one request.
type retrier struct {
	left    int
	backoff *backoff.ExponentialBackOff
}

// wait reports whether to try again after f, and first waits as long as is due.
func (r *retrier) wait(ctx context.Context, f *failure, hasFallback bool) bool {
	if r.left == 0 || !f.transient() {
		return false
	}
	if hasFallback && (f.kind == silent || f.retryAfter > maxWaitBeforeFallback) || f.retryAfter > maxRetryWait {
		return false
	}
	if r.left--; r.backoff == nil {
		r.backoff = &backoff.ExponentialBackOff{
			InitialInterval: 400 * time.Millisecond, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: 8 * time.Second,
		}
	}
	delay := r.backoff.NextBackOff()
	if f.retryAfter > 0 {
		delay = f.retryAfter + rand.N(f.retryAfter/10+1)
	} else if f.kind == badSample {
		delay = 0
	}
	if deadline, set := ctx.Deadline(); set && time.Until(deadline) <= delay {
		return false
	}
	select {
	case <-time.After(delay):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// retryAfter returns the wait that a response asks for, or zero.
func retryAfter(header http.Header) time.Duration {
	read := func(name string, unit time.Duration) time.Duration {
		if count, err := strconv.ParseFloat(header.Get(name), 64); err == nil && count >= 0 {
			return max(time.Duration(min(count*float64(unit), float64(longestRetryAfter))), time.Millisecond)
		}
		return 0
	}
	if wait := read("Retry-After-Ms", time.Millisecond); wait > 0 {
		return wait
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(time.Until(date), 0), longestRetryAfter)
	}
	return read("Retry-After", time.Second)
}
