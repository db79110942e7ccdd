package providertest

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
)

func readCompletion(r *Request, issued signatures) (err error) {
	if err = checkBody(r, "function."); err != nil {
		return err
	}
	if r.Get("stream_options").Exists() && !r.Stream {
		return errors.New("stream_options needs stream")
	}
	if r.Messages, err = readMessages(r.Get("messages"), false); err != nil {
		return err
	}
	return errors.Join(checkPairing(r.Messages), issued.check(r.Messages))
}

func (r Reply) writeCompletion(w http.ResponseWriter, request Request) {
	if request.Stream {
		r.streamCompletion(w, request)
		return
	}
	message := r.opening()
	if r.Text != "" || len(r.Calls) == 0 && r.Refusal == "" {
		message["content"] = r.Text
	}
	if r.Reasoning != "" {
		message["reasoning_content"] = r.Reasoning
	}
	var calls []object
	for _, call := range r.Calls {
		calls = append(calls, call.object(call.Arguments))
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	body := completion("chat.completion", request, object{"index": 0, "message": message, "finish_reason": r.finish()})
	body["usage"] = r.completionUsage()
	writeJSON(w, http.StatusOK, encode(body))
}

func (r Reply) streamCompletion(w http.ResponseWriter, request Request) {
	const kind = "chat.completion.chunk"
	send := func(delta object, finish any) {
		writeEvent(w, "data: "+encode(completion(kind, request, object{"index": 0, "delta": delta, "finish_reason": finish})))
	}
	send(r.opening(), nil)
	for _, word := range words(r.Reasoning) {
		send(object{"reasoning_content": word}, nil)
	}
	for _, word := range words(r.Text) {
		send(object{"content": word}, nil)
	}
	for i, call := range r.Calls {
		first := call.object("")
		first["index"] = i
		send(object{"tool_calls": []object{first}}, nil)
		for _, half := range halves(call.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}}, nil)
		}
		r.afterCall(i)
	}
	send(object{}, r.finish())
	if request.Get("stream_options.include_usage").Bool() {
		last := completion(kind, request)
		last["usage"] = r.completionUsage()
		writeEvent(w, "data: "+encode(last))
	}
	writeEvent(w, "data: [DONE]")
}

func completion(kind string, request Request, choices ...object) object {
	return object{"id": "chatcmpl-test", "object": kind, "created": 1, "model": request.Get("model").Str, "choices": choices}
}

// opening holds the members of the message that are not streamed in pieces.
func (r Reply) opening() object {
	message := object{"role": "assistant", "content": nil, "refusal": nil}
	if r.Refusal != "" {
		message["refusal"] = r.Refusal
	}
	for name, value := range r.State {
		message[name] = jsontext.Value(value)
	}
	return message
}

func (r Reply) finish() string {
	switch {
	case r.Finish != "":
		return r.Finish
	case len(r.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func (r Reply) completionUsage() object {
	usage := r.usage()
	return object{
		"prompt_tokens": usage.Prompt, "completion_tokens": usage.Completion, "total_tokens": usage.Prompt + usage.Completion,
		"prompt_tokens_details": object{"cached_tokens": usage.Cached},
	}
}

func (c Call) object(arguments string) object {
	call := object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": arguments}}
	if c.Signature != "" {
		call["extra_content"] = object{"google": object{"thought_signature": c.Signature}}
	}
	return call
}
