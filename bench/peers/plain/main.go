// Command plain is the tool loop that one would write in an afternoon on
// go-openai's structs. It has no validation, metrics or logs.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/sashabaranov/go-openai"
)

const maxSteps = 10

type service struct {
	client *openai.Client
	tools  []openai.Tool
}

type run struct {
	Output   string                         `json:"output"`
	Messages []openai.ChatCompletionMessage `json:"messages"`
}

func main() {
	tools, err := readTools(os.Getenv("TOOLS_FILE"))
	if err != nil {
		log.Fatal(err)
	}
	config := openai.DefaultConfig(os.Getenv("OPENAI_API_KEY"))
	config.BaseURL = os.Getenv("OPENAI_BASE_URL")
	config.HTTPClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096}}
	s := &service{client: openai.NewClientWithConfig(config), tools: tools}
	http.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /v1/chat", s.chat)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

// readTools keeps the schemas encoded, which is the cheapest form to send.
func readTools(path string) ([]openai.Tool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var definitions []struct {
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	if err := json.Unmarshal(text, &definitions); err != nil {
		return nil, err
	}
	var tools []openai.Tool
	for _, definition := range definitions {
		f := definition.Function
		tools = append(tools, openai.Tool{
			Type:     openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: f.Name, Description: f.Description, Parameters: f.Parameters},
		})
	}
	return tools, nil
}

func (s *service) chat(w http.ResponseWriter, r *http.Request) {
	var request openai.ChatCompletionRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request.Tools = s.tools
	w.Header().Set("Content-Type", "application/json")
	if request.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	for range maxSteps {
		reply, err := s.ask(r.Context(), w, request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		request.Messages = append(request.Messages, reply)
		if len(reply.ToolCalls) == 0 {
			break
		}
		for _, call := range reply.ToolCalls {
			request.Messages = append(request.Messages,
				openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: execute(call.Function)})
		}
	}
	result := run{Output: request.Messages[len(request.Messages)-1].Content, Messages: request.Messages}
	if request.Stream {
		sendEvent(w, "done", result)
	} else if err := json.NewEncoder(w).Encode(result); err != nil {
		log.Print(err)
	}
}

func (s *service) ask(ctx context.Context, w http.ResponseWriter, request openai.ChatCompletionRequest) (openai.ChatCompletionMessage, error) {
	if request.Stream {
		return s.askStreamed(ctx, w, request)
	}
	response, err := s.client.CreateChatCompletion(ctx, request)
	if err != nil {
		return openai.ChatCompletionMessage{}, err
	}
	return response.Choices[0].Message, nil
}

func (s *service) askStreamed(ctx context.Context, w http.ResponseWriter, request openai.ChatCompletionRequest) (openai.ChatCompletionMessage, error) {
	reply := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant}
	stream, err := s.client.CreateChatCompletionStream(ctx, request)
	if err != nil {
		return reply, err
	}
	defer stream.Close()
	var text strings.Builder
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			reply.Content = text.String()
			return reply, nil
		}
		if err != nil {
			return reply, err
		}
		for _, choice := range chunk.Choices {
			if token := choice.Delta.Content; token != "" {
				text.WriteString(token)
				sendEvent(w, "text", struct {
					Text string `json:"text"`
				}{token})
			}
			for _, piece := range choice.Delta.ToolCalls {
				if *piece.Index == len(reply.ToolCalls) {
					reply.ToolCalls = append(reply.ToolCalls, openai.ToolCall{ID: piece.ID, Type: piece.Type, Function: piece.Function})
				} else {
					reply.ToolCalls[*piece.Index].Function.Arguments += piece.Function.Arguments
				}
			}
		}
	}
}

func sendEvent(w http.ResponseWriter, name string, value any) {
	data, _ := json.Marshal(value) // Both kinds of event can be encoded.
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data)
	w.(http.Flusher).Flush()
}

// execute multiplies two whole numbers, which is all that the scripts ask for.
func execute(call openai.FunctionCall) string {
	var args struct{ Expression string }
	if err := json.Unmarshal([]byte(call.Arguments), &args); err != nil || call.Name != "calculate" {
		return "error: bad call"
	}
	left, right, _ := strings.Cut(args.Expression, " * ")
	a, errA := strconv.Atoi(left)
	b, errB := strconv.Atoi(right)
	if err := errors.Join(errA, errB); err != nil {
		return "error: " + err.Error()
	}
	return strconv.Itoa(a * b)
}
