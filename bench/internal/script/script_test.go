package script_test

import (
	"errors"
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sashabaranov/go-openai"

	"toolchat/bench/internal/script"
)

func TestInputsHaveTheStatedSizes(t *testing.T) {
	for count := range 10 {
		if got := len(script.History(count)); got != count {
			t.Errorf("History(%d) has %d messages", count, got)
		}
	}
	if size := len(strings.Join(script.History(199), ",")); size < 97e3 || size > 103e3 {
		t.Errorf("199 messages take %d bytes, want 100 KB", size)
	}
	names := map[string]bool{}
	for i := range 10_000 {
		names[script.ToolName(i)] = true
	}
	description, parameters := script.Tool(0)
	tool := script.JSON(openai.Tool{Type: "function", Function: &openai.FunctionDefinition{Name: script.ToolName(0), Description: description, Parameters: parameters}})
	if len(names) != 10_000 || len(tool) < 400 || len(tool) > 500 {
		t.Errorf("%d names, and a tool of %d bytes", len(names), len(tool))
	}
}

// expecting returns a client for a provider that plays s, and the request that starts s.
func expecting(t *testing.T, s *script.Script) (*openai.Client, openai.ChatCompletionRequest) {
	t.Helper()
	provider := &script.Provider{}
	earlier := &script.Script{}
	provider.Expect(earlier)()
	t.Cleanup(provider.Expect(s))
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	config := openai.DefaultConfig("key")
	config.BaseURL = server.URL + "/v1"
	return openai.NewClientWithConfig(config), openai.ChatCompletionRequest{Model: script.Model, Messages: []openai.ChatCompletionMessage{
		{Role: "user", Content: earlier.Question()}, {Role: "user", Content: s.Question()},
	}}
}

func TestProviderGoesOnOnlyWithTheRightResult(t *testing.T) {
	for result, right := range map[string]bool{"1008007": true, "1008008": false} {
		s := &script.Script{Rounds: script.Products(7, 1, 1), Tokens: script.Tokens(100)}
		client, request := expecting(t, s)
		reply, err := client.CreateChatCompletion(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		asked := reply.Choices[0].Message
		if got := asked.ToolCalls[0].Function.Arguments; got != `{"expression":"1007 * 1001"}` {
			t.Fatalf("the call has %s", got)
		}
		request.Messages = append(request.Messages, asked, openai.ChatCompletionMessage{Role: "tool", ToolCallID: asked.ToolCalls[0].ID, Content: result})
		reply, err = client.CreateChatCompletion(t.Context(), request)
		if (err == nil) != right || right && reply.Choices[0].Message.Content != s.Answer() {
			t.Errorf("after the result %s: %v, %v", result, reply.Choices, err)
		}
	}
}

func TestProviderCountsTheTools(t *testing.T) {
	client, request := expecting(t, &script.Script{Offered: 3})
	if _, err := client.CreateChatCompletion(t.Context(), request); err == nil || !strings.Contains(err.Error(), "offers 0 tools, not 3") {
		t.Fatalf("got %v", err)
	}
}

func TestStreamedCallsAddUp(t *testing.T) {
	s := &script.Script{Rounds: script.Products(0, 1, 2)}
	client, request := expecting(t, s)
	stream, err := client.CreateChatCompletionStream(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	var arguments [2]string
	for chunk, err := stream.Recv(); !errors.Is(err, io.EOF); chunk, err = stream.Recv() {
		if err != nil {
			t.Fatal(err)
		}
		for _, choice := range chunk.Choices {
			for _, piece := range choice.Delta.ToolCalls {
				arguments[*piece.Index] += piece.Function.Arguments
			}
		}
	}
	if arguments != [2]string{s.Rounds[0][0].Arguments, s.Rounds[0][1].Arguments} {
		t.Errorf("got %q", arguments)
	}
}
