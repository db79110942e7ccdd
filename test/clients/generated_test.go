//go:build external

package clients_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/tools/builtin/builtintest"
)

// TestGeneratedClients runs the commands of docs/clients.md on a copy of the examples.
func TestGeneratedClients(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	examples := filepath.Join(root, "examples", "clients")
	// Only what git knows, since somebody may have generated clients in place.
	for name := range strings.FieldsSeq(run(t, checkout, nil, "git", "ls-files", "api", "examples/clients")) {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		must(t, err)
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), content, 0o644))
	}
	blocks := blocksOf(t, "clients.md")
	commands := map[string][]string{}
	for _, block := range blocks {
		commands[block.heading] = append(commands[block.heading], block.text)
	}
	run(t, examples, nil, "sh", "-ec", commands["Get openapi-generator"][0])

	for _, language := range []string{"Java", "Python", "TypeScript", "Go"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(examples, strings.ToLower(language))
			run(t, dir, nil, "sh", "-ec", commands[language][0])
			number := "9007199254740993"
			if language == "TypeScript" {
				number = "9007199254740991" // JavaScript holds no more.
			}
			for _, wire := range []string{"chat", "responses"} {
				service, model := serveExample(t, wire, number)
				output := run(t, dir, []string{"TOOLCHAT_URL=" + service.URL, "TOOLCHAT_API_KEY=" + apiKey}, "sh", "-ec", commands[language][1])
				if want := blocks[0].text; output != want {
					t.Fatalf("on the %s wire it printed:\n%swant:\n%s", wire, output, want)
				}
				checkEcho(t, model.Requests(), wire, number)
			}
		})
	}
}

// serveExample starts the examples' service, on a model whose first replies hold
// all that a generator could lose: state, a null content, parts and a large number.
func serveExample(t *testing.T, wire, number string) (*apptest.Service, *providertest.Server) {
	first := thoughtful(providertest.Call{ID: "call_1", Name: "calculate", Arguments: arguments["calculate"]})
	second := providertest.Calls(providertest.Call{ID: "call_2", Name: "calculate", Arguments: `{"expression":"456 * 123"}`})
	second.State = map[string]string{
		"content":           `[{"type":"thinking","thinking":[{"type":"text","text":"Once more."}]}]`,
		"reasoning_details": `[{"type":"reasoning.encrypted","data":"sealed","serial":` + number + `}]`,
	}
	model := providertest.New(t, first, second, providertest.Text("123 times 456 is 56088."),
		providertest.Calls(providertest.Call{ID: "call_3", Name: "get_weather", Arguments: `{"city":"Paris"}`}),
		providertest.Text("It is overcast in Paris."))
	config, err := os.ReadFile(filepath.Join(checkout, "examples", "clients", "toolchat.yaml"))
	must(t, err)
	weather := builtintest.NewOpenMeteo(t)
	return apptest.Start(t, apptest.Options{
		Config: fmt.Sprintf("%sproviders: {scripted: {base_url: %q, wire: %s}}\n", config, model.URL, wire),
		Env: map[string]string{
			"TOOLCHAT_API_KEY": apiKey, "OPENAI_BASE_URL": "",
			"TOOLCHAT_GEOCODING_URL": weather.GeocodingURL, "TOOLCHAT_WEATHER_URL": weather.ForecastURL,
		},
	}), model
}

// checkEcho looks at the model's last request, whose transcript has been through the client.
func checkEcho(t *testing.T, requests []providertest.Request, wire, number string) {
	t.Helper()
	last := requests[len(requests)-1]
	state := []string{"items"}
	if wire == "chat" {
		state = []string{"signature", "reasoning", "details", "blocks"}
		const path = "messages.3.[content.0.thinking.0.text,reasoning_details.0.serial]"
		if got, want := last.Get(path).Raw, `["Once more.",`+number+`]`; got != want {
			t.Errorf("the second reply came back with %s, want %s", got, want)
		}
	}
	if got := stateIn(last); !slices.Equal(got, state) {
		t.Errorf("on the %s wire the state that came back is %v, want %v", wire, got, state)
	}
	if result := last.Last().Content; !strings.Contains(result, "4.2") {
		t.Errorf("the approved call gave %q", result)
	}
}
