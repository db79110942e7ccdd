package clients_test

import (
	"errors"
	"io"
	"net/http"
	"testing"

	openai "github.com/sashabaranov/go-openai"
)

// completer gets one reply in one of go-openai's two ways.
type completer func(*testing.T, *openai.Client, openai.ChatCompletionRequest) (openai.ChatCompletionMessage, openai.Usage, error)

func blocking(t *testing.T, client *openai.Client, request openai.ChatCompletionRequest) (openai.ChatCompletionMessage, openai.Usage, error) {
	reply, err := client.CreateChatCompletion(t.Context(), request)
	if err != nil {
		return openai.ChatCompletionMessage{}, openai.Usage{}, err
	}
	return reply.Choices[0].Message, reply.Usage, nil
}

func streamed(t *testing.T, client *openai.Client, request openai.ChatCompletionRequest) (message openai.ChatCompletionMessage, usage openai.Usage, _ error) {
	request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	stream, err := client.CreateChatCompletionStream(t.Context(), request)
	if err != nil {
		return message, usage, err
	}
	defer stream.Close()
	for {
		chunk, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return message, usage, nil
		case err != nil:
			return message, usage, err
		case chunk.Usage != nil:
			usage = *chunk.Usage
			continue
		}
		delta := chunk.Choices[0].Delta
		message.Role += delta.Role
		message.Content += delta.Content
		for _, call := range delta.ToolCalls {
			if *call.Index == len(message.ToolCalls) {
				message.ToolCalls = append(message.ToolCalls, call)
			} else {
				message.ToolCalls[*call.Index].Function.Arguments += call.Function.Arguments
			}
		}
	}
}

func goOpenAI(t *testing.T) *openai.Client {
	config := openai.DefaultConfig(apiKey)
	config.BaseURL = serveSDKs(t).URL + "/v1"
	return openai.NewClientWithConfig(config)
}

func asking(model, script string) openai.ChatCompletionRequest {
	return openai.ChatCompletionRequest{
		Model: model, Messages: []openai.ChatCompletionMessage{{Role: "user", Content: script}},
		Tools: []openai.Tool{{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{Name: "locate"}}},
	}
}

func TestGoOpenAI(t *testing.T) {
	for name, complete := range map[string]completer{"blocking": blocking, "streamed": streamed} {
		t.Run(name, func(t *testing.T) {
			client := goOpenAI(t)

			message, usage, err := complete(t, client, asking("plain", "calculate, answer"))
			if err != nil || message.Content != "Results: 56088" || message.ToolCalls != nil || usage.TotalTokens != 30 {
				t.Errorf("with the server's tool: %+v, %+v, %v", message, usage, err)
			}

			request := asking("plain", "locate+calculate+locate, answer")
			if message, _, err = complete(t, client, request); err != nil {
				t.Fatal(err)
			}
			request.Messages = append(request.Messages, message)
			for _, call := range message.ToolCalls {
				request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: "tool", ToolCallID: call.ID, Content: call.Function.Arguments})
			}
			if message, _, err = complete(t, client, request); err != nil || message.Content != `Results: {"who":"me"} and {"who":"me"}` {
				t.Errorf("with the client's tool: %+v, %v", message, err)
			}

			_, _, err = complete(t, client, asking("nobody", "answer"))
			if refusal, ok := errors.AsType[*openai.APIError](err); !ok || refusal.HTTPStatusCode != http.StatusNotFound || refusal.Code != "model_not_found" {
				t.Errorf("with an unknown model: %v", err)
			}
		})
	}
}

func TestGoOpenAISeesAStreamBreak(t *testing.T) {
	message, _, err := streamed(t, goOpenAI(t), asking("plain", "muse, fail"))
	if failure, ok := errors.AsType[*openai.APIError](err); !ok || failure.Type != "server_error" || message.Content != "Half" {
		t.Errorf("got %q and %v", message.Content, err)
	}
}

func TestGoOpenAIListsModels(t *testing.T) {
	list, err := goOpenAI(t).ListModels(t.Context())
	if err != nil || len(list.Models) != 3 || list.Models[0].ID != "clerk" {
		t.Errorf("got %+v, %v", list.Models, err)
	}
}
