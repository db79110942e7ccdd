package providertest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// An item that follows reasoning has that item's id plus this suffix, so the
// server can tell, without keeping anything, whether the two came back together.
const afterReasoning = "_next"

func readResponse(r *Request, _ signatures) error {
	if err := checkBody(r, ""); err != nil {
		return err
	}
	for _, name := range []string{"messages", "max_tokens", "stop", "seed", "response_format", "reasoning_effort", "stream_options"} {
		if r.Get(name).Exists() {
			return fmt.Errorf("unknown parameter %q", name)
		}
	}
	if r.Get("store").Type != gjson.False || r.Get("tools.#").Int() != r.Get("tools.#.strict|#").Int() {
		return errors.New("store must be false, and each tool must say whether it is strict")
	}
	follower := ""
	for i, item := range r.Get("input").Array() {
		if id := item.Get("id").Str; id != follower && (follower != "" || strings.HasSuffix(id, afterReasoning)) {
			return fmt.Errorf("input[%d]: a reasoning item and the item after it must come together", i)
		}
		if follower = ""; item.Get("type").Str == "reasoning" {
			follower = item.Get("id").Str + afterReasoning
		}
		if err := r.readItem(item); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	if follower != "" || len(r.Messages) == 0 {
		return errors.New("input is empty or ends in reasoning")
	}
	return checkPairing(r.Messages)
}

// readItem adds an item to the messages, as chat completions would have it.
func (r *Request) readItem(item gjson.Result) error {
	switch kind := item.Get("type").Str; kind {
	case "reasoning":
		if item.Get("encrypted_content").Str != "sealed:"+item.Get("id").Str || !item.Get("summary").IsArray() {
			return errors.New("the reasoning is not as it was issued")
		}
		return nil
	case "function_call":
		if len(r.Messages) == 0 || r.Last().Role != "assistant" {
			r.Messages = append(r.Messages, Message{Role: "assistant"})
		}
		last := &r.Messages[len(r.Messages)-1]
		last.ToolCalls = append(last.ToolCalls, Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: item.Get("arguments").Str})
		return checkMembers(item, "type", "id", "call_id", "name", "arguments", "status")
	case "function_call_output":
		r.Messages = append(r.Messages, Message{Role: "tool", ToolCallID: item.Get("call_id").Str, Content: textOf(item.Get("output"))})
		return checkMembers(item, "type", "call_id", "output")
	case "message", "":
		role := item.Get("role").Str
		if membersByRole[role] == nil || role == "tool" || item.Get(`content.#(type=="text")`).Exists() {
			return errors.New("the role, or the type of a part, is not one of this API")
		}
		r.Messages = append(r.Messages, Message{Role: role, Content: textOf(item.Get("content"))})
		return checkMembers(item, "type", "id", "role", "status", "content", "phase")
	default:
		return fmt.Errorf("unknown type %q", kind)
	}
}

func (r Reply) items() []object {
	var items []object
	add := func(item object) {
		item["id"] = "item_" + rand.Text()
		if len(items) == 1 && r.Reasoning != "" {
			item["id"] = fmt.Sprint(items[0]["id"], afterReasoning)
		}
		items = append(items, item)
	}
	if r.Reasoning != "" {
		add(object{"type": "reasoning", "summary": []object{{"type": "summary_text", "text": r.Reasoning}}})
		items[0]["encrypted_content"] = fmt.Sprint("sealed:", items[0]["id"])
	}
	part := object{"type": "output_text", "text": r.Text, "annotations": []object{}}
	if r.Refusal != "" {
		part = object{"type": "refusal", "refusal": r.Refusal}
	}
	if r.Text != "" || len(r.Calls) == 0 {
		add(object{"type": "message", "role": "assistant", "status": "completed", "content": []object{part}})
	}
	for _, call := range r.Calls {
		add(object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments, "status": "completed"})
	}
	return items
}

func (r Reply) writeResponse(w http.ResponseWriter, request Request) {
	items, usage, status := r.items(), r.usage(), "completed"
	response := object{
		"id": "resp_test", "object": "response", "model": request.Get("model").Str, "error": nil, "output": items,
		"usage": object{
			"input_tokens": usage.Prompt, "output_tokens": usage.Completion, "total_tokens": usage.Prompt + usage.Completion,
			"input_tokens_details": object{"cached_tokens": usage.Cached},
		},
	}
	if reason := map[string]string{"length": "max_output_tokens", "content_filter": "content_filter"}[r.Finish]; reason != "" {
		status, response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	if response["status"] = status; !request.Stream {
		writeJSON(w, http.StatusOK, encode(response))
		return
	}
	send := func(kind string, event object) {
		event["type"] = "response." + kind
		writeEvent(w, "event: response."+kind+"\ndata: "+encode(event))
	}
	send("created", object{"response": object{"id": "resp_test", "status": "in_progress", "error": nil}})
	for i, item := range items {
		send("output_item.added", object{"output_index": i, "item": object{"id": item["id"], "type": item["type"]}})
		call := i - (len(items) - len(r.Calls))
		kind, pieces := "output_text", words(r.Text)
		if call >= 0 {
			kind, pieces = "function_call_arguments", halves(r.Calls[call].Arguments)
		} else if item["type"] == "reasoning" {
			kind, pieces = "reasoning_summary_text", words(r.Reasoning)
		}
		for _, piece := range pieces {
			send(kind+".delta", object{"item_id": item["id"], "output_index": i, "delta": piece})
		}
		send("output_item.done", object{"output_index": i, "item": item})
		if call >= 0 {
			r.afterCall(call)
		}
	}
	send(status, object{"response": response})
}
