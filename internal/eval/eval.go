// Package eval asks a running service a set of questions, and reports how often
// its model ran the right tools with the right arguments.
package eval

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/problem"
	"toolchat/internal/registry"
)

// Options says whom to ask, and how.
type Options struct {
	// URL is the service's, such as http://127.0.0.1:8080.
	URL    string
	APIKey string
	// Model may be empty, for the service's default.
	Model string
	// Force binds the first step to the first expected tool, which measures the
	// arguments of a model that cannot choose. Cases without calls are left out.
	Force bool
	// Request holds more fields for every request, such as a temperature.
	Request map[string]jsontext.Value
}

// run is the part of the service's reply that is judged.
type run struct {
	Output     string               `json:"output"`
	Executions []registry.Execution `json:"executions"`
	Messages   []struct {
		ToolCallID string `json:"tool_call_id"`
		Content    any    `json:"content"`
	} `json:"messages"`
}

// Run asks the questions one by one, and writes a line for each and then the totals to out.
func Run(ctx context.Context, cases []Case, opts Options, out io.Writer) error {
	var totals tally
	for _, c := range cases {
		if opts.Force && len(c.Calls) == 0 {
			continue
		}
		got, failure, err := ask(ctx, c, opts)
		if err != nil {
			return err
		}
		verdict := judge(c, got, failure)
		totals.add(c, got, verdict)
		verdict.print(out, c, got)
	}
	totals.print(out)
	return nil
}

// ask returns a failure for a run that the model or its provider broke, which
// counts against it, and an error when no question can be asked at all.
func ask(ctx context.Context, c Case, opts Options) (got run, failure problem.Code, err error) {
	fields := map[string]any{}
	for name, value := range opts.Request {
		fields[name] = value
	}
	fields["messages"] = []map[string]string{{"role": "user", "content": c.Question}}
	if opts.Model != "" {
		fields["model"] = opts.Model
	}
	if opts.Force {
		fields["tool_choice"] = c.Calls[0].Name
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return run{}, "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(opts.URL, "/")+"/v1/chat", bytes.NewReader(body))
	if err != nil {
		return run{}, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if opts.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+opts.APIKey)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return run{}, "", fmt.Errorf("%w; start the service first, or give its address with --url", err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusOK {
		err = json.UnmarshalRead(reply.Body, &got)
		return got, "", err
	}

	var refusal struct {
		Code   problem.Code `json:"code"`
		Detail string       `json:"detail"`
		Run    run          `json:"run"`
	}
	if err := json.UnmarshalRead(reply.Body, &refusal); err != nil || refusal.Code == "" {
		return run{}, "", fmt.Errorf("the reply, %s, is not toolchat's; check --url", reply.Status)
	}
	switch refusal.Code {
	case problem.ProviderError, problem.ProviderTimeout, problem.ContextOverflow:
		return refusal.Run, refusal.Code, nil
	default:
		return run{}, "", fmt.Errorf("the service answered %s: %s", refusal.Code, refusal.Detail)
	}
}
