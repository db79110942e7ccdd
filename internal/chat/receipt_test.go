package chat_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"toolchat/internal/chat"
)

func TestReceiveRepairsOnlyWhatHasOneMeaning(t *testing.T) {
	for _, c := range []struct {
		written, want, fault string
		cutOff               bool
	}{
		{written: `{"s":"a {} b"}`, want: `{"s":"a {} b"}`},
		{written: `{"x":1}`, want: `{"x":1}`, cutOff: true},
		{written: ``, want: `{}`},
		{written: ` null `, want: `{}`},
		{written: `"{\"x\":1}"`, want: `{"x":1}`},
		{written: `{}{"x":1}`, want: `{"x":1}`},
		{written: `{"x":1} {"x":1}`, want: `{"x":1}`},
		{written: `{"x":1}{"x":2}`, fault: "separate call"},
		{written: `{"x":1}{}`, fault: "separate call"},
		{written: `{"x":1}{"x":`, fault: "cut off"},
		{written: `{"text":"Dear cust`, fault: "cut off"},
		{written: ``, cutOff: true, fault: "cut off"},
		{written: `{x:1}`, fault: "invalid JSON"},
		{written: `{"x":1,"x":2}`, fault: "twice"},
		{written: `[1]`, fault: "not a JSON object"},
		{written: `"{\"x\":"`, fault: "not a JSON object"},
		{written: strings.Repeat(`{"x":`, 200) + "1" + strings.Repeat("}", 200), fault: "deeply"},
	} {
		call := chat.ToolCall{Name: "f", Arguments: c.written}
		receipt := call.Receive(c.cutOff)
		if c.fault != "" {
			c.want = "{}"
		}
		if call.Arguments != c.want || !strings.Contains(receipt.BadArguments, c.fault) || (receipt.BadArguments == "") != (c.fault == "") {
			t.Errorf("%.40s: got %s with %+v", c.written, call.Arguments, receipt)
		}
		if listed := len(receipt.Repairs) > 0; listed != (c.written != c.want) {
			t.Errorf("%.40s: repairs %q", c.written, receipt.Repairs)
		}
	}
}

func TestReceiveNeverGuessesAName(t *testing.T) {
	for written, want := range map[string]struct {
		name string
		runs bool
	}{
		"calc<|channel|>commentary": {"calc", true},
		"docs.search":               {"docs_search", false},
		"9lives":                    {"_9lives", false},
		"":                          {"_", false},
	} {
		call := chat.ToolCall{Name: written, Arguments: "{}"}
		if receipt := call.Receive(false); call.Name != want.name || (receipt.BadName == "") != want.runs {
			t.Errorf("%q: got %q with %+v", written, call.Name, receipt)
		}
	}
}

func TestReceiveRenamesOnlyTheLaterDuplicateAndKeepsItsShape(t *testing.T) {
	history := []chat.Message{chat.Draft{ToolCalls: []chat.ToolCall{{ID: "functions.calc:0"}, {ID: "AbCdEfGhI"}}}.Encode()}
	calls := []chat.ToolCall{{ID: "functions.calc:0"}, {ID: "functions.calc:0"}, {ID: "AbCdEfGhI"}, {ID: "new"}, {}}
	chat.Receive(calls, chat.IDsOf(history), false)
	for i, want := range []string{"functions.calc:1", "functions.calc:2", "AbCdEfGh1", "new"} {
		if calls[i].ID != want {
			t.Errorf("id %d is %q, want %q", i, calls[i].ID, want)
		}
	}
	if len(calls[4].ID) != 9 {
		t.Errorf("minted %q", calls[4].ID)
	}
}

func TestReceivedCallsAreLegal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		calls := rapid.SliceOf(rapid.Custom(func(t *rapid.T) chat.ToolCall {
			return chat.ToolCall{ID: rapid.StringMatching(`[a1 ]{0,2}`).Draw(t, "id"), Name: rapid.String().Draw(t, "name")}
		})).Draw(t, "calls")
		chat.Receive(calls, chat.IDs{}, false)
		seen := map[string]bool{"": true}
		for _, call := range calls {
			if seen[call.ID] || !chat.IsLegalName(call.Name) {
				t.Fatalf("%+v in %+v", call, calls)
			}
			seen[call.ID] = true
		}
	})
}

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{`{"a":1}`, `{}{}{"a":[`, `"{}"`, "null", "{\"a\":\"\xff\"}", `{"a":"\ud83d"}`} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, written string, cutOff bool) {
		call := chat.ToolCall{Name: "f", Arguments: written}
		receipt := call.Receive(cutOff)
		if value := jsontext.Value(call.Arguments); value.Kind() != '{' || !value.IsValid() {
			t.Fatalf("%q became %q", written, call.Arguments)
		}
		if receipt.BadArguments != "" && call.Arguments != "{}" {
			t.Fatalf("%q kept bad arguments", written)
		}
		if again := call.Receive(cutOff); len(again.Repairs) > 0 {
			t.Fatalf("%q needed a second repair: %q", written, again.Repairs)
		}
	})
}
