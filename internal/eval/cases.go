package eval

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json"
)

// Builtin holds questions for the built-in tools, in five languages. They and
// their expected calls are model-labelled.
//
//go:embed questions.jsonl
var Builtin []byte

// Case is a question and what should happen when it is asked.
type Case struct {
	Question string `json:"question"`
	// Calls should all run, in any order. None means that no tool should.
	Calls []Call `json:"calls"`
	// Answer, if given, must match the model's final answer.
	Answer *Pattern `json:"answer"`
}

// Call is an expected execution of a tool.
type Call struct {
	Name string `json:"name"`
	// Args must match the named arguments: a string's text, or another value's JSON.
	Args map[string]Pattern `json:"args"`
	// Result, if given, must match the tool's message. It suits arguments that have many right spellings.
	Result *Pattern `json:"result"`
}

// Pattern is a regular expression that ignores case and may match anywhere.
type Pattern struct{ compiled *regexp.Regexp }

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.compiled, err = regexp.Compile("(?i)" + string(text))
	return err
}

// matches is true of an absent pattern.
func (p *Pattern) matches(text string) bool {
	return p == nil || p.compiled == nil || p.compiled.MatchString(text)
}

// Parse reads one case from each line that is not blank.
func Parse(file []byte) ([]Case, error) {
	const example = `{"question": "What is 6 * 7?", "calls": [{"name": "calculate", "result": "^42$"}]}`
	var cases []Case
	for i, line := range bytes.Split(bytes.TrimPrefix(file, []byte("\uFEFF")), []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		parsed, err := parseCase(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w; write each case on one line, such as %s", i+1, err, example)
		}
		cases = append(cases, parsed)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("there are no cases; write one on each line, such as %s", example)
	}
	return cases, nil
}

func parseCase(line []byte) (Case, error) {
	var parsed Case
	if err := json.Unmarshal(line, &parsed, json.RejectUnknownMembers(true)); err != nil {
		return Case{}, err
	}
	if parsed.Question == "" {
		return Case{}, errors.New("the question is missing")
	}
	for _, call := range parsed.Calls {
		if call.Name == "" {
			return Case{}, errors.New("a call has no name")
		}
	}
	return parsed, nil
}
