package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"go.opentelemetry.io/otel"
	"go.uber.org/zap"

	"toolchat/internal/app"
	"toolchat/internal/config"
	"toolchat/internal/telemetry"
)

type serveCommand struct{}

// Run serves until SIGTERM or SIGINT, and then drains. A second one ends the
// process at once, and SIGHUP reloads the settings.
func (serveCommand) Run(flags config.Flags) error {
	paceCollector()
	reloads, stops := make(chan os.Signal, 1), make(chan os.Signal, 2)
	signal.Notify(reloads, syscall.SIGHUP)
	signal.Notify(stops, syscall.SIGTERM, os.Interrupt)

	first, err := loadConfig(flags)
	if err != nil {
		return err
	}
	log, flush := telemetry.NewLogger(first.LogLevel, os.Stderr)
	defer flush()
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("traces were not sent", zap.Error(err)) }))

	ctx, drain := context.WithCancel(context.Background())
	defer drain()
	ended := make(chan error, 1)
	go func() { ended <- serve(ctx, flags, log, reloads) }()
	for {
		select {
		case err := <-ended:
			return err
		case <-stops:
			if ctx.Err() != nil {
				return errors.New("stopped by a second signal before all runs had ended")
			}
			drain()
		}
	}
}

func serve(ctx context.Context, flags config.Flags, log *zap.Logger, reloads <-chan os.Signal) error {
	load := func() (*config.Config, error) {
		settings, err := loadConfig(flags)
		if err == nil {
			// If toolchat.yaml is gone at a reload, that is a fault, and not a config without keys.
			flags.Config = settings.Path
		}
		return settings, err
	}
	service, err := app.New(ctx, app.Options{Load: load, Log: log, Version: buildVersion(), Console: os.Stdout})
	if err != nil {
		return err
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-reloads:
				_ = service.Reload() // It logs and counts a failure itself.
			}
		}
	}()
	return service.Serve(ctx)
}
