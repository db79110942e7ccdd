package api_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
)

var streamed = object{"stream": true}

func delta(w http.ResponseWriter, members string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{%s}}]}\n\n", members)
	_ = http.NewResponseController(w).Flush()
}

func TestStreamHasEachEventAndEndsWithTheBlockingRun(t *testing.T) {
	first := providertest.Calls(call("a", "calculate", "{\n\"expression\": \"6*7\"}"))
	first.Reasoning, first.Text = "Use the tool.", "One\nmoment."
	service := serve(t, providertest.New(t, first, providertest.Text("It is 42."), first, providertest.Text("It is 42.")), "")

	stream := service.Chat(apptest.Question("Go", streamed)).Want(http.StatusOK)
	var names []string
	texts := map[string]string{}
	for _, event := range stream.Events() {
		names = append(names, event.Name)
		texts[event.Name+gjson.Get(event.Data, "step").Raw] += gjson.Get(event.Data, "text").Str
	}
	if got := strings.Join(slices.Compact(names), " "); got != "reasoning text tool_call tool_result text done" {
		t.Errorf("events: %s", got)
	}
	if texts["reasoning1"] != "Use the tool." || texts["text1"] != "One\nmoment." || texts["text2"] != "It is 42." {
		t.Errorf("texts: %q", texts)
	}
	const timeless = "[status,stop_reason,model,output,messages,executions.#.[name,args,status],pending,warnings,usage]"
	stream.Done().Has("id", stream.Header.Get("X-Run-Id"), timeless, service.Chat(apptest.Question("Go", nil)).Get(timeless).Raw)
}

func TestTokenIsPassedOnWhileTheModelIsSilent(t *testing.T) {
	received := make(chan struct{})
	model := providertest.New(t, providertest.Handle(func(w http.ResponseWriter, _ *http.Request) {
		for _, token := range []string{"One", "Two"} {
			delta(w, `"content":"`+token+`"`)
			<-received
		}
		// The stream breaks off. A retry would repeat what the client has seen.
	}))
	response, err := serve(t, model, "").Send(t.Context(), http.MethodPost, "/v1/chat", apptest.Question("Go", streamed))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	events := bufio.NewReader(response.Body)
	for _, want := range []string{`{"step":1,"text":"One"}`, `{"step":1,"text":"Two"}`} {
		if event, err := apptest.ReadEvent(events); event.Data != want {
			t.Errorf("got %+v, %v", event, err)
		}
		received <- struct{}{}
	}
	done, _ := apptest.ReadEvent(events)
	if _, err := apptest.ReadEvent(events); !errors.Is(err, io.EOF) || done.Name != "done" || gjson.Get(done.Data, "status").Str != "failed" {
		t.Errorf("ended with %+v, %v", done, err)
	}
}

func TestReadStartsWhileTheModelWritesAndAWriteWaits(t *testing.T) {
	readStarted := make(chan struct{})
	read := tool("read", registry.Read, func(context.Context, string) (string, error) { close(readStarted); return "early", nil })
	write, writes := counted("write", registry.Write)
	reply := providertest.Calls(call("a", "write", `{}`), call("a", "read", `{}`), call("c", "write", `{"text":"2"}`))
	reply.AfterCall = func(index int) {
		if index == 1 {
			if <-readStarted; writes.Load() != 0 {
				t.Error("the write started before the reply's end")
			}
		}
	}
	service := serve(t, providertest.New(t, reply, providertest.Text("Done.")), "", read, write)

	service.Chat(apptest.Question("Go", streamed)).Want(http.StatusOK).Done().
		Has("executions.#.status", `["ok","ok","ok"]`, "executions.1.tool_call_id", "a1", "messages.3.content", "early")
	if got := service.Metric("toolchat_tool_executions_total"); got != 3 {
		t.Errorf("counted %v executions", got)
	}
}

func TestEarlyResultIsDiscardedUnlessTheReplyBearsItOut(t *testing.T) {
	for name, c := range map[string]struct {
		rest       func(http.ResponseWriter)
		executions string
	}{
		"reply breaks off": {func(http.ResponseWriter) {}, "[]"},
		"arguments go on": {func(w http.ResponseWriter) {
			delta(w, `"tool_calls":[{"index":0,"function":{"arguments":"{\"text\":\"b\"}"}}]`)
			fmt.Fprint(w, "data: [DONE]\n\n")
		}, `["invalid_arguments"]`},
	} {
		t.Run(name, func(t *testing.T) {
			started := make(chan struct{})
			read := tool("read", registry.Read, func(ctx context.Context, _ string) (string, error) {
				close(started)
				<-ctx.Done()
				return "stale", nil
			})
			model := providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
				if request.Last().Role == "tool" {
					return providertest.Text("Done.")
				}
				return providertest.Handle(func(w http.ResponseWriter, _ *http.Request) {
					delta(w, `"tool_calls":[{"index":0,"id":"a","function":{"name":"read","arguments":"{\"text\":\"a\"}"}}]`)
					<-started
					c.rest(w)
				})
			})
			service := serve(t, model, "providers: {default: {retries: 0}}", read)

			stream := service.Chat(apptest.Question("Go", streamed)).Want(http.StatusOK)
			stream.Done().Has("executions.#.status", c.executions)
			if strings.Contains(stream.Body, "stale") || service.Metric(`toolchat_tool_executions_total{status="cancelled",tool="read"}`) != 1 {
				t.Errorf("the early result was used or not counted: %s", stream.Body)
			}
		})
	}
}
