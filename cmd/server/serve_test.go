package main

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/provider/providertest"
)

// slowCalculator is a model that asks for a calculation once it is released,
// and then answers with the result.
func slowCalculator(t *testing.T) (url string, asked, release chan struct{}) {
	asked, release = make(chan struct{}, 1), make(chan struct{})
	return providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		if request.Last().Role == "tool" {
			return providertest.Text(request.Last().Content)
		}
		asked <- struct{}{}
		select {
		case <-release:
		case <-request.Context().Done():
		}
		return providertest.Calls(providertest.Call{ID: "call_1", Name: "calculate", Arguments: `{"expression": "123 * 456"}`})
	}).URL, asked, release
}

func (p *process) askLater(question string) <-chan string {
	run := make(chan string, 1)
	go func() { run <- p.ask(question) }()
	return run
}

func TestSIGTERMLetsARunFinish(t *testing.T) {
	t.Parallel()
	model, asked, release := slowCalculator(t)
	service := startService(t, "", model)
	run := service.askLater("What is 123 * 456?")
	<-asked
	service.signal(syscall.SIGTERM)
	service.await(draining)
	close(release)

	expectAnswer(t, <-run, "56088")
	service.expectExit(0)
}

func TestASecondSignalDoesNotWait(t *testing.T) {
	t.Parallel()
	model, asked, _ := slowCalculator(t)
	service := startService(t, "", model)
	service.askLater("What is 123 * 456?")
	<-asked
	service.signal(os.Interrupt)
	service.await(draining)
	service.signal(os.Interrupt)
	service.expectExit(1, "second signal")
}

func TestAChangedFileAppliesToNewRunsOnly(t *testing.T) {
	t.Parallel()
	model, asked, release := slowCalculator(t)
	service := startService(t, "tools: {builtin: [calculate]}", model)
	run := service.askLater("What is 123 * 456?")
	<-asked
	write(t, filepath.Join(service.cmd.Dir, "toolchat.yaml"), "tools: {builtin: [get_weather]}")
	service.await(reloaded)
	close(release)

	expectAnswer(t, <-run, "56088")
	service.expectTools(`["get_weather"]`)
}

func TestABadFileKeepsTheOldConfig(t *testing.T) {
	t.Parallel()
	service := startService(t, "tools: {builtin: [calculate]}", providertest.New(t).URL)
	file := filepath.Join(service.cmd.Dir, "toolchat.yaml")

	write(t, file, "tools:\n  bultin: []")
	service.await(`toolchat.yaml:2: .*write builtin`)
	service.expectTools(`["calculate"]`)
	expectIn(t, service.get("/metrics"), "toolchat_config_last_reload_successful 0")

	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	service.signal(syscall.SIGHUP)
	service.await(`toolchat.yaml does not exist`)
	service.expectTools(`["calculate"]`)

	write(t, file, "tools: {builtin: []}")
	service.await(reloaded)
	service.expectTools(`[]`)
	expectIn(t, service.get("/metrics"), "toolchat_config_last_reload_successful 1")
}

func TestAFileThatAppearsLaterIsApplied(t *testing.T) {
	t.Parallel()
	service := startService(t, "", providertest.New(t).URL)
	write(t, filepath.Join(service.cmd.Dir, "toolchat.yaml"), "tools: {builtin: [calculate]}")
	service.await(reloaded)
	service.expectTools(`["calculate"]`)
}

func TestReloadsDropNoRequest(t *testing.T) {
	t.Parallel()
	service := startService(t, "system: Be brief.", relay(t, "calculate", `{"expression": "123 * 456"}`))
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for range 25 {
				_ = service.cmd.Process.Signal(syscall.SIGHUP) // If the service is gone, the answer shows it.
				expectAnswer(t, service.ask("What is 123 * 456?"), "56088")
			}
		})
	}
	clients.Wait()
	service.await(reloaded)
}

// What the service logs.
const (
	draining = `"msg":"draining`
	reloaded = `"msg":"config reloaded"`
)

func (p *process) expectTools(names string) {
	p.t.Helper()
	if tools := p.get("/v1/tools"); gjson.Get(tools, "tools.#.name").Raw != names {
		p.t.Errorf("want the tools %s, got %s", names, tools)
	}
}
