package provider

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
)

// wire is a protocol for asking a model.
type wire interface {
	// list opens the request's array of messages.
	list() string
	// appendItems appends the elements of that array which stand for a message.
	appendItems(items []string, message chat.Draft) []string
	appendTool(out []byte, tool chat.ToolSpec) []byte
	// namedChoice returns the tool_choice that forces one tool.
	namedChoice(name string) string
	addParams(m *members, params chat.Params, stream bool, q quirks)
	// readReply takes in a reply that came whole, and readEvent one event of a
	// stream. Both get valid JSON.
	readReply(a *assembly, payload string) *failure
	readEvent(a *assembly, payload string) *failure
}

// reservedMembers are the loop's to decide, so nobody's extra members replace them.
var reservedMembers = []string{"model", "messages", "input", "tools", "tool_choice", "stream", "stream_options"}

// standIn is offered, and forbidden, where calls in the history need some tool.
var standIn = &chat.ToolList{Specs: []chat.ToolSpec{{Name: "no_tool", Description: "There are no tools now. Do not call this."}}}

// members collects the members that follow a request's messages.
type members struct {
	json []byte
	// warnings say where the request is not quite what the client asked for.
	warnings []string
}

// add appends a member whose value is JSON, unless the value is empty.
func (m *members) add(name, value string) {
	if value != "" {
		m.json = chat.AppendQuoted(append(m.json, ','), name)
		m.json = append(append(m.json, ':'), value...)
	}
}

func (m *members) addFloat(name string, value *float64) {
	if value != nil {
		m.add(name, string(jsontext.AppendFloat(nil, *value, 64)))
	}
}

func addInt[T int | int64](m *members, name string, value *T) {
	if value != nil {
		m.add(name, strconv.FormatInt(int64(*value), 10))
	}
}

// addMissing appends those members of object that are not there yet.
func (m *members) addMissing(object string) {
	if object == "" {
		return
	}
	var present []string
	for name := range chat.Members(string(m.json[len("]"):])) {
		present = append(present, name)
	}
	for name, value := range chat.Members(object) {
		if !slices.Contains(present, name) && !slices.Contains(reservedMembers, name) {
			m.add(name, value)
		}
	}
}

// compose returns the body that asks to for the next reply to history, and what
// the client should know about it.
func compose(to *target, q quirks, history *outgoing, request *chat.Request) (*body, []string) {
	over := to.upstream.wire
	m := &members{json: append(make([]byte, 0, 64), ']')}
	if history.demoted {
		m.warnings = append(m.warnings, "A system message was sent as the user's, because the model allows only one, at the start.")
	}
	b := &body{opening: to.opening, list: over.list(), items: history.items}
	var params chat.Params
	if request.Params != nil {
		params = *request.Params
	}
	b.tools = offerTools(m, over, q, request)
	if b.tools == nil && len(history.ids) > 0 && q.has(toolsWithHistory) {
		b.tools = offerTools(m, over, 0, &chat.Request{Tools: standIn, ToolChoice: chat.ToolChoice{Mode: chat.ChoiceNone}})
	}
	if b.tools != nil && params.ParallelToolCalls != nil {
		m.add("parallel_tool_calls", strconv.FormatBool(*params.ParallelToolCalls))
	}
	if reason := reasonNotToReason(q, b.tools != nil, &params); reason != "" {
		params.ReasoningEffort = "none"
		m.warnings = append(m.warnings, `reasoning_effort was set to "none", because the model refuses `+reason)
	}
	m.addFloat("temperature", params.Temperature)
	m.addFloat("top_p", params.TopP)
	if request.Stream != nil {
		m.add("stream", "true")
	}
	over.addParams(m, params, request.Stream != nil, q)
	m.addMissing(to.upstream.extraBody)
	m.json = append(m.json, '}')
	b.closing = m.json
	b.measure(history.bytes)
	return b, m.warnings
}

func reasonNotToReason(q quirks, hasTools bool, params *chat.Params) string {
	switch {
	case params.ReasoningEffort != "":
	case q.has(noEffortWithTools) && hasTools:
		return "tools with reasoning on chat completions. The provider setting `wire: responses` allows both."
	case q.has(noEffortWithSampler) && (params.Temperature != nil || params.TopP != nil):
		return "temperature and top_p with reasoning."
	}
	return ""
}

// offerTools adds the tool choice to m, and returns the tools member or nil.
func offerTools(m *members, over wire, q quirks, request *chat.Request) []byte {
	choice, specs := request.ToolChoice, request.Tools.Specs
	if len(specs) == 0 || choice.Mode == chat.ChoiceNone && q.has(forbidByHiding) {
		return nil
	}
	style := toolStyle{over, q & (plainSchemas | flatSchemaRoot | shortDescriptions)}
	narrow := choice.Name != "" && q.has(forceByNarrowing|cannotForce)
	switch {
	case choice.Mode == chat.ChoiceRequired && q.has(cannotForce):
		m.warnings = append(m.warnings, "The model refuses a forced tool_choice, so it was left free to answer without a call.")
	case choice.Name != "" && !narrow:
		m.add("tool_choice", over.namedChoice(choice.Name))
	case choice.Mode != chat.ChoiceAuto:
		m.add("tool_choice", chat.Quote(string(choice.Mode)))
	}
	if narrow {
		if i := slices.IndexFunc(specs, func(spec chat.ToolSpec) bool { return spec.Name == choice.Name }); i >= 0 {
			return style.encode(specs[i : i+1])
		}
	}
	return request.Tools.Encoded(style, style.encode)
}
