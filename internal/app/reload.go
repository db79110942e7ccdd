package app

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"toolchat/internal/config"
	"toolchat/internal/setting"
)

const reloadTimeout = 2 * time.Minute

// Reload reads the settings again and gives them to new requests. Running runs
// keep what they have, and bad settings change nothing.
func (a *App) Reload() error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), reloadTimeout)
	defer cancel()
	settings, err := a.options.Load()
	if err == nil {
		err = a.apply(ctx, settings)
	}
	a.metrics.Reloaded(err == nil)
	if err != nil {
		a.options.Log.Error("config not reloaded; the old one stays in use", zap.Error(err))
		return err
	}
	a.startLocalModel()
	a.options.Log.Info("config reloaded")
	return nil
}

func (a *App) apply(ctx context.Context, settings *config.Config) error {
	previous := a.generation()
	if previous != nil {
		if err := checkUnchanged(previous.settings, settings); err != nil {
			return settings.Locate(err)
		}
	}
	next, err := a.build(ctx, settings, previous)
	if err != nil {
		return settings.Locate(err)
	}
	if previous != nil {
		// A server whose settings changed starts anew, and its tools should not blink.
		const patience = 5 * time.Second
		starting, cancel := context.WithTimeout(ctx, patience)
		next.servers.Settle(starting)
		cancel()
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.publish(next); err != nil {
		next.servers.Close()
		return settings.Locate(err)
	}
	if previous != nil {
		a.retiring.Go(func() {
			previous.users.Wait()
			previous.servers.Close()
		})
	}
	return nil
}

// checkUnchanged refuses settings that only a restart can apply. Taking the rest
// would be unsafe: a file that moves to loopback may also drop its keys.
func checkUnchanged(old, next *config.Config) error {
	for _, fixed := range []struct{ key, old, next string }{
		{"listen", old.Listen, next.Listen},
		{"metrics_listen", old.MetricsListen, next.MetricsListen},
		{"data_dir", old.DataDir, next.DataDir},
		{"database_url", old.DatabaseURL, next.DatabaseURL},
		{"local_model", old.LocalModel, next.LocalModel},
		{"limits.lease", old.Limits.Lease.String(), next.Limits.Lease.String()},
		{"log_level", old.LogLevel, next.LogLevel},
	} {
		if fixed.old != fixed.next {
			return setting.In(errors.New("this takes a restart; put the old value back to reload the rest"), strings.Split(fixed.key, ".")...)
		}
	}
	return nil
}
