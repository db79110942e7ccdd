// Package telemetry is what the service says about itself: logs, metrics and
// traces. None of them holds message text or a secret.
package telemetry

import (
	"io"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// NewLogger returns a logger of JSON lines, and a function that flushes it for
// the last time. Under load one write for each line would cost more than the
// run that it reports, so lines wait up to 100 ms; warnings and errors do not.
func NewLogger(level string, out io.Writer) (*zap.Logger, func()) {
	// An unknown level gives info; the config has refused it already.
	threshold, _ := zapcore.ParseLevel(level)
	// Hiding a file's Sync keeps a flush from waiting for the disk.
	buffer := &zapcore.BufferedWriteSyncer{WS: zapcore.AddSync(struct{ io.Writer }{out}), FlushInterval: 100 * time.Millisecond}

	format := zap.NewProductionEncoderConfig()
	format.TimeKey, format.EncodeTime = "time", zapcore.RFC3339NanoTimeEncoder
	core := zapcore.RegisterHooks(zapcore.NewCore(zapcore.NewJSONEncoder(format), buffer, threshold), func(entry zapcore.Entry) error {
		if entry.Level < zapcore.WarnLevel {
			return nil
		}
		return buffer.Sync()
	})
	return zap.New(core), func() { _ = buffer.Stop() }
}
