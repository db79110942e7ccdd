package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"toolchat/internal/registry"
)

func within(timeout time.Duration, match string) registry.Rule {
	return registry.Rule{Match: match, Timeout: &timeout}
}

func TestOlderServersAreReachedHoweverTheyTakeDiscover(t *testing.T) {
	for _, quirk := range []string{"plain", "ignores discover", "exits on discover"} {
		t.Run(quirk, func(t *testing.T) {
			r := newRig(t)
			if quirk == "ignores discover" {
				r.pool.timing.discover = 50 * time.Millisecond
			}
			r.start(self(quirk)).snapshot().want("s_pid", `{}`, registry.OK, "")
			if r.revision() != previousRevision {
				t.Errorf("agreed on %s", r.revision())
			}
		})
	}
}

func TestSlowStartersAreReached(t *testing.T) {
	for quirk, tool := range map[string]string{"sdk": "s_echo", "exits on discover": "s_pid"} {
		r := newRig(t)
		r.pool.timing.discover = 500 * time.Microsecond
		r.start(self(quirk)).snapshot().want(tool, `{}`, registry.OK, "")
	}
}

func TestNoiseIsSkippedAndStaysOutOfTheLog(t *testing.T) {
	r := start(t, self("noisy"))
	for range 3 {
		r.snapshot().want("s_size", `{"bytes":1}`, registry.OK, "xend")
	}
	r.pool.Close()
	if logged := r.logged(); r.journal("start") != 1 || strings.Contains(logged, "stderr-text") || strings.Contains(logged, "received") {
		t.Errorf("%d starts, and the log has:\n%s", r.journal("start"), logged)
	}
}

func TestLongLines(t *testing.T) {
	run := start(t, self("plain")).snapshot()
	run.want("s_size", fmt.Sprintf(`{"bytes":%d}`, 17<<20), registry.OK, "xend")
	run.want("s_size", fmt.Sprintf(`{"bytes":%d}`, maxMessageBytes), registry.OutcomeUnknown, "more than 64 MiB")
	run.want("s_size", `{"bytes":1}`, registry.OK, "xend")
}

func TestCallInFlightAtDeathIsNotResentAndOldToolsReachTheNewProcess(t *testing.T) {
	r := start(t, self("plain"))
	run := r.snapshot()
	before := run.want("s_pid", `{}`, registry.OK, "")
	run.want("s_die", `{}`, registry.OutcomeUnknown, "exit status 3")
	if after := run.want("s_pid", `{}`, registry.OK, ""); after == before || r.journal("die") != 1 {
		t.Errorf("process %s, then %s; the call arrived %d times", before, after, r.journal("die"))
	}
}

func TestServerThatCannotRestartIsDownUntilItCan(t *testing.T) {
	config := self("plain")
	config["env"].(object)["API_TOKEN"] = "hunter2-hunter2"
	r := start(t, config)
	run, broken := r.snapshot(), filepath.Join(r.dir, "broken")
	must(t, os.WriteFile(broken, nil, 0o600))
	run.want("s_die", `{}`, registry.OutcomeUnknown, "")
	run.want("s_pid", `{}`, registry.Failed, "its server is down: the server exited (exit status 7)")
	if status := r.status(); status.State != registry.SourceDown || len(r.names()) == 0 {
		t.Errorf("%+v with tools %v", status, r.names())
	}
	if logged := r.logged(); !strings.Contains(logged, "cannot log in with [redacted]") || strings.Contains(logged, "hunter2") {
		t.Errorf("the log has:\n%s", logged)
	}

	must(t, os.Remove(broken))
	r.until("it is back without a call", func() bool { return r.status().State == registry.SourceReady })
	run.want("s_pid", `{}`, registry.OK, "")
}

