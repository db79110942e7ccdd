package chat_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"toolchat/internal/chat"
)

func decode(t *testing.T, text string) chat.Message {
	t.Helper()
	var message chat.Message
	if err := json.Unmarshal([]byte(text), &message); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return message
}

func TestMessageKeepsItsBytes(t *testing.T) {
	const text = `{"role":"assistant", "content":"caf\u00e9","tool_calls":[{"id":"a","type":"function",` +
		`"function":{"name":"f","arguments":"{\"id\":1152921504606846977}"},"extra_content":{"google":{"thought_signature":"c2ln"}}}],"reasoning_content":""}`
	message := decode(t, text)
	if message.JSON() != text || message.Irregular() || !message.Stateful() || message.Text() != "café" {
		t.Errorf("got %+v", message)
	}
	if got := message.ToolCalls[0].Arguments; got != `{"id":1152921504606846977}` {
		t.Errorf("arguments = %s", got)
	}
}

func TestMessageFitsOnOneLine(t *testing.T) {
	if got := decode(t, "{\r\n \"role\": \"user\",\r\n \"content\": \"a\\nb\"\r\n}").JSON(); got != `{"role":"user","content":"a\nb"}` {
		t.Errorf("got %s", got)
	}
}

func TestDraftIsTheRegularForm(t *testing.T) {
	for sent, want := range map[string]string{
		`{"role":"assistant","content":"hi","refusal":null,"audio":null,"function_call":null,"annotations":[],"tool_calls":null}`: `{"role":"assistant","content":"hi"}`,
		`{"role":"user","content":"hi","tool_calls":[],"reasoning_details":[],"name":"","tool_call_id":""}`:                       `{"role":"user","content":"hi"}`,
		`{"role":"assistant","content":null}`:                        `{"role":"assistant","content":""}`,
		`{"role":"tool","tool_call_id":"a","name":"f","content":""}`: `{"role":"tool","tool_call_id":"a","content":"(no output)"}`,
		`{"role":"assistant","tool_calls":[{"index":0,"id":"a","function":{"name":"a.b","arguments":"","parsed_arguments":null}}]}`: `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"a_b","arguments":"{}"}}]}`,
	} {
		message := decode(t, sent)
		if got := message.Draft().Encode().JSON(); got != want || !message.Irregular() {
			t.Errorf("%s\n got %s (irregular: %v)\nwant %s", sent, got, message.Irregular(), want)
		}
	}
}

func TestBadMessageNamesTheField(t *testing.T) {
	for text, field := range map[string]string{
		`"hi"`:                             "",
		`null`:                             "",
		`{"content":"hi"}`:                 ".role",
		`{"role":"robot","content":""}`:    ".role",
		`{"role":"user"}`:                  ".content",
		`{"role":"user","content":5}`:      ".content",
		`{"role":"user","content":["hi"]}`: ".content[0]",
		`{"role":"user","content":[{"text":"hi"}]}`:                                              ".content[0].type",
		`{"role":"user","content":[{"type":"text"}]}`:                                            ".content[0].text",
		`{"role":"user","content":"","name":1}`:                                                  ".name",
		`{"role":"tool","content":"x"}`:                                                          ".tool_call_id",
		`{"role":"assistant","reasoning_content":{}}`:                                            ".reasoning_content",
		`{"role":"assistant","tool_calls":[{"id":1}]}`:                                           ".tool_calls[0].id",
		`{"role":"assistant","tool_calls":[{"id":"a","function":"f"}]}`:                          ".tool_calls[0].function.name",
		`{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":{}}}]}`:  ".tool_calls[0].function.arguments",
		`{"role":"user","content":"","tool_calls":[{"id":"a","function":{"name":"f"}}]}`:         ".tool_calls",
		`{"role":"assistant","tool_calls":[{"id":"a","type":"custom","function":{"name":"f"}}]}`: ".tool_calls[0].type",
	} {
		err := json.Unmarshal([]byte(text), new(chat.Message))
		if fault, ok := errors.AsType[*chat.FieldError](err); !ok || fault.Field != field {
			t.Errorf("%s: got %v, want a fault in %q", text, err, field)
		}
	}
}

func TestValidatePairsCallsWithResults(t *testing.T) {
	// u is a user message, "a:x,y" has calls x and y, and "t:x" answers x.
	for transcript, field := range map[string]string{
		"u a:x,y t:y t:x u":   "",
		"u a:x t:x a:x t:x":   "",
		"u t:x":               "[1].tool_call_id",
		"u a:x t:x t:x":       "[3].tool_call_id",
		"u a:x,y t:x u t:y":   "[1].tool_calls[1]",
		"u a:x t:x a:y,z":     "[3].tool_calls[0]",
		"u a:x,x t:x t:x":     "[1].tool_calls[1].id",
		"u a:x t:x u t:x a:y": "[4].tool_call_id",
	} {
		var messages []chat.Message
		for word := range strings.FieldsSeq(transcript) {
			switch kind, ids, _ := strings.Cut(word, ":"); kind {
			case "u":
				messages = append(messages, chat.NewMessage(chat.RoleUser, "hi"))
			case "t":
				messages = append(messages, chat.NewToolMessage(ids, "done"))
			default:
				draft := chat.Draft{Role: chat.RoleAssistant}
				for id := range strings.SplitSeq(ids, ",") {
					draft.ToolCalls = append(draft.ToolCalls, chat.ToolCall{ID: id, Name: "f", Arguments: "{}"})
				}
				messages = append(messages, draft.Encode())
			}
		}
		got := ""
		if fault := chat.Validate(messages); fault != nil {
			got = fault.Field
		}
		if got != field {
			t.Errorf("%s: fault in %q, want %q", transcript, got, field)
		}
	}
}

func TestClipKeepsHeadAndTailWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, limit := "<"+rapid.StringN(0, 400, -1).Draw(t, "text")+">", rapid.IntRange(100, 300).Draw(t, "limit")
		got := chat.Clip(text, limit)
		if len(got) > limit || !utf8.ValidString(got) || got[0] != '<' || got[len(got)-1] != '>' {
			t.Fatalf("got %q", got)
		}
		if len(text) <= limit && got != text || len(text) > limit && !strings.Contains(got, "bytes omitted") {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzMessage(f *testing.F) {
	f.Add(`{"role":"user","content":[{"type":"text","text":"a\\\"}"}],"x":-1e3 , "y" : true}`)
	f.Add(`{"role":"assistant","content":null,"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}{}"}}]}`)
	f.Add(`{"r\u006fle":"tool","tool_call_id":"\\","content":[]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if value := jsontext.Value(text); value.Kind() == '{' && value.IsValid() {
			want := gjson.Parse(text).Map()
			for name, value := range chat.Members(text) {
				if want[name].Raw != value {
					t.Fatalf("member %q is %s, want %s", name, value, want[name].Raw)
				}
				delete(want, name)
			}
			if len(want) > 0 {
				t.Fatalf("missed %v", want)
			}
		}
		var message chat.Message
		if json.Unmarshal([]byte(text), &message) != nil {
			return
		}
		regular := message.Draft().Encode().JSON()
		if again := decode(t, regular); again.Irregular() || again.Text() != message.Text() && again.Role != chat.RoleTool {
			t.Fatalf("%s became %s", text, regular)
		}
	})
}
