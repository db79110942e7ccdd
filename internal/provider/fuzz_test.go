package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

// FuzzReply holds that whatever a provider sends gives a problem or a message
// that can be posted back and sent on, wherever the network splits the bytes.
func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		twoCalls, textChunk + textChunk + stop + done, `[{"error":{"code":429,"message":{"detail":[{"loc":["a",1]}]}}}]`,
		piece(0, "a", "calc", `{"x"`) + piece(-1, "", "", ":1}") + fragment(`"extra_content":{"a":"\ud83d"}`) + done,
		delta(`"reasoning_details":[{"type":"reasoning.text","text":"a"},{"type":"reasoning.text","signature":"s"}],"refusal":"no"`) + stop,
		whole(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"b"},"c"],"reasoning":"\n"`),
		`{"status":"completed","output":[` + reasoningItem + "," + messageItem("m", "commentary", "a") + `,{"type":"function_call","name":"now"}]}`,
		"event: x\r\ndata: {\"type\":\"response.output_text.delta\",\r\ndata: \"delta\":\"a\"}\r\n\r\n" +
			`data: {"type":"response.completed","response":{"status":"completed","output":[` + messageItem("m", "p", "a") + `]}}`,
	} {
		f.Add(seed, strings.Contains(seed, `"output"`))
	}
	f.Fuzz(func(t *testing.T, body string, responses bool) {
		synctest.Test(t, func(t *testing.T) {
			atOnce := replay(t, responses, func() io.Reader { return strings.NewReader(body) })
			byBytes := replay(t, responses, func() io.Reader { return iotest.OneByteReader(strings.NewReader(body)) })
			equal(t, "the reply, byte by byte", byBytes, atOnce)
		})
	})
}

func replay(t *testing.T, responses bool, body func() io.Reader) string {
	settings := only(provider.Config{BaseURL: "http://127.0.0.1/v1", Retries: new(0), Wire: map[bool]string{true: "responses"}[responses]})
	settings.HTTP = transportFunc(func(r *http.Request) (*http.Response, error) {
		request, _ := io.ReadAll(r.Body)
		if !jsontext.Value(request).IsValid() {
			t.Errorf("invalid request: %s", request)
		}
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body())}, nil
	})
	r := startWith(t, modelOf(t, settings, pt.Model))
	stream := r.stream()
	reply, err := r.session.Complete(t.Context(), &r.Request)
	if err != nil {
		return string(problem.From(err).Code)
	}
	equal(t, "the streamed text is UTF-8", utf8.ValidString(stream.text+stream.reasoning), true)
	r.step()
	var transcript []string
	for _, message := range r.Messages {
		transcript = append(transcript, message.JSON())
	}
	if err := pt.CheckTranscript([]byte("[" + strings.Join(transcript, ",") + "]")); err != nil {
		t.Errorf("%v in %s", err, transcript)
	}
	r.step()
	message := reply.Message.Encode().JSON()
	equal(t, "the message has line breaks", strings.ContainsAny(message, "\r\n"), false)
	return message
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"$ref":"#/$defs/a","$defs":{"a":{"allOf":[{"$ref":"#"}],"properties":{"b":{"type":["array","null"]}},"required":["b"]}},"oneOf":[true]}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if !jsontext.Value(schema).IsValid() || chat.TooDeep(schema) {
			return
		}
		for _, profile := range []string{"generic", "openai", "gemini"} {
			settings := only(provider.Config{BaseURL: "http://127.0.0.1/v1", Profile: profile})
			settings.HTTP = transportFunc(func(r *http.Request) (*http.Response, error) {
				request, _ := io.ReadAll(r.Body)
				equal(t, "valid: "+string(request), jsontext.Value(request).IsValid(), true)
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(twoCalls))}, nil
			})
			r := startWith(t, modelOf(t, settings, pt.Model))
			r.Tools = &chat.ToolList{Specs: []chat.ToolSpec{{Name: "calc", Parameters: []byte(schema)}}}
			r.step()
		}
	})
}

// cut splits text between any UTF-16 units, and returns the pieces as JSON strings.
func cut(t *rapid.T, text string) (pieces []string) {
	for units := utf16.Encode([]rune(text)); len(units) > 0; {
		count, escaped := rapid.IntRange(1, len(units)).Draw(t, "units"), ""
		for _, unit := range units[:count] {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		pieces, units = append(pieces, `"`+escaped+`"`), units[count:]
	}
	return pieces
}

func TestAStreamCutAnywhereGivesTheSameReply(t *testing.T) {
	var body string
	model := cannedModel(t, func() io.Reader { return strings.NewReader(body) })
	rapid.Check(t, func(rt *rapid.T) {
		words := rapid.StringOf(rapid.RuneFrom([]rune("a {}\"\\\né😀")))
		text, indexed, renamed := words.Draw(rt, "text"), rapid.Bool().Draw(rt, "indexed"), rapid.Bool().Draw(rt, "name repeated")
		body = delta(`"role":"assistant"`)
		for _, part := range cut(rt, text) {
			body += delta(`"content":` + part)
		}
		var calls []chat.ToolCall
		for i, value := range rapid.SliceOfN(words, 0, 4).Draw(rt, "arguments") {
			call, index := chat.ToolCall{ID: fmt.Sprint("id", i), Name: "calc", Arguments: `{"a":{"b":` + quote(value) + `}}`}, 0
			if indexed {
				index = i
			}
			body, calls = body+piece(index, call.ID, call.Name, ""), append(calls, call)
			for _, part := range cut(rt, call.Arguments) {
				body += fragment(fmt.Sprintf(`"index":%d,"function":{"name":%q,"arguments":%s}`, index, map[bool]string{true: "calc"}[renamed], part))
			}
		}
		body += done
		r := startWith(t, model)
		stream := r.stream()
		got := r.step().Message
		if got.Text() != text || stream.text != text || !slices.Equal(got.ToolCalls, calls) || !slices.Equal(stream.calls, calls) {
			rt.Fatalf("got %+v and streamed %+v, want %q and %v", got, stream, text, calls)
		}
	})
}

func TestEveryProfileSendsAnyTranscriptLegally(t *testing.T) {
	server := pt.NewFunc(t, func(pt.Request) pt.Reply { return pt.Text("ok") })
	var all []*provider.Model
	for _, profile := range []string{"generic", "openai", "gemini", "kimi", "mistral", "llamacpp"} {
		for _, wire := range []string{"chat", "responses"} {
			all = append(all, modelOf(t, only(provider.Config{BaseURL: server.URL, Profile: profile, Wire: wire}), pt.Model))
		}
	}
	id := rapid.SampledFrom([]string{"a", "a1", "a2", "calc:0", "calc:1", "abcdefghi", "abcdefgh1", " ", strings.Repeat("x", 40), strings.Repeat("é", 40)})
	rapid.Check(t, func(rt *rapid.T) {
		messages := []string{question}
		for _, ids := range rapid.SliceOfN(rapid.SliceOfNDistinct(id, 0, 4, rapid.ID), 0, 12).Draw(rt, "rounds") {
			if len(ids) == 0 {
				messages = append(messages, says(rapid.SampledFrom([]string{"user", "developer", "assistant"}).Draw(rt, "role"), "x"))
				continue
			}
			messages = append(messages, asks(ids...))
			for _, id := range rapid.Permutation(ids).Draw(rt, "order") {
				messages = append(messages, result(id, "1"))
			}
		}
		r := startWith(t, rapid.SampledFrom(all).Draw(rt, "model"), messages...)
		equal(t, "the strict provider's answer", r.step().Message.Text(), "ok")
	})
}
