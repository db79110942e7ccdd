package runs_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
)

// story is what a client makes of events, however their text is cut.
func story(events []apptest.Event) string {
	var told strings.Builder
	last := ""
	for _, event := range events {
		data := gjson.Parse(event.Data)
		kind := fmt.Sprintf("\n%s %d %s%s: ", event.Name, data.Get("step").Int(), data.Get("tool_call_id").Str, data.Get("message.tool_call_id").Str)
		if kind != last || !data.Get("text").Exists() {
			told.WriteString(kind)
		}
		told.WriteString(data.Get("text").Str)
		last = kind
	}
	return told.String()
}

func TestAStreamResumesAfterAnyEventOnAnyReplica(t *testing.T) {
	w := newWorld(t)
	live := w.start().Chat(ask("call look:é pay:b", object{"store": true, "stream": true})).Want(http.StatusOK)
	other, path := w.start(), pathOf(live.Done())+"/events"
	whole := story(live.Events())
	if !strings.Contains(whole, "reasoning 1 : Tools will help.\ntext 1 : Let me see about that.\ntool_call 1") {
		t.Fatalf("the live stream told: %s", whole)
	}

	for _, events := range [][]apptest.Event{live.Events(), other.Get(path).Events()} {
		for i, event := range events[:len(events)-1] {
			rest := other.With("Last-Event-ID", event.ID).Get(path).Want(http.StatusOK).Events()
			if got := story(append(events[:i+1:i+1], rest...)); got != whole {
				t.Errorf("resumed after %q, the stream told: %s\nwant: %s", event.ID, got, whole)
			}
		}
	}
}

func TestACorrectedAnswerIsStoredAndStreamedInOrder(t *testing.T) {
	w := newWorld(t)
	w.model = providertest.New(t, providertest.Text("It is seven."), providertest.Text(`{"n": 7}`))
	service := w.start()
	format := object{"type": "json_schema", "json_schema": object{"name": "n", "schema": object{"type": "object"}}}
	live := service.Chat(ask("hello", object{"store": true, "stream": true, "response_format": format})).Want(http.StatusOK)
	replay := service.Get(pathOf(live.Done()) + "/events")
	replay.Done().Has("output_json", `{"n":7}`, "messages.#", "4")
	if got, want := story(replay.Events()), story(live.Events()); got != want {
		t.Errorf("the replay told: %s\nwant: %s", got, want)
	}
}

func TestTextOfAReplyThatWasLostIsSentAnew(t *testing.T) {
	service := newWorld(t).start()
	lost := service.Chat(ask("one two three", object{"store": true, "stream": true})).Events()[1]
	run := service.Chat(ask("four five six", stored))
	events := service.With("Last-Event-ID", lost.ID).Get(pathOf(run) + "/events").Events()
	if text := gjson.Get(events[0].Data, "text").Str; text != "Got four five six" {
		t.Errorf("the text begins again as %q", text)
	}
}

func TestAFollowerSeesEventsAsTheyHappen(t *testing.T) {
	w := newWorld(t)
	driver, look, answer := w.start(), w.gate("look:a"), w.gate("model:a")
	path := pathOf(driver.Chat(ask("call look:a", background)).Want(http.StatusAccepted)) + "/events"
	followers := []*liveStream{openStream(t, driver.Client, http.MethodGet, path, nil), openStream(t, w.start().Client, http.MethodGet, path, nil)}
	for _, step := range []struct {
		event string
		then  func()
	}{{"tool_call", look.open}, {"tool_result", answer.open}, {"done", func() {}}} {
		for _, follower := range followers {
			follower.until(step.event)
		}
		step.then()
	}
}

func TestAFollowerDoesNotHoldUpDraining(t *testing.T) {
	w := newWorld(t)
	w.gate("look:a")
	run := w.start().Chat(ask("call look:a", background)).Want(http.StatusAccepted)
	other := w.start()
	follower := openStream(t, other.Client, http.MethodGet, pathOf(run)+"/events", nil)
	follower.until("tool_call")
	other.Stop()
	if rest, err := io.ReadAll(follower.events); err != nil || len(rest) > 0 {
		t.Errorf("the stream went on with %q, %v; want it to end without done", rest, err)
	}
}
