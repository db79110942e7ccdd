package builtin_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/registry"
	"toolchat/internal/tools/builtin"
	"toolchat/internal/tools/builtin/builtintest"
)

func searchCaller(t *testing.T, cfg builtin.SearchConfig) func(query string) registry.Result {
	return caller(t, builtin.Config{Search: cfg}, "search_web", "query")
}

func TestSearchWithEachService(t *testing.T) {
	for source, start := range map[string]func(testing.TB) builtin.SearchConfig{
		"SearXNG": builtintest.NewSearXNG, "Brave Search": builtintest.NewBrave,
		"Tavily": builtintest.NewTavily, "Wikipedia (CC BY-SA)": builtintest.NewWikipedia,
	} {
		t.Run(source, func(t *testing.T) {
			search := searchCaller(t, start(t))
			result := gjson.Parse(search("!!g :fr <3 #& eiffel").Text)
			if result.Get("source").Str != source || result.Get("results.#").Int() != 1 || result.Get("results.0.title").Str != "Eiffel Tower" ||
				!strings.HasSuffix(result.Get("results.0.url").Str, "/Eiffel_Tower") ||
				!strings.HasSuffix(result.Get("results.0.snippet").Str, "The Eiffel Tower is 330 metres tall & was finished in 1889.") {
				t.Errorf("got %s", result.Raw)
			}
			if got := search("zzz").Text; !strings.HasPrefix(got, `{"results":[],"note":"Nothing was found.`) {
				t.Errorf("got %s", got)
			}
			wantFailure(t, search(" \n"), "query is empty")
			wantFailure(t, search(strings.Repeat("é", 301)), "longer than 300 characters")
			wantFailure(t, search(strings.Repeat("a ", 51)), "50 words")
		})
	}
}

func TestSearchChoosesItsService(t *testing.T) {
	cfg := builtintest.NewBrave(t)
	cfg.WikipediaURL = builtintest.NewWikipedia(t).WikipediaURL
	for provider, want := range map[string]string{"": "Brave Search", "Wikipedia": "Wikipedia (CC BY-SA)"} {
		cfg.Provider = provider
		if got := gjson.Get(searchCaller(t, cfg)("fuji").Text, "source").Str; got != want {
			t.Errorf("provider %q searched %q", provider, got)
		}
		tools, err := builtin.Tools([]string{"search_web"}, builtin.Config{Search: cfg}, nil)
		if err != nil || strings.Contains(tools[0].Description, "Wikipedia only") != (provider != "") {
			t.Errorf("provider %q gave %v, %v", provider, tools, err)
		}
	}
}

func TestWikipediaLinksAndContact(t *testing.T) {
	cfg := builtintest.NewWikipedia(t)
	if got := gjson.Get(searchCaller(t, cfg)("roger").Text, "results.0.url").Str; got != cfg.WikipediaURL+"/wiki/Who_Framed_Roger_Rabbit%3F" {
		t.Errorf("the link is %s", got)
	}
	agents := make(chan string, 1)
	searchCaller(t, builtin.SearchConfig{Contact: "ops@example.com", WikipediaURL: builtintest.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		agents <- r.UserAgent()
	})})("fuji")
	if got := <-agents; got != "toolchat/1 (ops@example.com)" {
		t.Errorf("the User-Agent is %q", got)
	}
}

func TestSearXNGGetsNoCommands(t *testing.T) {
	queries := make(chan string, 1)
	search := searchCaller(t, builtin.SearchConfig{SearXNGURL: builtintest.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		queries <- r.FormValue("q")
	})})
	search("!!w :de\u00a0<800 !:!images a\x1f!!b wow! 1:2")
	if got := <-queries; got != "w de 800 images a b wow! 1:2" {
		t.Errorf("SearXNG got %q", got)
	}
	wantFailure(t, search("!! :"), "no words")
}

func TestSearchFailuresSayWhatToDo(t *testing.T) {
	serve := func(status int, body string) string { return builtintest.Serve(t, answering(status, body)) }
	for want, cfg := range map[string]builtin.SearchConfig{
		"add json to search.formats":        {SearXNGURL: serve(403, "<html>")},
		"engines failed: [[bing timeout]]":  {SearXNGURL: serve(200, `{"results":[],"unresponsive_engines":[["bing","timeout"]]}`)},
		"check tools.search.brave_api_key":  {BraveAPIKey: "wrong", BraveURL: builtintest.NewBrave(t).BraveURL},
		"check tools.search.tavily_api_key": {TavilyAPIKey: "wrong", TavilyURL: builtintest.NewTavily(t).TavilyURL},
		"(Used up). Do not try again":       {TavilyAPIKey: "key", TavilyURL: serve(432, `{"detail":{"error":"Used up"}}`)},
		"setting tools.search.contact":      {WikipediaURL: serve(429, "")},
	} {
		wantFailure(t, searchCaller(t, cfg)("fuji"), want)
	}
}

func TestSearchResultsAreBounded(t *testing.T) {
	page := `,{"title":"` + strings.Repeat("é", 999) + `","url":"https://example.com","content":"` + strings.Repeat(`a\n`, 999) + `"}`
	base := builtintest.Serve(t, answering(200, `{"results":[{"url":"javascript:void(0)"}`+strings.Repeat(page, 30)+`]}`))
	results := gjson.Get(searchCaller(t, builtin.SearchConfig{SearXNGURL: base})("fuji").Text, "results").Array()
	if len(results) != 5 {
		t.Fatalf("got %d results", len(results))
	}
	first := results[0]
	if first.Get("title").Str != strings.Repeat("é", 199)+"…" || first.Get("snippet").Str != strings.Repeat("a ", 249)+"a…" {
		t.Errorf("got %s", first.Raw)
	}
}
