package telemetry

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
)

type writes chan string

func (w writes) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestLogLinesWaitBrieflyAndWarningsNotAtAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := make(writes, 10)
		log, flush := NewLogger("info", out)
		expect := func(messages string, after time.Duration) {
			t.Helper()
			started := time.Now()
			if got := gjson.Get(<-out, "..#.msg").Raw; got != messages || time.Since(started) != after {
				t.Errorf("got %s after %s, want %s after %s", got, time.Since(started), messages, after)
			}
		}
		log.Debug("hidden")
		log.Info("one")
		log.Info("one")
		expect(`["one","one"]`, 100*time.Millisecond)
		log.Warn("two")
		expect(`["two"]`, 0)
		log.Info("three")
		flush()
		expect(`["three"]`, 0)
	})
}
