package builtintest

import (
	"html"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"toolchat/internal/tools/builtin"
)

// Key is the only key that the stand-ins for Brave and Tavily accept.
const Key = "stand-in-key"

type page struct{ title, summary, text string }

// pages is all that the search services know. A page matches if it has a word of the query.
var pages = []page{
	{"Eiffel Tower", "Tower in Paris, France", "The Eiffel Tower is 330 metres tall & was finished in 1889."},
	{"Mount Fuji", "", "Mount Fuji, at 3,776 metres, is Japan's highest mountain."},
	{"Who Framed Roger Rabbit?", "1988 film", ""},
}

func find(query string, render func(page) object) []object {
	results := []object{}
	for _, candidate := range pages {
		known := strings.Fields(plain(candidate.title + " " + candidate.text))
		if slices.ContainsFunc(strings.Fields(plain(query)), func(word string) bool { return slices.Contains(known, word) }) {
			results = append(results, render(candidate))
		}
	}
	return results
}

func (p page) key() string { return strings.ReplaceAll(p.title, " ", "_") }

func (p page) link() string { return "https://example.com/" + strings.TrimSuffix(p.key(), "?") }

func (p page) asText() object {
	return object{"title": p.title, "url": p.link(), "content": p.text, "score": 1}
}

func (p page) marked(before, after string) string {
	return strings.Replace(html.EscapeString(p.text), p.title, before+p.title+after, 1)
}

func serveAt(t testing.TB, pattern string, handler http.HandlerFunc) string {
	mux := http.NewServeMux()
	mux.Handle(pattern, handler)
	return Serve(t, mux.ServeHTTP)
}

// NewWikipedia starts a Wikipedia that knows the Eiffel Tower and Mount Fuji.
func NewWikipedia(t testing.TB) builtin.SearchConfig {
	orNull := func(text string) any {
		if text == "" {
			return nil
		}
		return text
	}
	return builtin.SearchConfig{WikipediaURL: serveAt(t, "GET /w/rest.php/v1/search/page", func(w http.ResponseWriter, r *http.Request) {
		if r.UserAgent() == "" || strings.HasPrefix(r.UserAgent(), "Go-http-client") {
			http.Error(w, "Set a User-Agent.", http.StatusForbidden)
			return
		}
		reply(w, http.StatusOK, object{"pages": find(r.FormValue("q"), func(p page) object {
			excerpt := p.marked(`<span class="searchmatch">`, "</span>")
			return object{"key": p.key(), "title": p.title, "description": orNull(p.summary), "excerpt": orNull(excerpt)}
		})})
	})}
}

// NewSearXNG starts a SearXNG with the same pages, which allows the JSON format.
func NewSearXNG(t testing.TB) builtin.SearchConfig {
	return builtin.SearchConfig{SearXNGURL: serveAt(t, "GET /search", func(w http.ResponseWriter, r *http.Request) {
		query := r.FormValue("q")
		switch {
		case r.FormValue("format") != "json":
			http.Error(w, "Forbidden", http.StatusForbidden)
		case query == "":
			reply(w, http.StatusBadRequest, object{"error": "No query"})
		case slices.ContainsFunc(strings.Fields(query), func(word string) bool { return strings.HasPrefix(word, "!!") }):
			http.Redirect(w, r, "/another-site", http.StatusFound)
		default:
			reply(w, http.StatusOK, object{"results": find(query, page.asText), "unresponsive_engines": []any{}})
		}
	})}
}

// NewBrave starts a Brave Search API with the same pages.
func NewBrave(t testing.TB) builtin.SearchConfig {
	return builtin.SearchConfig{BraveAPIKey: Key, BraveURL: serveAt(t, "GET /res/v1/web/search", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Subscription-Token") != Key {
			fault := object{"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": "The token is invalid."}
			reply(w, http.StatusUnprocessableEntity, object{"type": "ErrorResponse", "error": fault})
			return
		}
		before, after := "<strong>", "</strong>"
		if r.FormValue("text_decorations") == "false" {
			before, after = "", ""
		}
		results := find(r.FormValue("q"), func(p page) object {
			return object{"title": p.title, "url": p.link(), "description": p.marked(before, after)}
		})
		body := object{"type": "search"}
		if len(results) > 0 {
			body["web"] = object{"results": results}
		}
		reply(w, http.StatusOK, body)
	})}
}

// NewTavily starts a Tavily with the same pages.
func NewTavily(t testing.TB) builtin.SearchConfig {
	return builtin.SearchConfig{TavilyAPIKey: Key, TavilyURL: serveAt(t, "POST /search", func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Query string `json:"query"`
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Key:
			reply(w, http.StatusUnauthorized, object{"detail": object{"error": "The API key is missing or invalid."}})
		case r.Header.Get("Content-Type") != "application/json" || json.UnmarshalRead(r.Body, &request) != nil || request.Query == "":
			reply(w, http.StatusBadRequest, object{"detail": object{"error": "The query is missing."}})
		default:
			reply(w, http.StatusOK, object{"results": find(request.Query, page.asText)})
		}
	})}
}
