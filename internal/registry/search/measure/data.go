package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// question is one line of a BFCL question file, with its answer.
type question struct {
	id, text string
	tools    []chat.ToolSpec
	// calls has the right calls, in each of their accepted forms.
	calls []chat.ToolCall
}

func load(questionsPath, answersPath string) ([]question, error) {
	lines, questionsErr := readLines(questionsPath)
	answers, answersErr := readLines(answersPath)
	if err := errors.Join(questionsErr, answersErr); err != nil {
		return nil, err
	}
	if len(lines) == 0 || len(lines) != len(answers) {
		return nil, fmt.Errorf("there are %d questions and %d answers; each question needs one", len(lines), len(answers))
	}
	questions, names := make([]question, len(lines)), originalNames{}
	for i, line := range lines {
		q := &questions[i]
		q.id = line.Get("id").Str
		for _, text := range line.Get(`question.0.#(role=="user")#.content`).Array() {
			q.text = text.Str
		}
		for _, tool := range line.Get("function").Array() {
			parameters, err := json.Marshal(standardSchema(tool.Get("parameters").Value()), json.Deterministic(true))
			if err != nil {
				return nil, err
			}
			q.tools = append(q.tools, chat.ToolSpec{Name: names.legal(tool.Get("name").Str), Description: tool.Get("description").Str, Parameters: parameters})
		}
		for _, call := range answers[i].Get("ground_truth").Array() {
			for name, accepted := range call.ForEach {
				for _, arguments := range forms(accepted) {
					q.calls = append(q.calls, chat.ToolCall{ID: "call_1", Name: names.legal(name.Str), Arguments: arguments})
				}
			}
		}
		if len(q.calls) == 0 {
			return nil, fmt.Errorf("line %d of %s has no ground_truth", i+1, answersPath)
		}
	}
	return questions, nil
}

// originalNames keeps "a.b" and "a_b" apart, as the sources of tools do.
type originalNames map[string]string

func (taken originalNames) legal(original string) string {
	name := chat.LegalName(original)
	if owner, found := taken[name]; found && owner != original {
		return chat.HashedName(name, original)
	}
	taken[name] = original
	return name
}

func readLines(path string) (lines []gjson.Result, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := jsontext.NewDecoder(file); ; {
		line, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		lines = append(lines, gjson.ParseBytes(line))
	}
}

// typeNames has JSON Schema's names for BFCL's types. Any other, such as "any", is dropped.
var typeNames = map[string]string{
	"dict": "object", "float": "number", "tuple": "array",
	"object": "object", "number": "number", "array": "array", "string": "string", "integer": "integer", "boolean": "boolean",
}

func standardSchema(value any) any {
	schema, isObject := value.(map[string]any)
	if !isObject {
		return value
	}
	if name, _ := schema["type"].(string); typeNames[name] != "" {
		schema["type"] = typeNames[name]
	} else {
		delete(schema, "type")
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, inner := range append(slices.Collect(maps.Values(properties)), schema["items"]) {
		standardSchema(inner)
	}
	return schema
}

// forms returns objects that between them use each accepted value of each member.
// In an answer, every object's members list such values, and "" stands for absence.
func forms(accepted gjson.Result) []string {
	count := 1
	for _, choices := range accepted.ForEach {
		count = max(count, len(choices.Array()))
	}
	all := make([]string, count)
	for i := range all {
		all[i] = form(accepted, i)
	}
	return all
}

func form(value gjson.Result, choice int) string {
	var parts []string
	switch {
	case value.IsObject():
		for name, member := range value.ForEach {
			if choices := member.Array(); len(choices) > 0 {
				if chosen := choices[min(choice, len(choices)-1)]; chosen.Raw != `""` {
					parts = append(parts, name.Raw+":"+form(chosen, choice))
				}
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	case value.IsArray():
		for _, item := range value.Array() {
			parts = append(parts, form(item, choice))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return value.Raw
}
