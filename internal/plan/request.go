package plan

import (
	"net/http"

	"toolchat/internal/chat"
)

// Request is what a client asks for, apart from its messages. A stored run keeps
// it as JSON, so a change here is a change to the storage format.
type Request struct {
	Caller string `json:"caller"`
	User   string `json:"user,omitzero"`
	Model  string `json:"model,omitzero"`
	// Tools is nil for all tools, and empty for none.
	Tools       []string        `json:"tools,omitzero"`
	ToolSearch  bool            `json:"tool_search,omitzero"`
	ToolChoice  chat.ToolChoice `json:"tool_choice,omitzero"`
	ClientTools []chat.ToolSpec `json:"client_tools,omitzero"`
	// HandBack is the API's `execute: false`.
	HandBack bool `json:"hand_back,omitzero"`
	// MaxSteps is 0 for the default.
	MaxSteps     int         `json:"max_steps,omitzero"`
	Params       chat.Params `json:"params,omitzero"`
	Conversation string      `json:"conversation,omitzero"`
	// Invocation asks for one tool to be run, with no model.
	Invocation bool `json:"invocation,omitzero"`
	// Compatible applies the rules of the OpenAI-compatible route.
	Compatible bool `json:"compatible,omitzero"`
	// Forwarded names the headers that Header had when the run began.
	Forwarded []string `json:"forwarded,omitzero"`

	// Header holds the client's headers that tools may get. It is never stored.
	Header    http.Header `json:"-"`
	RequestID string      `json:"-"`
}
