package api

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
)

var strictly = json.RejectUnknownMembers(true)

// decode reads the request's body into target. Its error names the field at fault.
func (x *exchange) decode(target any) error {
	buffer := getBuffer()
	defer putBuffer(buffer)
	body, err := x.readBody(buffer)
	if err != nil {
		return err
	}
	return decodeBody(body, target)
}

func decodeBody(body []byte, target any) error {
	if jsontext.Value(body).Kind() != '{' {
		return problem.New(problem.InvalidJSON, `The body must be a JSON object in UTF-8, such as {"messages":[{"role":"user","content":"Hello"}]}.`)
	}
	// The view saves a copy of the body, and ends with the call.
	if chat.TooDeep(unsafe.String(&body[0], len(body))) {
		return problem.New(problem.InvalidJSON, "The body may nest at most %d deep.", chat.MaxDepth)
	}
	err := json.Unmarshal(body, target, strictly)
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return syntaxProblem(body, syntax)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return fieldProblem(semantic)
	}
	return err
}

func syntaxProblem(body []byte, err *jsontext.SyntacticError) error {
	before := body[:min(int(err.ByteOffset), len(body))]
	line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
	reason := chat.Excerpt(err.Err.Error())
	if errors.Is(err, io.ErrUnexpectedEOF) {
		reason = "it ends too early"
	}
	invalid := problem.New(problem.InvalidJSON, "The body is not valid JSON at line %d, column %d: %s.", line, column, reason)
	invalid.Field = fieldPath(err.JSONPointer)
	return invalid
}

func fieldProblem(err *json.SemanticError) error {
	field := fieldPath(err.JSONPointer)
	if inMessage, ok := errors.AsType[*chat.FieldError](err); ok {
		return problem.Invalid(field+inMessage.Field, "%s", inMessage.Reason)
	}
	if errors.Is(err, json.ErrUnknownName) {
		return problem.Invalid(field, "is not a known field; the fields here are %s", strings.Join(fieldNames(err.GoType), ", "))
	}
	return problem.Invalid(field, "must be %s", describeType(err.GoType))
}

// fieldPath writes /messages/3/role as messages[3].role.
func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	return chat.Excerpt(strings.TrimPrefix(path.String(), "."))
}

func fieldNames(object reflect.Type) []string {
	names := map[string]bool{}
	for _, field := range reflect.VisibleFields(object) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func describeType(wanted reflect.Type) string {
	if wanted == nil {
		return "of another type"
	}
	switch wanted.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}

// stopList also takes a single string, as OpenAI does.
type stopList []string

func (s *stopList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return json.UnmarshalDecode(dec, (*[]string)(s))
	}
	*s = make(stopList, 1)
	return json.UnmarshalDecode(dec, &(*s)[0])
}

// given returns nil for a null, which SDKs send for what is unset.
func given(value jsontext.Value) jsontext.Value {
	if value.Kind() == 'n' {
		return nil
	}
	return value
}