func TestBackoffHoldsBackRestartsButNotForACall(t *testing.T) {
	r := newRig(t)
	r.pool.timing.firstRetry, r.pool.timing.lastRetry = time.Hour, time.Hour
	run := r.start(self("plain")).snapshot()
	run.want("s_die", `{}`, registry.OutcomeUnknown, "")
	r.until("it is down", func() bool { return r.status().State == registry.SourceDown })
	if starts := r.journal("start"); starts != 1 {
		t.Errorf("%d starts", starts)
	}
	run.want("s_pid", `{}`, registry.OK, "")
}

func TestFrozenServerIsReplaced(t *testing.T) {
	r := newRig(t)
	r.pool.timing.stall = 50 * time.Millisecond
	run := r.start(self("plain")).snapshot(within(200*time.Millisecond, "s_freeze"))
	before := run.want("s_pid", `{}`, registry.OK, "")
	run.want("s_freeze", `{}`, registry.OutcomeUnknown, "timed out")
	r.until("it is down", func() bool { return r.status().State == registry.SourceDown || r.journal("start") > 1 })
	if after := run.want("s_pid", `{}`, registry.OK, ""); after == before {
		t.Error("the same process answered")
	}
}

func TestBusyServerIsNotTakenForFrozen(t *testing.T) {
	r := newRig(t)
	r.pool.timing.stall = 10 * time.Millisecond
	run, ended := r.start(self("plain")).snapshot(), make(chan string)
	go func() { ended <- run.want("s_busy", `{}`, registry.OK, "done") }()
	r.poll("the call has arrived", func() bool { return r.journal("busy") == 1 })
	r.set.servers[0].view().session.stale.raise()
	r.poll("a listing has timed out", func() bool { return strings.Contains(r.logged(), "did not answer") })
	if status := r.status(); status.State != registry.SourceReady {
		t.Errorf("%+v", status)
	}
	must(t, os.WriteFile(filepath.Join(r.dir, "released"), nil, 0o600))
	<-ended
}

func TestSlowCallIsCancelledAndItsServerKept(t *testing.T) {
	r := start(t, self("plain"))
	run := r.snapshot(within(100*time.Millisecond, "s_slow"))
	before := run.want("s_pid", `{}`, registry.OK, "")
	run.want("s_slow", `{}`, registry.OutcomeUnknown, "timed out")
	r.poll("it is told, and tested", func() bool { return r.journal("notifications/cancelled") == 1 && r.journal(methodList) == 2 })
	run.want("s_reject", `{}`, registry.Failed, "no such row (JSON-RPC error -32602)")
	run.want("s_pid", `{}`, registry.OK, before)
}

func TestDeadAndMuteServersDelayNoOther(t *testing.T) {
	r := newRig(t)
	r.set = r.pool.Open(parse(t, object{
		"a-mute": self("mute"), "b-missing": object{"command": "no-such-program --key=hunter2"}, "c": self("plain"),
		"d-off": object{"command": "anything", "disabled": true},
	}), r.dir)
	r.until("two have settled", func() bool {
		_, statuses := r.set.Tools()
		return statuses[1].State == registry.SourceDown && statuses[2].State == registry.SourceReady
	})
	r.snapshot().want("c_pid", `{}`, registry.OK, "")
	_, statuses := r.set.Tools()
	if len(statuses) != 3 || statuses[0].State != registry.SourceStarting || !strings.Contains(statuses[1].Error, "not found") || strings.Contains(statuses[1].Error, "hunter2") {
		t.Errorf("%+v", statuses)
	}
	if got := fmt.Sprint(r.set.Prefixes()); got != "[d-off_ a-mute_ b-missing_ c_]" {
		t.Errorf("prefixes %s", got)
	}
}

func TestMuteServerIsGivenUp(t *testing.T) {
	r := newRig(t)
	r.pool.timing.start = 100 * time.Millisecond
	if status := r.open(object{"s": self("mute")}).status(); status.Error != "the server did not answer within 100ms" {
		t.Errorf("%+v", status)
	}
}

