package builtin_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/setting"
	"toolchat/internal/tools/builtin"
)

// caller returns a function that runs the named tool as the loop does, with one retry.
func caller(t *testing.T, cfg builtin.Config, name, argument string) func(text string) registry.Result {
	t.Helper()
	tools, err := builtin.Tools([]string{name}, cfg, nil)
	if err != nil {
		t.Fatal(err)
	}
	tooling, err := registry.New(tools, registry.Options{Rules: []registry.Rule{{Match: name, Retries: new(1)}}})
	if err != nil {
		t.Fatal(err)
	}
	binding, err := tooling.Bind(registry.Selection{})
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) registry.Result {
		arguments, err := json.Marshal(map[string]string{argument: text})
		if err != nil {
			t.Error(err)
		}
		prepared := binding.Prepare(chat.ToolCall{ID: "call_1", Name: name, Arguments: string(arguments)}, chat.Receipt{}, 1, &registry.Scope{})
		if prepared.Rejected != nil {
			return *prepared.Rejected
		}
		return prepared.Run(t.Context(), 0, 1)
	}
}

func wantFailure(t *testing.T, result registry.Result, part string) {
	t.Helper()
	if result.Execution.Status != registry.Failed || !strings.Contains(result.Text, part) {
		t.Errorf("got %s %q, want a failure with %q", result.Execution.Status, result.Text, part)
	}
}

func TestToolsAreChosenByName(t *testing.T) {
	for _, test := range []struct{ names, want []string }{
		{nil, []string{"get_weather", "calculate", "search_web"}},
		{[]string{}, nil},
		{[]string{"search_web", "calculate"}, []string{"search_web", "calculate"}},
	} {
		tools, err := builtin.Tools(test.names, builtin.Config{}, nil)
		var got []string
		for _, tool := range tools {
			got = append(got, tool.Name)
			if tool.Effect != registry.Read {
				t.Errorf("%s has the effect %q", tool.Name, tool.Effect)
			}
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("Tools(%q) = %q, %v", test.names, got, err)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, test := range []struct {
		names []string
		cfg   builtin.Config
		want  string
	}{
		{names: []string{"calculate", "weather"}, want: `builtin.1: there is no built-in tool "weather"; choose from get_weather,`},
		{names: []string{"calculate", "calculate"}, want: `builtin.1: "calculate" is listed twice`},
		{cfg: builtin.Config{Weather: builtin.WeatherConfig{ForecastURL: "localhost:80?apikey=secret"}}, want: "weather.forecast_url: write a URL"},
		{cfg: builtin.Config{Search: builtin.SearchConfig{SearXNGURL: "ftp://user:secret@search"}}, want: "search.searxng_url: write a URL"},
		{cfg: builtin.Config{Search: builtin.SearchConfig{Provider: "brave"}}, want: "search.provider: brave needs brave_api_key"},
		{cfg: builtin.Config{Search: builtin.SearchConfig{Provider: "bing"}}, want: `search.provider: there is no provider "bing"`},
		{cfg: builtin.Config{Search: builtin.SearchConfig{TavilyAPIKey: "secret\nb"}}, want: "search.tavily_api_key: write it on one line"},
	} {
		_, err := builtin.Tools(test.names, test.cfg, nil)
		if _, ok := errors.AsType[*setting.Error](err); !ok || !strings.HasPrefix(err.Error(), test.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestCalculate(t *testing.T) {
	calculate := caller(t, builtin.Config{}, "calculate", "expression")
	if got := calculate("123 * 456").Text; got != "56088" {
		t.Errorf("got %q", got)
	}
	wantFailure(t, calculate("1/0"), "division by zero")
}
