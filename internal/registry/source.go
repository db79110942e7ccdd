package registry

// SourceState says whether a source of tools can be used.
type SourceState string

// The states of a source.
const (
	SourceReady    SourceState = "ready"
	SourceStarting SourceState = "starting"
	SourceDown     SourceState = "down"
)

// SourceStatus is the health of a source that imports tools in bulk.
type SourceStatus struct {
	// Name is the Source of its tools: "mcp:files".
	Name  string
	State SourceState
	// Error says why the source is down. Callers see it, so it holds no secrets.
	Error string
	// Skipped lists what the source offers but could not be made a tool.
	Skipped []Skipped
}

// Skipped is a tool that a source left out, and why.
type Skipped struct {
	Name   string
	Reason string
}