func TestChildGetsItsOwnEnvironmentAndFolder(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sk-of-the-service")
	r := newRig(t)
	binary, _ := os.Executable()
	must(t, os.MkdirAll(filepath.Join(r.dir, "work", "bin"), 0o700))
	must(t, os.Symlink(binary, filepath.Join(r.dir, "work", "bin", "served")))
	must(t, os.WriteFile(filepath.Join(r.dir, ".env"), []byte("\uFEFFFROM_FILE=\"a b\"\r\n# note\r\nexport BOTH=file\r\n"), 0o600))
	run := r.start(object{"command": "served", "cwd": "work", "envFile": ".env", "env": object{"QUIRK": "plain", "BOTH": "env", "PATH": "bin"}}).snapshot()

	run.want("s_cwd", `{}`, registry.OK, filepath.Join(filepath.Base(r.dir), "work"))
	environment := run.want("s_env", `{}`, registry.OK, "BOTH=env\nFROM_FILE=a b\n")
	if strings.Contains(environment, "sk-of-the-service") {
		t.Error("the child sees the service's key")
	}
}

func TestCommandMayHoldSpacesOrArguments(t *testing.T) {
	for _, command := range []string{"./my server", `"./my server" --flag`, `sh -c 'exec "./my server"'`} {
		r, config := newRig(t), self("plain")
		must(t, os.Symlink(config["command"].(string), filepath.Join(r.dir, "my server")))
		config["command"] = command
		r.start(config).snapshot().want("s_pid", `{}`, registry.OK, "")
	}
}

func TestReloadSharesWhatIsUnchanged(t *testing.T) {
	r := newRig(t)
	changed, rotated := self("plain"), self("plain")
	rotated["envFile"] = ".env"
	servers := object{"same": self("plain"), "changed": changed, "rotated": rotated}
	must(t, os.WriteFile(filepath.Join(r.dir, ".env"), []byte("KEY=1"), 0o600))
	old, oldSet := r.open(servers).snapshot(), r.set

	changed["args"] = []string{"-v"}
	must(t, os.WriteFile(filepath.Join(r.dir, ".env"), []byte("KEY=2"), 0o600))
	fresh := r.open(servers).snapshot()
	for name, shared := range map[string]bool{"same_pid": true, "changed_pid": false, "rotated_pid": false} {
		if same := old.want(name, `{}`, registry.OK, "") == fresh.want(name, `{}`, registry.OK, ""); same != shared {
			t.Errorf("%s: same process is %t", name, same)
		}
	}

	oldSet.Close()
	oldSet.Close()
	fresh.want("same_pid", `{}`, registry.OK, "")
	old.want("changed_pid", `{}`, registry.Failed, "shut down")
	if starts := r.journal("start"); starts != 5 {
		t.Errorf("%d starts", starts)
	}
}

func TestCloseEndsCallsInFlight(t *testing.T) {
	r := start(t, self("plain"))
	run, ended := r.snapshot(), make(chan string)
	go func() { ended <- run.want("s_slow", `{}`, registry.OutcomeUnknown, "") }()
	r.poll("the call has arrived", func() bool { return r.journal("slow") == 1 })
	r.pool.Close()
	<-ended
}

func FuzzMessageIn(f *testing.F) {
	f.Add(`working...{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`)
	f.Add(`{"jsonrpc":"2.0","method":"ping","id":"a"}`)
	f.Fuzz(func(t *testing.T, line string) {
		message := messageIn([]byte(line))
		if message == nil {
			return
		}
		encoded, err := jsonrpc.EncodeMessage(message)
		if err != nil || messageIn(encoded) == nil {
			t.Errorf("%s is no message: %v", encoded, err)
		}
		if _, isRequest := messageIn(append([]byte("received "), encoded...)).(*jsonrpc.Request); isRequest {
			t.Errorf("a log line with %s would be answered", encoded)
		}
	})
}
