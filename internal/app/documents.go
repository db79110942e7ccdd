package app

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"toolchat/internal/tools/openapi"
)

// loadDocument adds the tools of one OpenAPI source. A host that is down is no
// fault in the settings, so the service starts without them. A reload does not
// give up tools that it has: it fails, and the old ones stay.
func (a *App) loadDocument(ctx context.Context, g, previous *generation, name string) error {
	tools, status, err := openapi.Load(ctx, name, g.settings.Tools.OpenAPI[name], g.settings.Dir, a.tracing.Transport(a.toTools))
	if openapi.IsOutage(err) && (previous == nil || slices.Contains(previous.awaited, name)) {
		a.options.Log.Warn("OpenAPI document is out of reach", zap.String("source", status.Name), zap.String("reason", status.Error))
		g.awaited, err = append(g.awaited, name), nil
	}
	g.tools, g.sources = append(g.tools, tools...), append(g.sources, status)
	return err
}

// awaitDocuments asks for the documents that were out of reach at the start,
// until it has them all or ctx ends.
func (a *App) awaitDocuments(ctx context.Context) {
	for delay := 250 * time.Millisecond; len(a.generation().awaited) > 0; delay = min(2*delay, 30*time.Second) {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		g := a.generation()
		isBack := func(name string) bool {
			_, _, err := openapi.Load(ctx, name, g.settings.Tools.OpenAPI[name], g.settings.Dir, a.toTools)
			return !openapi.IsOutage(err)
		}
		if !slices.ContainsFunc(g.awaited, isBack) {
			continue
		}
		a.reloading.Lock()
		err := a.apply(ctx, a.generation().settings)
		a.reloading.Unlock()
		if err != nil && ctx.Err() == nil {
			a.options.Log.Error("OpenAPI document was not applied", zap.Error(err))
		}
	}
}
