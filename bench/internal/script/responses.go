package script

import (
	"fmt"
	"strings"
)

// responses is OpenAI's Responses protocol.
type responses struct{ *reply }

func (r responses) response(status, output, usage string) string {
	return fmt.Sprintf(`{"id":"resp_%s","object":"response","created_at":1798761600,"status":%q,"error":null,`+
		`"incomplete_details":null,"model":%q,"output":[%s],"store":false,"usage":%s}`, r.name(), status, Model, output, usage)
}

func (r responses) callItem(index int, status, arguments string) string {
	id := r.CallID(r.step, index)
	return fmt.Sprintf(`{"id":"fc_%s","type":"function_call","status":%q,"arguments":%s,"call_id":%q,"name":%q}`,
		id, status, JSON(arguments), id, r.calls()[index].Name)
}

func (r responses) messageItem(status, content string) string {
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","status":%q,"role":"assistant","content":[%s]}`, r.name(), status, content)
}

func (r responses) answerItem() string {
	return r.messageItem("completed", `{"type":"output_text","annotations":[],"text":`+JSON(r.Answer())+`}`)
}

func (r responses) whole() string {
	var items []string
	for i, call := range r.calls() {
		items = append(items, r.callItem(i, "completed", call.Arguments))
	}
	if len(items) == 0 {
		items = append(items, r.answerItem())
	}
	return r.response("completed", strings.Join(items, ","),
		fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":0},"output_tokens":%d,"total_tokens":%d}`,
			r.promptTokens, r.completionTokens(), r.promptTokens+r.completionTokens()))
}

func event(name, members string) string {
	return "event: response." + name + "\n" + `data: {"type":"response.` + name + `",` + members + "}\n\n"
}

func itemEvent(name string, index int, item string) string {
	return event("output_item."+name, fmt.Sprintf(`"output_index":%d,"item":%s`, index, item))
}

func (r responses) opening() string {
	events := event("created", `"response":`+r.response("in_progress", "", "null"))
	if len(r.calls()) == 0 {
		events += itemEvent("added", 0, r.messageItem("in_progress", ""))
	}
	return events
}

func (r responses) token(text string) string {
	return event("output_text.delta", `"item_id":"msg_`+r.name()+`","output_index":0,"content_index":0,"delta":`+JSON(text))
}

func (r responses) call(index int) string {
	arguments := r.calls()[index].Arguments
	place := fmt.Sprintf(`"item_id":"fc_%s","output_index":%d,`, r.CallID(r.step, index), index)
	var events strings.Builder
	events.WriteString(itemEvent("added", index, r.callItem(index, "in_progress", "")))
	for _, piece := range fragments(arguments) {
		events.WriteString(event("function_call_arguments.delta", place+`"delta":`+JSON(piece)))
	}
	events.WriteString(event("function_call_arguments.done", place+`"arguments":`+JSON(arguments)))
	events.WriteString(itemEvent("done", index, r.callItem(index, "completed", arguments)))
	return events.String()
}

func (r responses) closing() string {
	events := event("completed", `"response":`+r.whole())
	if len(r.calls()) == 0 {
		return itemEvent("done", 0, r.answerItem()) + events
	}
	return events
}
