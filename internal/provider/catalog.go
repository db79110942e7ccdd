package provider

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"toolchat/internal/problem"
)

const (
	catalogLifetime = time.Minute
	catalogTimeout  = 10 * time.Second
)

// catalog is a provider's list of models, as last seen.
type catalog struct {
	listing atomic.Pointer[listing]
	// turn is held by the one caller that asks the provider.
	turn chan struct{}
	// failure is how that last went wrong, for those who were waiting. The turn guards it.
	failure  problem.Error
	failedAt time.Time
}

type listing struct {
	names []string
	taken time.Time
}

func (l *listing) fresh() bool { return l != nil && time.Since(l.taken) < catalogLifetime }

// models returns the provider's models, sorted. Once there is a list, only one
// caller waits for its renewal, and a renewal that fails keeps the old one.
func (up *upstream) models(ctx context.Context) ([]string, error) {
	c := &up.catalog
	if known := c.listing.Load(); known != nil {
		if known.fresh() || !c.listing.CompareAndSwap(known, &listing{known.names, time.Now()}) {
			return known.names, nil
		}
		if names, failed := up.fetchModels(ctx); failed == nil {
			return names, nil
		}
		return known.names, nil
	}
	arrived := time.Now()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if known := c.listing.Load(); known != nil {
		return known.names, nil
	}
	if c.failedAt.After(arrived) {
		return nil, new(c.failure)
	}
	names, err := up.firstModels(ctx)
	if failed, ok := errors.AsType[*problem.Error](err); ok {
		c.failure, c.failedAt = *failed, time.Now()
	}
	return names, err
}

func (up *upstream) firstModels(ctx context.Context) ([]string, error) {
	for retries := (retrier{left: up.retries}); ; {
		names, failed := up.fetchModels(ctx)
		switch {
		case failed == nil:
			return names, nil
		case retries.wait(ctx, failed, false):
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case failed.status == http.StatusNotFound || failed.status == http.StatusMethodNotAllowed:
			return nil, problem.Invalid("model",
				"is required, since provider %q lists no models; name one, set TOOLCHAT_MODEL, or check that the base URL ends in /v1", up.name)
		default:
			err := up.problem(failed, nil)
			if failed.kind == brokenReply {
				err.Detail += " It was asked for its models; name one, or set TOOLCHAT_MODEL."
			}
			return nil, err
		}
	}
}

func (up *upstream) fetchModels(ctx context.Context) ([]string, *failure) {
	at, err := up.endpoint()
	if err != nil {
		return nil, &failure{known: problem.From(err)}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, catalogTimeout, errSilent)
	defer cancel()
	names, err := at.listModels(ctx)
	if err != nil {
		return nil, failureOf(ctx, err)
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 0 {
		up.catalog.listing.Store(&listing{names, time.Now()})
	}
	return names, nil
}

// lists reports whether the last list had the model. It does not use the network.
func (up *upstream) lists(model string) bool {
	known := up.catalog.listing.Load()
	if known == nil {
		return false
	}
	_, found := slices.BinarySearch(known.names, model)
	return found
}
