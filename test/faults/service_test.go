//go:build external

package faults

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"toolchat/internal/provider/providertest"
	"toolchat/internal/testkit/running"
)

// config is the service's file.
type config struct {
	Model     string `json:"model"`
	Providers struct {
		Default object `json:"default"`
	} `json:"providers"`
	Limits object `json:"limits,omitempty"`
	Keys   object `json:"keys,omitempty"`
	Tools  struct {
		Builtin []string `json:"builtin"`
		HTTP    object   `json:"http,omitempty"`
		MCP     object   `json:"mcp,omitempty"`
		Policy  []object `json:"policy,omitempty"`
	} `json:"tools"`
}

// configFor has no tools, not even those that are built in.
func configFor(provider *providertest.Server) config {
	c := config{Model: providertest.Model}
	c.Providers.Default = object{"base_url": provider.URL, "headers": replicaHeaders}
	return c
}

// service is one process of the binary, and a client of it.
type service struct {
	*running.Service
	client
	t       *testing.T
	process *os.Process
	dir     string
}

func start(t *testing.T, c config, env ...string) *service {
	t.Helper()
	dir := t.TempDir()
	must(t, writeConfig(dir, encode(c)))
	return startIn(t, dir, env...)
}

// startIn starts the service on the config and the data in dir.
func startIn(t *testing.T, dir string, env ...string) *service {
	t.Helper()
	cmd := exec.Command(*binary)
	cmd.Dir, cmd.Env = dir, append([]string{"TOOLCHAT_LISTEN=127.0.0.1:0", "TOOLCHAT_DATA_DIR=" + dir}, env...)
	s := &service{Service: running.Start(t, cmd), t: t, process: cmd.Process, dir: dir}
	s.client = newClient(s.URL)
	t.Cleanup(func() {
		_ = s.process.Kill() // It may be frozen, or have runs that will never end.
		s.Wait()
		s.checkLog()
	})
	return s
}

func writeConfig(dir, text string) error {
	draft := filepath.Join(dir, "draft")
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(dir, "toolchat.yaml"))
}

// checkLog fails the test on a panic, and shows the last complaints if the test has failed.
func (s *service) checkLog() {
	var complaints []string
	for line := range strings.Lines(s.Printed()) {
		if strings.Contains(line, "panic") || strings.HasPrefix(line, "fatal error") {
			s.t.Errorf("the service printed %.2000s", line)
		} else if strings.Contains(line, `"level":"error"`) || strings.Contains(line, `"level":"warn"`) {
			complaints = append(complaints, fmt.Sprintf("%.400s\n", strings.TrimSpace(line)))
		}
	}
	if s.t.Failed() && len(complaints) > 0 {
		s.t.Logf("the log of process %d ends with:\n%s", s.process.Pid, strings.Join(complaints[max(0, len(complaints)-5):], ""))
	}
}

func (s *service) signal(signal os.Signal) {
	s.t.Helper()
	must(s.t, s.process.Signal(signal))
}

// metrics is one scrape.
type metrics model.Vector

func (s *service) metrics() metrics {
	s.t.Helper()
	scrape := s.get("/metrics")
	if scrape.status != http.StatusOK {
		s.t.Fatalf("/metrics: %v", scrape)
	}
	var all metrics
	decoder := expfmt.SampleDecoder{
		Dec:  expfmt.NewDecoder(strings.NewReader(scrape.body), expfmt.NewFormat(expfmt.TypeTextPlain)),
		Opts: &expfmt.DecodeOptions{},
	}
	for family := (model.Vector{}); decoder.Decode(&family) == nil; {
		all = append(all, family...)
	}
	return all
}

// sum adds up the series that have the labels, given as names and values.
func (m metrics) sum(name string, labels ...string) int {
	labels = append(labels, model.MetricNameLabel, name)
	total := 0
series:
	for _, sample := range m {
		for i := 0; i < len(labels); i += 2 {
			if string(sample.Metric[model.LabelName(labels[i])]) != labels[i+1] {
				continue series
			}
		}
		total += int(sample.Value)
	}
	return total
}

func (s *service) awaitMetric(want int, name string, labels ...string) {
	s.t.Helper()
	must(s.t, poll(func() error {
		if got := s.metrics().sum(name, labels...); got != want {
			return fmt.Errorf("%s%v is %d, want %d", name, labels, got, want)
		}
		return nil
	}))
}

const mebibyte = 1 << 20

// liveHeap returns the bytes that survive a collection. Scrapes make the garbage
// that brings one about, and it takes three to empty every sync.Pool.
func (s *service) liveHeap() int {
	const collections = "go_gc_duration_seconds_count"
	m := s.metrics()
	for enough := m.sum(collections) + 3; m.sum(collections) < enough; {
		m = s.metrics()
	}
	return m.sum("go_memstats_next_gc_bytes") * 100 / (100 + m.sum("go_gc_gogc_percent"))
}
