package schema_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/schema"
)

const order = `{
	"type": "object", "additionalProperties": false, "required": ["id"],
	"$defs": {"line": {"type": "object", "required": ["sku"], "properties": {"sku": {"type": "string"}, "count": {"type": "integer", "minimum": 1}}}},
	"properties": {
		"id": {"type": "integer"}, "price": {"type": "number"}, "gift": {"type": "boolean"}, "zip": {"type": "string"},
		"size": {"enum": ["S", "M"]}, "code": {"type": "string", "pattern": "^(?!x)[a-z]+$"},
		"lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
		"page": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
		"main": {"anyOf": [{"$ref": "#/$defs/line"}, {"type": "null"}]},
		"either": {"oneOf": [
			{"type": "object", "required": ["a"], "properties": {"a": {"type": "integer"}}},
			{"type": "object", "required": ["b"]}]}
	}}`

func compile(t testing.TB, source string) *schema.Schema {
	t.Helper()
	compiled, err := schema.CompileParameters(jsontext.Value(source))
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestRepairMendsWhatHasOneMeaning(t *testing.T) {
	compiled := compile(t, order)
	for written, want := range map[string]string{
		`{ "id": 1152921504606846977, "price": 1.10 }`:         `{ "id": 1152921504606846977, "price": 1.10 }`,
		`{"id":"1152921504606846977","price":"1.10"}`:          `{"id":1152921504606846977,"price":1.10}`,
		`{"id":1,"gift":"true","zip":10115}`:                   `{"gift":true,"id":1,"zip":"10115"}`,
		`{"id":1,"zip":null,"page":null}`:                      `{"id":1,"page":null}`,
		`{"id":1,"page":"2","main":{"sku":"a","count":"3"}}`:   `{"id":1,"main":{"count":3,"sku":"a"},"page":2}`,
		`{"id":1,"lines":"[{\"sku\":\"a\",\"count\":\"3\"}]"}`: `{"id":1,"lines":[{"count":3,"sku":"a"}]}`,
	} {
		got, repairs, err := compiled.Repair(written)
		if err != nil || got != want || (len(repairs) > 0) != (written != want) {
			t.Errorf("%s: got %s, %q, %v", written, got, repairs, err)
		}
		if err := compiled.Validate(written); (err == nil) != (written == want) {
			t.Errorf("%s: Validate gives %v", written, err)
		}
	}
}

func TestErrorNamesTheFieldAndWhatWasExpected(t *testing.T) {
	compiled := compile(t, order)
	for written, want := range map[string]string{
		`{}`:                     "id: is required",
		`{"id":null}`:            "id: is required",
		`{"id":"007"}`:           "id: expected integer, got string",
		`{"id":"1.5"}`:           "id: expected integer, got string",
		`{"id":1,"price":"1,5"}`: "price: expected number, got string",
		`{"id":1,"gift":"yes"}`:  "gift: expected boolean, got string",
		`{"id":1,"zip":1.10}`:    "zip: expected string, got number",
		`{"id":1,"size":"XL"}`:   "size: value must be one of 'S', 'M'",
		`{"id":1,"code":"xy"}`:   "code: 'xy' does not match pattern",
		`{"id":1,"colour":1}`:    "colour: is not a known field",
		`{"id":1,"page":"two"}`:  "page: expected integer or null",
		`{"id":1,"lines":"a"}`:   "lines: expected array, got string",
		`{"id":1,"lines":[{"sku":"a"},{"sku":"b","count":0}]}`: "lines[1].count: minimum: got 0, want 1",
		`{"id":1,"either":{"a":"1"}}`:                          "either: fits none of the allowed forms",
		`{"id":1,"either":{"a":1,"b":2}}`:                      "either: fits several",
		`{"id":1e999999}`:                                      "more than 1000 digits",
	} {
		if _, _, err := compiled.Repair(written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", written, err, want)
		}
	}
}

func TestBadSchemaIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	doubling := `"d0":{}`
	for i := 1; i < 40; i++ {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i-1)
	}
	for source, want := range map[string]string{
		`{"type":`:                                    "not JSON",
		`{"type":"string"}`:                           "must describe an object",
		`true`:                                        "must describe an object",
		`{"properties":{"a":{"type":"text"}}}`:        "properties.a.type",
		`{"properties":{"a":{"pattern":"("}}}`:        "properties.a.pattern",
		`{"$ref":"#/$defs/missing"}`:                  "not a usable",
		`{"$ref":"other.json"}`:                       "not a usable",
		`{"$ref":` + chat.Quote("file://"+file) + `}`: "not a usable",
		`{"properties":{"a":{"$ref":"#/$defs/d39"}},"$defs":{` + doubling + `}}`: "subschemas",
	} {
		if _, err := schema.CompileParameters(jsontext.Value(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", source, err, want)
		}
	}
}

func FuzzRepair(f *testing.F) {
	compiled := compile(f, order)
	f.Add(`{"id":"1","lines":"[{\"sku\":5,\"count\":null}]","main":"{}","page":"1e2"}`)
	f.Fuzz(func(t *testing.T, written string) {
		if !jsontext.Value(written).IsValid() {
			return
		}
		repaired, repairs, err := compiled.Repair(written)
		if err == nil && (compiled.Validate(repaired) != nil || len(repairs) == 0 && repaired != written) {
			t.Fatalf("%s became %s", written, repaired)
		}
	})
}
