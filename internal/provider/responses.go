package provider

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// responsesWire is OpenAI's Responses API, used without its storage.
type responsesWire struct{}

// sharedMembers mean the same to the Responses API as to chat completions.
var sharedMembers = []string{
	"metadata", "user", "service_tier", "safety_identifier", "prompt_cache_key", "prompt_cache_retention",
}

func (responsesWire) list() string { return `,"input":[` }

func (responsesWire) appendItems(items []string, message chat.Draft) []string {
	switch message.Role {
	case chat.RoleAssistant:
		return appendAssistantItems(items, message)
	case chat.RoleTool:
		return append(items, `{"type":"function_call_output","call_id":`+chat.Quote(message.ToolCallID)+
			`,"output":`+inputContent(message.Content)+`}`)
	}
	return append(items, `{"role":"`+string(message.Role)+`","content":`+inputContent(message.Content)+`}`)
}

// inputContent translates a message's content. A part of an unknown type goes
// as it is, for the provider to accept or refuse.
func inputContent(content string) string {
	if !isArray(content) {
		return content
	}
	var parts []string
	for _, part := range gjson.Parse(content).ForEach {
		translated := part.Raw
		switch part.Get("type").Str {
		case "text":
			translated = `{"type":"input_text","text":` + part.Get("text").Raw + `}`
		case "image_url":
			image := part.Get("image_url")
			translated = object{
				{"type", `"input_image"`},
				{"image_url", cmp.Or(memberOf(image.Raw, "url"), image.Raw)},
				{"detail", cmp.Or(memberOf(image.Raw, "detail"), `"auto"`)},
			}.json()
		case "file":
			file := parseObject(part.Get("file").Raw)
			file.set("type", `"input_file"`)
			translated = file.json()
		}
		parts = append(parts, translated)
	}
	return jsonArray(parts)
}

// appendTool always says whether the tool is strict. Left unsaid, the provider
// makes it so, and optional arguments become required.
func (responsesWire) appendTool(out []byte, tool chat.ToolSpec) []byte {
	out = appendFunction(append(out, `{"type":"function",`...), tool)
	return append(strconv.AppendBool(append(out, `,"strict":`...), tool.Strict), '}')
}

func (responsesWire) namedChoice(name string) string {
	return `{"type":"function","name":` + chat.Quote(name) + `}`
}

func (responsesWire) addParams(m *members, params chat.Params, _ bool, q quirks) {
	m.add("store", "false")
	if !q.has(noInclude) {
		m.add("include", `["reasoning.encrypted_content"]`)
	}
	addInt(m, "max_output_tokens", params.MaxTokens)
	if params.ReasoningEffort != "" {
		m.add("reasoning", `{"effort":`+chat.Quote(params.ReasoningEffort)+`}`)
	}
	var unsent []string
	if len(params.Stop) > 0 {
		unsent = append(unsent, "stop")
	}
	if params.Seed != nil {
		unsent = append(unsent, "seed")
	}
	textOptions := object{{"format", textFormat(string(params.ResponseFormat))}}
	for name, value := range chat.Members(string(params.Extra)) {
		switch {
		case name == "verbosity":
			textOptions.set(name, value)
		case slices.Contains(sharedMembers, name):
			m.add(name, value)
		default:
			unsent = append(unsent, chat.Excerpt(name))
		}
	}
	if options := textOptions.json(); options != "{}" {
		m.add("text", options)
	}
	if unsent != nil {
		m.warnings = append(m.warnings, "Not sent, because the Responses API has no such parameter: "+listOf(unsent)+".")
	}
}

// textFormat translates a response_format, whose json_schema member becomes flat.
func textFormat(format string) string {
	schema := memberOf(strings.TrimSpace(format), "json_schema")
	if !isObject(schema) {
		return format
	}
	flat := parseObject(schema)
	flat.set("type", `"json_schema"`)
	flat.setDefault("name", `"response"`)
	flat.setDefault("strict", "false") // The default of chat completions.
	return flat.json()
}

func (responsesWire) readReply(a *assembly, payload string) *failure {
	var status, reason, output string
	failed := isArray(payload)
	for name, value := range chat.Members(payload) {
		switch name {
		case "id":
			a.id = scalar(value)
		case "model":
			a.model = scalar(value)
		case "status":
			status = scalar(value)
		case "incomplete_details":
			reason = scalar(memberOf(value, "reason"))
		case "output":
			output = value
		case "usage":
			a.readUsage(value)
		case "error":
			failed = isError(value)
		}
	}
	switch {
	case failed:
		return reported(payload)
	case status == "incomplete":
		a.finish = cmp.Or(reason, "max_output_tokens")
	case status == "completed" || status == "" && isArray(output):
		a.finish = "completed"
	default:
		return &failure{kind: brokenReply, message: "its status is " + strconv.Quote(chat.Excerpt(status))}
	}
	// A stream's last event repeats the items, and no call may be taken twice.
	if isArray(output) && a.output == nil {
		for _, item := range gjson.Parse(output).ForEach {
			a.readItem(item.Raw)
		}
	}
	return nil
}

func (w responsesWire) readEvent(a *assembly, payload string) *failure {
	var kind, delta, item, response string
	for name, value := range chat.Members(payload) {
		switch name {
		case "type":
			kind = scalar(value)
		case "delta":
			delta = value
		case "item":
			item = value
		case "response":
			response = value
		case "error":
			if isError(value) {
				return reported(payload)
			}
		}
	}
	switch kind {
	case "response.output_text.delta":
		a.answered, a.messageStreamed = true, true
		a.addText(delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		a.reasoningStreamed = true
		a.passReasoning(scalar(delta))
	case "response.output_item.done":
		a.readItem(item)
	case "response.completed", "response.incomplete", "response.failed":
		a.done = true
		return w.readReply(a, response)
	case "error":
		return reported(payload)
	}
	return nil
}

// readItem takes in a finished item of the output.
func (a *assembly) readItem(item string) {
	a.answered = true
	a.output = append(a.output, item)
	a.size += len(item)
	switch scalar(memberOf(item, "type")) {
	case "message":
		for _, part := range gjson.Get(item, "content").Array() {
			a.addPiece(&a.refusal, memberOf(part.Raw, "refusal"))
			if !a.messageStreamed {
				a.addText(memberOf(part.Raw, "text"))
			}
		}
		a.messageStreamed = false
	case "reasoning":
		for _, part := range gjson.Get(item, "summary").Array() {
			if !a.reasoningStreamed {
				a.passReasoning(scalar(memberOf(part.Raw, "text")))
			}
		}
		a.reasoningStreamed = false
	case "function_call":
		f := fragment{id: scalar(memberOf(item, "call_id"))}
		f.readFunction(item)
		a.offer(a.addCall(f))
	}
}
