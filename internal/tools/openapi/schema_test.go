package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/registry"
	"toolchat/internal/tools/openapi"
)

// toolWith returns a tool whose body has the given properties.
func toolWith(t *testing.T, properties, definitions string) registry.Tool {
	t.Helper()
	tools, status := load(t, openapi.Config{BaseURL: anywhere, Spec: write(t, "a.yaml", `
openapi: 3.1.0
paths: {/a: {post: {requestBody: {content: {application/json: {schema: {properties: {`+properties+`}}}}}}}}
`+definitions)})
	if len(tools) != 1 {
		t.Fatalf("%s: %+v", properties, status)
	}
	return tools[0]
}

func TestSchemasAreTranslatedAndMended(t *testing.T) {
	const definitions = `
Name: {type: string, description: general, maxLength: 9, enum: [a, b]}
Cat: {type: object}
Loop: {$ref: "#/Loop"}`
	for written, want := range map[string]string{
		`{type: string, nullable: true, enum: [a]}`:                                                `{"type":["string","null"],"enum":["a",null]}`,
		`{type: [integer, null], exclusiveMaximum: 5, const: 1}`:                                   `{"type":["integer","null"],"enum":[1],"exclusiveMaximum":5}`,
		`{nullable: true, oneOf: [{type: string}, {type: integer}]}`:                               `{"anyOf":[{"type":"string"},{"type":"integer"},{"type":"null"}]}`,
		`{$ref: "#/Name", description: particular}`:                                                `{"type":"string","enum":["a","b"],"maxLength":9,"description":"particular"}`,
		`{allOf: [{$ref: "#/Name"}, {maxLength: 3, enum: [b]}]}`:                                   `{"type":"string","enum":["b"],"maxLength":3,"description":"general"}`,
		`{type: integer, enum: [18446744073709551615, "2"]}`:                                       `{"type":"integer","enum":[18446744073709551615,2]}`,
		`{type: string, enum: [1.10, 007, no, 2024-01-01], default: 1}`:                            `{"type":"string","enum":["1.10","007","no","2024-01-01"],"default":"1"}`,
		`{type: Int, minimum: low, multipleOf: 0, maxLength: -1}`:                                  `{"type":"integer"}`,
		`{type: string, pattern: "(", example: x, xml: {}, $id: a}`:                                `{"type":"string"}`,
		`{type: string, pattern: "^(?!x)"}`:                                                        `{"type":"string","pattern":"^(?!x)"}`,
		`{type: array, enum: [a], uniqueItems: True}`:                                              `{"type":"array","uniqueItems":true,"items":{}}`,
		`{properties: {a: {required: true}}, additionalProperties: {}}`:                            `{"properties":{"a":{}},"required":["a"],"additionalProperties":{}}`,
		`{type: object, required: [a], properties: {a: {readOnly: true}}}`:                         `{"type":"object"}`,
		`{oneOf: [{$ref: "#/Cat"}], discriminator: {propertyName: kind, mapping: {cat: "#/Cat"}}}`: `{"anyOf":[{"type":"object","description":"With kind \"cat\"."}]}`,
		`{minimum: "1", maxLength: 12.0}`:                                                          `{"minimum":1,"maxLength":12.0}`,
		`{$ref: "#/Loop"}`:                                                                         `{}`,
	} {
		if got := gjson.GetBytes(toolWith(t, "v: "+written, definitions).Parameters.JSON(), "properties.v").Raw; got != want {
			t.Errorf("%s\n got %s\nwant %s", written, got, want)
		}
	}
}

func TestArgumentsAreHeldToTheWholeSchema(t *testing.T) {
	const definitions = `
Root: {const: root}
Chain: {properties: {next: {$ref: "#/Chain"}}, required: [next]}`
	for _, c := range []struct{ schema, valid, invalid string }{
		{`{not: {$ref: "#/Root"}}`, `"bob"`, `"root"`},
		{`{allOf: [{if: {required: [a]}, then: {required: [b]}}, {if: {required: [c]}, else: {required: [d]}}]}`, `{"a":1,"b":1,"c":1}`, `{"a":1,"b":1}`},
		{`{dependentRequired: {a: [b]}, anyOf: [{type: object}]}`, `{"a":1,"b":1}`, `{"a":1}`},
		{`{propertyNames: {maxLength: 1}}`, `{"a":1}`, `{"ab":1}`},
		{`{type: array, contains: {const: 1}, maxContains: 1}`, `[1,2]`, `[1,1]`},
		{`{type: array, prefixItems: [{type: boolean}], items: false}`, `[true]`, `[true,true]`},
		{`{type: array, prefixItems: [{type: boolean}], items: {type: object}}`, `[true,{}]`, `[{}]`},
		{`{patternProperties: {"^x": {type: object}}, additionalProperties: false}`, `{"x1":{}}`, `{"y":{}}`},
		{`{oneOf: [{required: [card]}, {required: [iban]}]}`, `{"card":1}`, `{"card":1,"iban":1}`},

		// What cannot be taken at its word accepts more, never less.
		{`{type: object, oneOf: [{properties: {a: {}}}, {required: [a]}]}`, `{"a":1}`, `1`},
		{`{type: object, not: {$ref: "#/Chain"}}`, `{}`, `1`},
		{`{type: object, not: {type: int}}`, `{}`, `1`},
		{`{type: object, patternProperties: {"(": {}}, additionalProperties: false}`, `{"(":1}`, `1`},
	} {
		parameters := toolWith(t, "v: "+c.schema, definitions).Parameters
		if err := parameters.Validate(`{"v":` + c.valid + `}`); err != nil || parameters.Validate(`{"v":`+c.invalid+`}`) == nil {
			t.Errorf("%s became %s: %v", c.schema, parameters.JSON(), err)
		}
	}
}

