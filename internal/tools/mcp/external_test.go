//go:build external

package mcp

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"toolchat/internal/chat"
	"toolchat/internal/child"
	"toolchat/internal/registry"
	"toolchat/internal/testkit/packages"
)

func npmProgram(t *testing.T, name string) string {
	return filepath.Join(packages.NPM(t, "testdata"), "node_modules", ".bin", name)
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// host runs an HTTP server, and returns once it listens.
func host(t *testing.T, port string, command ...string) *child.Process {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = []string{"PORT=" + port}
	process, err := child.Start(cmd)
	must(t, err)
	t.Cleanup(func() { process.Stop(0) })
	for {
		if connection, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
			connection.Close()
			return process
		}
		select {
		case <-process.Done():
			t.Fatalf("%v: %v", command, process.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// everything is server-everything's command. It has no setting for its address,
// so a preloaded script keeps it on loopback.
func everything(t *testing.T, transport string) []string {
	return []string{"node", "--require", "./testdata/loopback.cjs", npmProgram(t, "mcp-server-everything"), transport}
}

func tryEverything(r *rig) {
	run := r.snapshot(within(300*time.Millisecond, "s_trigger-*"))
	run.want("s_echo", `{"message":"héllo"}`, registry.OK, "Echo: héllo")
	run.want("s_get-sum", `{"a":2,"b":3}`, registry.OK, "5")
	run.want("s_get-sum", `{"a":2}`, registry.InvalidArguments, "b")
	run.want("s_get-tiny-image", `{}`, registry.OK, "[image: image/png, ")
	run.want("s_get-resource-links", `{"count":1}`, registry.OK, "[resource link: demo://")
	run.want("s_get-resource-reference", `{"resourceType":"Blob","resourceId":1}`, registry.OK, "bytes, not shown]")
	run.want("s_get-resource-reference", `{"resourceId":-1}`, registry.Failed, "Invalid resourceId")
	if text := run.want("s_get-structured-content", `{"location":"Chicago"}`, registry.OK, ""); strings.Count(text, "temperature") != 1 {
		r.Errorf("structured content: %s", text)
	}
	run.want("s_trigger-long-running-operation", `{"duration":2,"steps":2}`, registry.TimedOut, "timed out")
	run.want("s_echo", `{"message":"still here"}`, registry.OK, "still here")
	for _, skipped := range r.status().Skipped {
		if !strings.Contains(skipped.Reason, "task") {
			r.Errorf("skipped %+v", skipped)
		}
	}
}

func TestEverythingOnStdioThroughNpx(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sk-of-the-service")
	r := start(t, object{
		"command": "npx", "args": []string{"--offline", "--no", "mcp-server-everything"},
		"cwd": packages.NPM(t, "testdata"), "env": object{"GIVEN": "by the config", "npm_config_update_notifier": "false"},
	})
	tryEverything(r)
	if strings.Contains(r.snapshot().want("s_get-env", `{}`, registry.OK, "by the config"), "sk-of-the-service") {
		t.Error("the child sees the service's key")
	}
}

func TestEverythingOnHTTPAcrossARestart(t *testing.T) {
	for transport, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			port := freePort(t)
			process := host(t, port, everything(t, transport)...)
			r := start(t, object{"url": "http://127.0.0.1:" + port + path})
			tryEverything(r)

			run := r.snapshot()
			process.Stop(0)
			host(t, port, everything(t, transport)...)
			run.want("s_echo", `{"message":"again"}`, registry.OK, "again")
		})
	}
}

func TestFilesystem(t *testing.T) {
	r := newRig(t)
	run := r.start(object{"command": npmProgram(t, "mcp-server-filesystem"), "args": []string{"."}}).snapshot()
	path := func(name string) string { return `{"path":` + chat.Quote(filepath.Join(r.dir, name)) }

	run.want("s_write_file", path("a.txt")+`,"content":"line 1\nline 2"}`, registry.OK, "")
	if text := run.want("s_read_text_file", path("a.txt")+`}`, registry.OK, ""); text != "line 1\nline 2" {
		t.Errorf("read %q", text)
	}
	run.want("s_read_text_file", path("missing.txt")+`}`, registry.Failed, "ENOENT")
	must(t, os.WriteFile(filepath.Join(r.dir, "a.png"), make([]byte, 3<<20), 0o600))
	if text := run.want("s_read_media_file", path("a.png")+`}`, registry.OK, "[image: image/png, 3145728 bytes"); len(text) > 300 {
		t.Errorf("%d bytes reach the model", len(text))
	}
	if run.binding.Lookup("s_read_text_file").Policy.NeedsApproval || !run.binding.Lookup("s_write_file").Policy.NeedsApproval || len(r.status().Skipped) > 0 {
		t.Errorf("wrong approvals, or skipped tools: %+v", r.status())
	}
}

func TestPythonSDK(t *testing.T) {
	python := filepath.Join(packages.Python(t, "testdata/requirements.txt"), "bin", "python")
	source, err := filepath.Abs("testdata/orders.py")
	must(t, err)
	try := func(r *rig) snapshot {
		run := r.snapshot()
		if text := run.want("s_following", `{"order":1152921504606846977}`, registry.OK, ""); strings.Count(text, "1152921504606846978") != 1 {
			r.Errorf("got %s", text)
		}
		if got := fmt.Sprint(run.want("s_colours", `{}`, registry.OK, ""), " ", r.revision()); got != "red\ngreen "+currentRevision {
			r.Errorf("got %q", got)
		}
		run.want("s_refund", `{"order":7}`, registry.Failed, "order 7 was already refunded")
		run.want("s_crash", `{}`, registry.OutcomeUnknown, "")
		return run
	}

	t.Run("stdio", func(t *testing.T) {
		try(start(t, object{"command": python, "args": []string{source}})).want("s_colours", `{}`, registry.OK, "red")
	})
	t.Run("stdio, slow to start", func(t *testing.T) {
		r := newRig(t)
		r.pool.timing.discover = time.Millisecond
		r.start(object{"command": python, "args": []string{source}}).snapshot().want("s_colours", `{}`, registry.OK, "red")
	})
	t.Run("http", func(t *testing.T) {
		port := freePort(t)
		process := host(t, port, python, source, port)
		run := try(start(t, object{"url": "http://127.0.0.1:" + port + "/mcp"}))
		<-process.Done()
		host(t, port, python, source, port)
		run.want("s_colours", `{}`, registry.OK, "red")
	})
}
