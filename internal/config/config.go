// Package config reads the service's settings from flags, the environment and
// a file, and says where a wrong one was written.
package config

import (
	"os"
	"time"

	"go.yaml.in/yaml/v4"

	"toolchat/internal/access"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
	"toolchat/internal/tools/builtin"
	"toolchat/internal/tools/httptool"
	"toolchat/internal/tools/mcp"
	"toolchat/internal/tools/openapi"
)

// AuthNone is the value of Auth for a service behind a gateway that checks callers.
const AuthNone = "none"

// Config is all settings. A field's json tag is its key in the file, and its
// env tag is the variable that beats the file.
type Config struct {
	// Listen is the API's address, as host:port.
	Listen string `json:"listen" env:"TOOLCHAT_LISTEN"`
	// MetricsListen moves /metrics to a listener of its own.
	MetricsListen string `json:"metrics_listen" env:"TOOLCHAT_METRICS_LISTEN"`
	// Auth is empty or AuthNone.
	Auth string `json:"auth" env:"TOOLCHAT_AUTH"`
	// APIKey has all rights. A file names its keys under Keys instead.
	APIKey string `json:"-" env:"TOOLCHAT_API_KEY"`
	// Model serves requests that name none.
	Model string `json:"model" env:"TOOLCHAT_MODEL"`
	// System goes before the client's messages.
	System string `json:"system" env:"TOOLCHAT_SYSTEM"`
	// LocalModel is the name or GGUF file of the model that runs when no provider is set.
	LocalModel string `json:"local_model" env:"TOOLCHAT_LOCAL_MODEL"`
	// DataDir holds the SQLite file and the local model.
	DataDir string `json:"data_dir" env:"TOOLCHAT_DATA_DIR"`
	// DatabaseURL selects PostgreSQL in place of SQLite.
	DatabaseURL string `json:"database_url" env:"TOOLCHAT_DATABASE_URL"`
	// LogLevel is debug, info, warn or error.
	LogLevel string `json:"log_level" env:"TOOLCHAT_LOG_LEVEL"`

	Limits    Limits                          `json:"limits"`
	Providers map[string]provider.Config      `json:"providers"`
	Models    map[string]provider.ModelConfig `json:"models"`
	Keys      map[string]access.KeyConfig     `json:"keys"`
	CORS      CORS                            `json:"cors"`
	Tools     Tools                           `json:"tools"`

	// Path is the file as it was named, or empty if there is none.
	Path string `json:"-"`
	// Dir is the absolute folder that the file's relative paths start from.
	Dir string `json:"-"`

	// version is the file's state just before it was read.
	version os.FileInfo
	// document returns the file's tree, or nil. The tree is many times the size of
	// the text, so after Load it is parsed again for each fault that needs a line.
	document func() *yaml.Node
	// origins names the variable or flag that set a dotted path.
	origins map[string]string
}

// CORS lets pages of other sites call the API.
type CORS struct {
	// Origins are those sites, such as https://app.example.com.
	Origins []string `json:"origins"`
}

// Tools names the sources of tools and the policy over all of them.
type Tools struct {
	// Builtin is nil for the default set, and empty for none.
	Builtin []string                   `json:"builtin"`
	Weather builtin.WeatherConfig      `json:"weather"`
	Search  builtin.SearchConfig       `json:"search"`
	HTTP    map[string]httptool.Config `json:"http"`
	OpenAPI map[string]openapi.Config  `json:"openapi"`
	MCP     map[string]mcp.Config      `json:"mcp"`
	Policy  []registry.Rule            `json:"policy"`
	// Repair mends arguments that have only one possible meaning.
	Repair bool `json:"repair"`
}

// Limits bound one run and the whole process.
type Limits struct {
	// MaxSteps caps a request's max_steps.
	MaxSteps int `json:"max_steps"`
	// MaxCalls is how many calls of one reply are run.
	MaxCalls int `json:"max_calls"`
	// MaxRunTokens is how many tokens a run may use over all its steps.
	MaxRunTokens int `json:"max_run_tokens"`
	// MaxRepeats is how often a call may come back with the same result.
	MaxRepeats int `json:"max_repeats"`
	// RunTimeout is how long a run may take.
	RunTimeout time.Duration `json:"run_timeout"`
	// MaxConcurrentRuns is how many runs the process takes at once.
	MaxConcurrentRuns int `json:"max_concurrent_runs"`
	// MaxBodyBytes is the size of the largest request.
	MaxBodyBytes int64 `json:"max_body_bytes"`
	// MaxBufferedBytes is the size of all request bodies held at once.
	MaxBufferedBytes int64 `json:"max_buffered_bytes"`
	// ApprovalTTL is how long an approval waits before it counts as a denial.
	ApprovalTTL time.Duration `json:"approval_ttl"`
	// Retention is how long stored runs are kept. 0 is for ever.
	Retention time.Duration `json:"retention"`
	// Lease is how long a replica that has gone silent keeps its stored runs.
	Lease time.Duration `json:"lease" env:"TOOLCHAT_LEASE"`
	// DrainTimeout is how long a stopping process waits for runs. It defaults to RunTimeout.
	DrainTimeout time.Duration `json:"drain_timeout"`
}

func defaults() *Config {
	return &Config{
		Listen:   "127.0.0.1:8080",
		LogLevel: "info",
		Tools:    Tools{Repair: true},
		Limits: Limits{
			MaxSteps:          25,
			MaxCalls:          128,
			MaxRunTokens:      2_000_000,
			MaxRepeats:        4,
			RunTimeout:        10 * time.Minute,
			MaxConcurrentRuns: 10_000,
			MaxBodyBytes:      32 << 20,
			MaxBufferedBytes:  1 << 30,
			ApprovalTTL:       7 * 24 * time.Hour,
			Lease:             15 * time.Second,
		},
		origins: map[string]string{},
	}
}
