package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolchat/internal/registry"
	"toolchat/internal/setting"
)

// SearchConfig chooses the service behind search_web.
type SearchConfig struct {
	// Provider is searxng, brave, tavily or wikipedia. If empty, it is the first of them that is set up.
	Provider string `json:"provider" env:"TOOLCHAT_SEARCH_PROVIDER"`
	// SearXNGURL is the base URL of a SearXNG instance that allows the JSON format.
	SearXNGURL string `json:"searxng_url" env:"SEARXNG_URL"`
	// BraveAPIKey is a key for the Brave Search API.
	BraveAPIKey string `json:"brave_api_key" env:"BRAVE_API_KEY"`
	// BraveURL is the base URL of the Brave Search API.
	BraveURL string `json:"brave_url" env:"TOOLCHAT_BRAVE_URL"`
	// TavilyAPIKey is a key for Tavily.
	TavilyAPIKey string `json:"tavily_api_key" env:"TAVILY_API_KEY"`
	// TavilyURL is the base URL of Tavily's API.
	TavilyURL string `json:"tavily_url" env:"TOOLCHAT_TAVILY_URL"`
	// WikipediaURL is the base URL of a Wikipedia; by default the English one.
	WikipediaURL string `json:"wikipedia_url" env:"TOOLCHAT_WIKIPEDIA_URL"`
	// Contact is the operator's email address or web page. Wikipedia allows more requests to those who give one.
	Contact string `json:"contact" env:"TOOLCHAT_CONTACT"`
}

const (
	maxHits = 5
	// The query's limits are the strictest among the services, so that a call works with any.
	maxQueryRunes   = 300
	maxQueryWords   = 50
	maxTitleRunes   = 200
	maxSnippetRunes = 500
	maxLinkBytes    = 2000
)

// engine is a search service.
type engine struct {
	description string
	source      string
	search      func(ctx context.Context, query string) ([]hit, error)
}

type hit struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"snippet,omitzero"`
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"A few keywords."`
}

type searchResult struct {
	Results []hit  `json:"results"`
	Note    string `json:"note,omitzero"`
	Source  string `json:"source"`
}

func searchTool(cfg SearchConfig, client *http.Client) (registry.Tool, error) {
	for _, value := range []struct {
		option string
		text   *string
	}{{"brave_api_key", &cfg.BraveAPIKey}, {"tavily_api_key", &cfg.TavilyAPIKey}, {"contact", &cfg.Contact}} {
		if *value.text = strings.TrimSpace(*value.text); strings.ContainsFunc(*value.text, unicode.IsControl) {
			return registry.Tool{}, setting.Errorf(value.option, "write it on one line, since it goes into a header")
		}
	}
	chosen, err := chooseEngine(cfg, client)
	if err != nil {
		return registry.Tool{}, err
	}
	return registry.Func("search_web", chosen.description, registry.Read, chosen.run), nil
}

func chooseEngine(cfg SearchConfig, client *http.Client) (engine, error) {
	name := strings.ToLower(cfg.Provider)
	for _, provider := range []struct {
		name, needs string
		ready       bool
		build       func(SearchConfig, *http.Client) (engine, error)
	}{
		{"searxng", "searxng_url", cfg.SearXNGURL != "", searxng},
		{"brave", "brave_api_key", cfg.BraveAPIKey != "", brave},
		{"tavily", "tavily_api_key", cfg.TavilyAPIKey != "", tavily},
		{"wikipedia", "", true, wikipedia},
	} {
		switch {
		case provider.ready && cmp.Or(name, provider.name) == provider.name:
			return provider.build(cfg, client)
		case name == provider.name:
			return engine{}, setting.Errorf("provider", "%s needs %s; set that too", name, provider.needs)
		}
	}
	return engine{}, setting.Errorf("provider", "there is no provider %q; write searxng, brave, tavily or wikipedia", cfg.Provider)
}

func (e engine) run(ctx context.Context, args searchArgs) (searchResult, error) {
	query := oneLine(args.Query)
	if query == "" {
		return searchResult{}, errors.New("query is empty. Give a few keywords")
	}
	if utf8.RuneCountInString(query) > maxQueryRunes || strings.Count(query, " ") >= maxQueryWords {
		return searchResult{}, fmt.Errorf("query is longer than %d characters or %d words. Give only a few keywords", maxQueryRunes, maxQueryWords)
	}
	hits, err := e.search(ctx, query)
	if err != nil {
		return searchResult{}, err
	}
	hits = slices.DeleteFunc(hits, func(found hit) bool { return !isWebLink(found.URL) })
	result := searchResult{Source: e.source}
	for _, found := range hits[:min(len(hits), maxHits)] {
		result.Results = append(result.Results, hit{shorten(found.Title, maxTitleRunes), found.URL, shorten(found.Snippet, maxSnippetRunes)})
	}
	if len(hits) == 0 {
		result.Note = "Nothing was found. Try fewer or other keywords, or tell the user."
	}
	return result, nil
}

func isWebLink(link string) bool {
	return len(link) <= maxLinkBytes && (strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://"))
}

func shorten(text string, limit int) string {
	runes := []rune(oneLine(text))
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	return string(runes)
}
