package access

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"toolchat/internal/problem"
)

// Caller is the holder of a key.
type Caller struct {
	Name string
	// Tools and Models are nil where the caller may use all.
	Tools    []string
	Models   []string
	Oversees []string

	master         bool
	concurrentRuns int
	requests       *rate.Limiter
	usage          *usage
}

// usage outlives a Caller, so that a reload forgets no run in flight.
type usage struct{ runs atomic.Int64 }

func (c *Caller) takeOverLimits(earlier *Caller, perMinute int) {
	c.usage = &usage{}
	if perMinute > 0 {
		c.requests = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
	}
	if earlier == nil {
		return
	}
	c.usage = earlier.usage
	if earlier.requests != nil && earlier.requests.Burst() == perMinute {
		c.requests = earlier.requests
	}
}

// MayUseModel reports whether the caller may name the model.
func (c *Caller) MayUseModel(name string) bool {
	return c.Models == nil || slices.Contains(c.Models, name)
}

// SeesAll reports whether the caller may read every caller's runs.
func (c *Caller) SeesAll() bool { return c.master }

// Sees reports whether the caller may read the runs and conversations of owner.
func (c *Caller) Sees(owner string) bool { return owner == c.Name || c.MayDecide(owner) }

// MayDecide reports whether the caller may decide the approvals of owner's runs.
func (c *Caller) MayDecide(owner string) bool {
	return c.master || slices.Contains(c.Oversees, owner)
}

// CountRequest refuses a request beyond the caller's rate.
func (c *Caller) CountRequest() error {
	if c.requests == nil || c.requests.Allow() {
		return nil
	}
	refusal := problem.New(problem.RateLimited, "This key may make %d requests a minute.", c.requests.Burst())
	refusal.RetryAfter = time.Minute / time.Duration(c.requests.Burst())
	return refusal
}

// BeginRun refuses a run beyond the caller's limit. Otherwise EndRun must follow.
func (c *Caller) BeginRun() error {
	if running := c.usage.runs.Add(1); c.concurrentRuns == 0 || running <= int64(c.concurrentRuns) {
		return nil
	}
	c.EndRun()
	refusal := problem.New(problem.RateLimited, "This key may have %d runs at once.", c.concurrentRuns)
	refusal.RetryAfter = time.Second
	return refusal
}

// EndRun frees the place that BeginRun took.
func (c *Caller) EndRun() { c.usage.runs.Add(-1) }
