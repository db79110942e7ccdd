// This program talks to toolchat through a generated client: see docs/clients.md.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	toolchat "example/generated"
)

func main() {
	ctx := context.Background()
	client := must(toolchat.NewClientWithResponses(cmp.Or(os.Getenv("TOOLCHAT_URL"), "http://localhost:8080"),
		toolchat.WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
			request.Header.Set("Authorization", "Bearer "+os.Getenv("TOOLCHAT_API_KEY"))
			return nil
		})))

	messages := []toolchat.Message{user("What is 123 * 456?")}
	reply := must(client.ChatWithResponse(ctx, nil, toolchat.ChatRequest{Messages: messages}))
	run := runIn(reply.JSON200, reply.Body)
	fmt.Println(run.Output)

	// The transcript goes back as it came, with the provider's state in it.
	messages = append(run.Messages, user("And the weather in Paris?"))
	reply = must(client.ChatWithResponse(ctx, nil, toolchat.ChatRequest{Messages: messages}))
	for run = runIn(reply.JSON200, reply.Body); run.Status == "requires_action"; {
		var decisions []toolchat.Decision
		for _, call := range run.Pending {
			fmt.Println("Approving", call.Name)
			decisions = append(decisions, toolchat.Decision{ToolCallId: call.ToolCallId, Approve: true})
		}
		decided := must(client.DecideApprovalsWithResponse(ctx, run.Id, nil, toolchat.ApprovalRequest{Decisions: decisions}))
		run = runIn(decided.JSON200, decided.Body)
	}
	fmt.Println(run.Output)

	reply = must(client.ChatWithResponse(ctx, nil, toolchat.ChatRequest{Messages: messages, Tools: &[]string{"no_such_tool"}}))
	if problem := reply.ApplicationproblemJSON4XX; problem != nil {
		fmt.Println(problem.Status, problem.Code, *problem.Field)
	}
}

func user(text string) toolchat.Message {
	var content toolchat.MessageContent
	_ = content.FromMessageContent0(text) // A string always encodes.
	return toolchat.Message{Role: "user", Content: &content}
}

func runIn(run *toolchat.Run, body []byte) *toolchat.Run {
	if run == nil {
		log.Fatalf("%s", body)
	}
	return run
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
