package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"toolchat/internal/chat"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

// canned answers without a network, so that a benchmark measures this package alone.
type canned func() io.Reader

func (c canned) RoundTrip(request *http.Request) (*http.Response, error) {
	_, err := io.Copy(io.Discard, request.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(c())}, err
}

func cannedModel(t testing.TB, reply func() io.Reader) *provider.Model {
	settings := only(provider.Config{BaseURL: "http://127.0.0.1/v1", APIKey: "key", Retries: new(0)})
	settings.HTTP = canned(reply)
	return modelOf(t, settings, pt.Model)
}

func always(reply string) func() io.Reader {
	return func() io.Reader { return strings.NewReader(reply) }
}

const (
	envelope  = `{"id":"chatcmpl-123456","object":"chat.completion","created":1700000000,"model":"test-model","choices":[{"index":0,`
	usage     = `"usage":{"prompt_tokens":100,"completion_tokens":20,"total_tokens":120}}`
	twoCalls  = envelope + `"message":{"role":"assistant","content":null,"tool_calls":[` + aCall + "," + aCall + `]},"finish_reason":"tool_calls"}],` + usage
	aCall     = `{"id":"call_1","type":"function","function":{"name":"calc","arguments":"{\"expression\":\"123 * 456\"}"}}`
	textChunk = "data: " + envelope + `"delta":{"content":"word "},"finish_reason":null}]}` + "\n\n"
)

type discard struct{}

func (discard) Text(string)        {}
func (discard) Reasoning(string)   {}
func (discard) Call(chat.ToolCall) {}
func (discard) Flush()             {}

func benchmarkRun(b *testing.B, reply string, history, toolCount, steps int, stream chat.Stream) {
	model := cannedModel(b, always(reply))
	request := chat.Request{Tools: &chat.ToolList{}, Params: &chat.Params{}, Stream: stream}
	for i := range toolCount {
		request.Tools.Specs = append(request.Tools.Specs, chat.ToolSpec{Name: fmt.Sprint("tool", i), Description: strings.Repeat("word ", 50)})
	}
	var messages []chat.Message
	for range history {
		messages = append(messages, chat.NewMessage(chat.RoleUser, strings.Repeat("word ", 100)))
	}
	for i := range steps {
		first, second := fmt.Sprint("a", i), fmt.Sprint("b", i)
		messages = append(messages, parse(b, asks(first, second), result(first, "1"), result(second, "2"))...)
	}
	b.ReportAllocs()
	for b.Loop() {
		session := model.Session()
		for step := range steps {
			request.Messages = messages[:history+3*step]
			if _, err := session.Complete(b.Context(), &request); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkSmallRun(b *testing.B) { benchmarkRun(b, twoCalls, 1, 3, 2, nil) }
func BenchmarkLongRun(b *testing.B)  { benchmarkRun(b, twoCalls, 200, 64, 9, nil) }

func BenchmarkStream(b *testing.B) {
	benchmarkRun(b, strings.Repeat(textChunk, 300)+stop+done, 1, 3, 1, discard{})
}
