package provider

import "toolchat/internal/chat"

const maxShortDescription = 1024

// toolStyle is all that the encoding of a list of tools depends on.
type toolStyle struct {
	wire   wire
	quirks quirks
}

func (s toolStyle) encode(specs []chat.ToolSpec) []byte {
	out := []byte(`,"tools":[`)
	for i, spec := range specs {
		if i > 0 {
			out = append(out, ',')
		}
		if s.quirks.has(shortDescriptions) {
			spec.Description = chat.Clip(spec.Description, maxShortDescription)
		}
		spec.Parameters = portableSchema(string(spec.Parameters), s.quirks)
		out = s.wire.appendTool(out, spec)
	}
	return append(out, ']')
}

// appendFunction appends the members that describe a tool on either wire.
func appendFunction(out []byte, tool chat.ToolSpec) []byte {
	out = chat.AppendQuoted(append(out, `"name":`...), tool.Name)
	if tool.Description != "" {
		out = chat.AppendQuoted(append(out, `,"description":`...), tool.Description)
	}
	return append(append(out, `,"parameters":`...), tool.Parameters...)
}
