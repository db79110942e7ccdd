package eval_test

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/app/apptest"
	"toolchat/internal/eval"
	"toolchat/internal/provider/providertest"
)

func calculates(arguments string) providertest.Reply {
	return providertest.Calls(providertest.Call{ID: rand.Text(), Name: "calculate", Arguments: arguments})
}

func evaluate(t *testing.T, file string, opts eval.Options) (string, error) {
	t.Helper()
	cases, err := eval.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	var report strings.Builder
	err = eval.Run(t.Context(), cases, opts, &report)
	return report.String(), err
}

func TestReport(t *testing.T) {
	const file = "\uFEFF" + `{"question": "right", "calls": [{"name": "calculate", "args": {"expression": "6 *\\* *7"}, "result": "^42$"}], "answer": "forty"}` + "\r\n\r\n" + `
		{"question": "repaired", "calls": [{"name": "calculate", "result": "^42$"}], "answer": "42"}
		{"question": "second try", "calls": [{"name": "calculate", "result": "^42$"}]}
		{"question": "other sum", "calls": [{"name": "calculate", "result": "^42$"}]}
		{"question": "never ran", "calls": [{"name": "calculate"}]}
		{"question": "half", "calls": [{"name": "calculate"}, {"name": "get_weather"}]}
		{"question": "plain"}
		{"question": "needless"}
		{"question": "broken"}`
	done := providertest.Text("Forty-two.")
	model := providertest.New(t,
		calculates(`{"expression":"6 * 7"}`), done,
		calculates(`"{\"expression\":\"42\"}"`), done,
		calculates(`{"sum":"42"}`), calculates(`{"expression":"42"}`), done,
		calculates(`{"expression":"420"}`), done,
		calculates(`{}`), done,
		calculates(`{"expression":"1"}`), done,
		done,
		calculates(`{"expression":"1"}`), done,
		providertest.Fail(http.StatusBadRequest, `{"error": {"message": "This model's maximum context length is 8 tokens.", "code": "context_length_exceeded"}}`),
	)
	got, err := evaluate(t, file, eval.Options{URL: apptest.Start(t, apptest.Options{Provider: model.URL}).URL})
	want := strings.ReplaceAll(`ok               right
wrong answer     repaired
                   calculate '{"expression":"42"}': ok
                   said "Forty-two."
ok               second try
wrong args       other sum
                   calculate '{"expression":"420"}': ok
                   said "Forty-two."
wrong args       never ran
                   calculate '{}': invalid_arguments
                   said "Forty-two."
wrong tool       half
                   calculate '{"expression":"1"}': ok
                   said "Forty-two."
ok               plain
wrong tool       needless
                   calculate '{"expression":"1"}': ok
                   said "Forty-two."
context_overflow broken
                   said ""

Right tools                  5/6  83%
Right tools and arguments    3/6  50%
No tool when none is needed  1/3  33%
Right answer                 1/2  50%
8 calls, of which 1 repaired and 2 invalid; 1 failed runs
`, "'", "`")
	if err != nil || got != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestOptionsReachTheModel(t *testing.T) {
	const file, key = `{"question": "plain"}` + "\n" + `{"question": "sum", "calls": [{"name": "calculate"}]}`, "a-long-enough-key-for-a-test"
	model := providertest.New(t, calculates(`{"expression":"1"}`), providertest.Text("1"))
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Env: map[string]string{"TOOLCHAT_API_KEY": key}})
	opts := eval.Options{URL: service.URL + "/", Model: "other", Force: true, Request: map[string]jsontext.Value{"seed": []byte("9007199254740993")}}
	if _, err := evaluate(t, file, opts); err == nil || !strings.Contains(err.Error(), "unauthorized") {
		t.Errorf("without the key: %v", err)
	}

	opts.APIKey = key
	if _, err := evaluate(t, file, opts); err != nil {
		t.Fatal(err)
	}
	first := model.Requests()[0]
	if first.Last().Content != "sum" || first.Get("model").String() != "other" || first.Get("seed").Raw != "9007199254740993" || !first.Get("tool_choice").Exists() {
		t.Errorf("the model got %s", first.Body)
	}

	service.Stop()
	if _, err := evaluate(t, file, opts); err == nil || !strings.Contains(err.Error(), "start the service first") {
		t.Errorf("with no service: %v", err)
	}
}

func TestParse(t *testing.T) {
	if cases, err := eval.Parse(eval.Builtin); err != nil || len(cases) != 32 {
		t.Errorf("the built-in set has %d cases: %v", len(cases), err)
	}
	for file, want := range map[string]string{
		"\n":                                "there are no cases",
		"\n{\n":                             "line 2",
		`{"calls": []}`:                     "the question is missing",
		`{"question": "q", "tool": "t"}`:    `"tool"`,
		`{"question": "q", "calls": [{}]}`:  "a call has no name",
		`{"question": "q", "answer": "(1"}`: "missing closing )",
	} {
		if _, err := eval.Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v, want %q", file, err, want)
		}
	}
}
