//go:build external

package faults

import (
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"toolchat/internal/testkit/postgres"
	"toolchat/internal/testkit/running"
)

func TestWhileTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	database := postgres.Start(t)
	expectOutage(newFleet(t, 1, shortLease, "TOOLCHAT_DATABASE_URL="+database.URL), database.Stop, database.Resume)
}

func TestWhileTheDatabaseIsSilent(t *testing.T) {
	t.Parallel()
	network := newRelay(t, postgres.Start(t).URL)
	f := newFleet(t, 1, shortLease, "TOOLCHAT_DATABASE_URL="+network.url)
	expectOutage(f, func() {
		network.silence.Lock()
		// The first request gets a connection that was open, so no timeout for connecting can save it.
		if got := f.pick().get("/v1/runs"); got.status != http.StatusServiceUnavailable {
			t.Errorf("a read: want a 503, got %v", got)
		}
	}, network.silence.Unlock)
}

// With a file size limit of 0, each write to a file fails, as on a full disk.
func TestWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, shortLease)
	limit := func(bytes string) func() {
		return func() {
			running.Output(t, "prlimit", "--pid", strconv.Itoa(f.replicas[0].process.Pid), "--fsize="+bytes+":")
		}
	}
	expectOutage(f, limit("0"), limit("unlimited"))
}

func expectOutage(f *fleet, begin, end func()) {
	t, s := f.t, f.replicas[0]
	clients := newCustomers(f)
	paused := s.chat(newScript("paused", "refund").request()).run()
	underWay, interrupted := newScript("underway", "write"), make(chan reply, 1)
	snare := f.setSnare(beforeWrite, 0)
	go func() { interrupted <- s.keyed(underWay.ID).chat(underWay.request()) }()
	snare.await()

	begin()
	began := time.Now()
	snare.free()
	refused := newScript("refused", "write")
	var requests sync.WaitGroup
	for what, send := range map[string]func() reply{
		"a run under way": func() reply { return <-interrupted },
		"store":           func() reply { return s.chat(refused.request("store", true)) },
		"a stored stream": func() reply { return s.chat(refused.request("store", true, "stream", true)) },
		"background":      func() reply { return s.chat(refused.request("background", true)) },
		"a conversation":  func() reply { return s.chat(refused.request("conversation", "c")) },
		"a key":           func() reply { return s.keyed(refused.ID).chat(refused.request()) },
		"a keyed invoke":  func() reply { return s.keyed("k").post("/v1/tools/write/invoke", object{"args": refused.Steps[0][0]}) },
		"a pause":         func() reply { return s.chat(newScript("unpaused", "refund").request()) },
		"an approval":     func() reply { return s.post("/v1/runs/"+paused.Get("id").Str+"/approvals", decisions(paused)) },
	} {
		requests.Go(func() {
			got := send()
			if got.status != http.StatusServiceUnavailable || got.get("code").Str != "storage_unavailable" || !got.get("retryable").Bool() {
				t.Errorf("%s: want a 503 that may be retried, got %v", what, got)
			}
			if got.get("run").Exists() {
				newAudit(f.world).noteRun(got.run())
			}
		})
	}
	requests.Wait()
	t.Logf("the last refusal came after %.0f s", time.Since(began).Seconds())
	if writes := f.writes.all(); len(writes) > 0 {
		t.Errorf("writes started without a journal: %v", writes)
	}
	for _, plain := range []*script{newScript("plain", "read", "write"), newScript("streamed", "read", "write")} {
		if got := s.chat(plain.request("stream", plain.ID == "streamed")); !got.answers(plain) {
			t.Errorf("a plain request: %v", got)
		}
	}
	for _, probe := range []string{"/healthz", "/readyz"} {
		if got := s.get(probe); got.status != http.StatusOK {
			t.Errorf("%s would keep plain requests away: %v", probe, got)
		}
	}

	end()
	clients.insist(underWay)
	clients.insist(refused)
	clients.await(paused.Get("id").Str)
	clients.checkLedger()
	if got, want := f.writes.String(), "[paused_0_0:1 plain_1_0:1 refused_0_0:1 streamed_1_0:1 underway_0_0:1]"; got != want {
		t.Errorf("after the outage the writes are %s, want %s", got, want)
	}
}
