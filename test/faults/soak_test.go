//go:build external

package faults

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"toolchat/internal/testkit/running"
)

func TestSoak(t *testing.T) {
	heavy(t)
	clients := new(traffic)
	w := newWorld(t, clients.meet)
	s := start(t, soakConfig(t, w, 0))
	clients.audit, clients.service = newAudit(w), s.client
	k := &soak{service: s, clients: clients}

	s.awaitMetric(2, "toolchat_tool_source_up")
	k.run(*soakLength / 5)
	before := k.rest()
	k.run(*soakLength * 4 / 5)
	after := k.rest()
	// Pools of database connections differ by a few. Each kind of fault strikes more often than that.
	const slack, heapSlack = 6, 3 * mebibyte
	if err := poll(func() error {
		if after.goroutines > before.goroutines+slack || after.descriptors > before.descriptors+slack ||
			after.children > before.children || after.heap > before.heap+heapSlack {
			after = k.rest()
			return errors.New("the service has grown")
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
	t.Logf("at rest after the first fifth: %v", before)
	t.Logf("at rest in the end:            %v", after)

	clients.checkLedger()
	k.checkCounter()
	k.checkVariety()
}

// soakConfig differs with each version, and each fourth one restarts the MCP servers.
func soakConfig(t *testing.T, w *world, version int) config {
	self, err := os.Executable()
	must(t, err)
	c, era := w.config(), strconv.Itoa(version/4)
	c.Providers.Default["timeout"], c.Providers.Default["idle_timeout"], c.Providers.Default["retries"] = "1s", "1s", 1
	c.Limits = object{"max_steps": 10 + version}
	c.Tools.MCP = object{
		"pipe": object{"command": self, "env": object{ledgerVariable: w.tools.URL, "ERA": era}},
		"web":  object{"url": w.tools.URL + "/mcp", "headers": object{"X-Era": era}},
	}
	c.Tools.Policy = append(c.Tools.Policy, object{"match": "*", "timeout": "1s"}, object{"match": "*write", "approval": "never"})
	return c
}

type soak struct {
	*service
	clients       *traffic
	sent, version int
}

// run sends traffic, and changes the config each second. One change in five is broken.
func (k *soak) run(length time.Duration) {
	var load sync.WaitGroup
	defer load.Wait()
	const mostAtOnce = 64
	places := make(chan struct{}, mostAtOnce)
	arrivals, changes, end := time.Tick(time.Second/time.Duration(*soakRate)), time.Tick(time.Second), time.After(length)
	for {
		select {
		case <-end:
			k.reload(true)
			return
		case <-changes:
			k.reload(k.version%5 != 2)
		case <-arrivals:
			places <- struct{}{}
			k.sent++
			number := k.sent
			load.Go(func() {
				k.clients.send(number)
				<-places
			})
		}
	}
}

func (k *soak) reload(sound bool) {
	k.version++
	text := "no_such_key: 1"
	if sound {
		text = encode(soakConfig(k.t, k.clients.world, k.version))
	}
	must(k.t, writeConfig(k.dir, text))
	if k.version%2 == 0 {
		k.signal(syscall.SIGHUP)
	}
}

type footprint struct{ goroutines, descriptors, children, heap, resident int }

func (f footprint) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %d children, %.1f MiB of live heap, %d MiB resident",
		f.goroutines, f.descriptors, f.children, float64(f.heap)/mebibyte, f.resident/mebibyte)
}

// rest waits until the service has nothing to do, and measures it.
func (k *soak) rest() footprint {
	k.awaitMetric(0, "toolchat_runs_active")
	k.awaitMetric(2, "toolchat_tool_source_up")
	k.pool.CloseIdleConnections()
	// Pools are emptied, so that the connections left are leaks. The service
	// finds that one to the model is closed when it next takes it.
	k.clients.keepAlive(false)
	defer k.clients.keepAlive(true)
	for open, before := k.metrics().sum("process_open_fds"), math.MaxInt; open < before; open, before = k.metrics().sum("process_open_fds"), open {
		for range 10 {
			k.chat(newScript("idle").request())
		}
	}
	heap := k.liveHeap()
	children := running.Output(k.t, "pgrep", "-P", strconv.Itoa(k.process.Pid))
	m := k.metrics()
	return footprint{
		goroutines: m.sum("go_goroutines"), descriptors: m.sum("process_open_fds"), children: len(strings.Fields(children)),
		heap: heap, resident: m.sum("process_resident_memory_bytes"),
	}
}

// checkCounter holds the metric against the executions in the replies. Where no
// client saw them, it must lie between the calls that arrived and those that were made.
func (k *soak) checkCounter() {
	const counter = "toolchat_tool_executions_total"
	m := k.metrics()
	byStatus, byTool := k.clients.statuses()
	seen := map[string]int{}
	for key, reported := range byTool.all() {
		tool, status, _ := strings.Cut(key, " ")
		if counted := m.sum(counter, "tool", tool, "status", status); counted != reported {
			k.t.Errorf("%s: clients saw %d executions, and the counter has %d", key, reported, counted)
		}
		seen[tool] += reported
	}
	total := 0
	for tool, asked := range k.clients.asked.all() {
		arrived, counted := k.clients.arrivals.of(tool), m.sum(counter, "tool", tool)
		if counted < arrived || counted > asked {
			k.t.Errorf("%s: %d calls were made and %d arrived, but the counter has %d", tool, asked, arrived, counted)
		}
		// A read that began early is in no reply if a busy machine makes the rest of its stream time out.
		if unseen := counted - seen[tool]; seen[tool] > 0 && unseen != 0 && (isWrite(tool) || unseen != m.sum(counter, "tool", tool, "status", "cancelled")) {
			k.t.Errorf("%s: the counter has %d executions that no client saw", tool, unseen)
		}
		total += counted
	}
	if counted, timed := m.sum(counter), m.sum("toolchat_tool_duration_seconds_count"); counted != total || timed != total {
		k.t.Errorf("%d executions were counted and %d were timed, want %d", counted, timed, total)
	}
	k.t.Logf("%d executions were counted, of which clients saw %d: %v", total, len(k.clients.executions), byStatus)
}

// checkVariety makes sure that the soak was as rough as it claims.
func (k *soak) checkVariety() {
	m := k.metrics()
	reloads, refused := m.sum("toolchat_config_reloads_total", "result", "ok"), m.sum("toolchat_config_reloads_total", "result", "error")
	calls := m.sum("toolchat_model_calls_total")
	failed := calls - m.sum("toolchat_model_calls_total", "status", "ok")
	k.t.Logf("%d clients %v; %d of %d model calls failed; %d reloads, %d refused", k.sent, &k.clients.kinds, failed, calls, reloads, refused)
	happened := map[string]int{"reload": reloads, "failed model call": failed, "client that left": k.clients.kinds.of("left")}
	byStatus, byTool := k.clients.statuses()
	for _, status := range []string{"error", "timeout", "outcome_unknown", "denied"} {
		happened[status] = byStatus.of(status)
	}
	for _, tool := range soakTools {
		happened[tool+" ok"] = byTool.of(tool + " ok")
	}
	for what, times := range happened {
		if times == 0 {
			k.t.Errorf("there was no %s", what)
		}
	}
}