func TestConditionOnTheWholeBodyIsKept(t *testing.T) {
	tools, _ := load(t, openapi.Config{BaseURL: anywhere, Spec: write(t, "a.yaml", `
openapi: 3.1.0
paths: {/a: {post: {requestBody: {content: {application/json: {schema: {properties: {a: {}, b: {}}, not: {required: [a, b]}}}}}}}}`)})
	if parameters := tools[0].Parameters; parameters.Validate(`{"body":{"a":1}}`) != nil || parameters.Validate(`{"body":{"a":1,"b":1}}`) == nil {
		t.Errorf("got %s", parameters.JSON())
	}
}

func TestYAMLAliasesAndMerges(t *testing.T) {
	tool := toolWith(t, "a: &a {type: string, maxLength: 1}, b: *a, c: {maxLength: 2, <<: [*a, {type: integer}]}", "")
	want := `{"a":{"type":"string","maxLength":1},"b":{"type":"string","maxLength":1},"c":{"type":"string","maxLength":2}}`
	if got := gjson.GetBytes(tool.Parameters.JSON(), "properties").Raw; got != want {
		t.Errorf("got %s", got)
	}
}

func TestCyclesAreCheckedAtEveryDepth(t *testing.T) {
	tool := toolWith(t, `pet: {$ref: "#/Pet"}, tree: {$ref: "#/Tree"}`, `
Pet:
  type: object
  properties: {mother: {anyOf: [{$ref: "#/Pet"}, {type: "null"}]}}
  oneOf: [{$ref: "#/Cat"}, {$ref: "#/Dog"}]
Cat: {allOf: [{$ref: "#/Pet"}, {required: [lives], properties: {lives: {type: integer}}}]}
Dog: {allOf: [{$ref: "#/Pet"}, {required: [bark]}]}
Tree: {oneOf: [{type: integer}, {type: array, items: {$ref: "#/Tree"}}]}`)
	pet := func(eldest string) string {
		return `{"pet":` + strings.Repeat(`{"bark":1,"mother":`, 25) + eldest + strings.Repeat("}", 26)
	}
	for args, valid := range map[string]bool{
		pet(`null`): true, pet(`{"lives":9}`): true, pet(`{}`): false, pet(`{"lives":"many"}`): false,
		`{"tree":[1,[[[2]]]]}`: true, `{"tree":[1,[[["x"]]]]}`: false,
	} {
		if err := tool.Parameters.Validate(args); (err == nil) != valid {
			t.Errorf("%s: got %v with %s", args, err, tool.Parameters.JSON())
		}
	}
}

func TestLargeArgumentsLoseDetailFirst(t *testing.T) {
	for name, level := range map[string]string{
		"properties":   `S%d: {type: object, properties: {a: {$ref: "#/S%d"}, b: {$ref: "#/S%[2]d"}, top: {$ref: "#/S0"}}}`,
		"alternatives": `S%d: {anyOf: [{$ref: "#/S%d"}, {$ref: "#/S%[2]d", minProperties: 1}]}`,
		"allOf":        `S%d: {allOf: [{$ref: "#/S%d"}, {$ref: "#/S%[2]d"}]}`,
	} {
		definitions := "S60: {type: object}\n"
		for i := range 60 { // Written out, S0 doubles at each level.
			definitions += fmt.Sprintf(level, i, i+1) + "\n"
		}
		tool := toolWith(t, `huge: {$ref: "#/S0"}, small: {properties: {a: {properties: {b: {description: kept}}}}}`, definitions)
		source := tool.Parameters.JSON()
		if len(source) > 32<<10 || !strings.Contains(string(source), "kept") {
			t.Errorf("%s: got %d bytes: %.500s", name, len(source), source)
		}
		if err := tool.Parameters.Validate(`{"huge":` + strings.Repeat(`{"a":`, 30) + `{}` + strings.Repeat("}", 31)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
