package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/k3a/html2text"

	"toolchat/internal/registry"
)

const webDescription = "Searches the web and returns titles, links and snippets. Use it for recent events and for facts that you are not sure of."

// textResults is how SearXNG and Tavily list pages, in plain text.
type textResults []struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Content string `json:"content"`
}

func (results textResults) hits() []hit {
	hits := make([]hit, len(results))
	for i, page := range results {
		hits[i] = hit{page.Title, page.URL, page.Content}
	}
	return hits
}

func searxng(cfg SearchConfig, client *http.Client) (engine, error) {
	api, err := newService("SearXNG", "searxng_url", cfg.SearXNGURL, "/search", client)
	if err != nil {
		return engine{}, err
	}
	api.advice = map[int]string{
		http.StatusForbidden:       operatorMust + "add json to search.formats in SearXNG's settings.yml",
		http.StatusTooManyRequests: operatorMust + "let this server past SearXNG's limiter",
	}
	return engine{webDescription, "SearXNG", func(ctx context.Context, query string) ([]hit, error) {
		if query = withoutCommands(query); query == "" {
			return nil, errors.New("query has no words. Give a few keywords")
		}
		var reply struct {
			Results      textResults `json:"results"`
			Unresponsive [][]any     `json:"unresponsive_engines"`
		}
		if err := api.get(ctx, url.Values{"q": {query}, "format": {"json"}}, &reply); err != nil {
			return nil, err
		}
		if len(reply.Results) == 0 && len(reply.Unresponsive) > 0 {
			return nil, registry.Transient(fmt.Errorf("SearXNG found nothing, but some of its engines failed: %s. Try other keywords, or tell the user",
				api.quotable(fmt.Sprint(reply.Unresponsive))))
		}
		return reply.Results.hits(), nil
	}}, nil
}

// withoutCommands makes plain words of SearXNG's commands, which choose engines
// (!), a language (:) or a timeout (<), or redirect to another site (!!).
func withoutCommands(query string) string {
	// SearXNG also splits words at some control characters.
	words := strings.FieldsFunc(query, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
	for i, word := range words {
		words[i] = strings.TrimLeft(word, "!:<")
	}
	return oneLine(strings.Join(words, " "))
}

func brave(cfg SearchConfig, client *http.Client) (engine, error) {
	api, err := newService("Brave Search", "brave_url", cmp.Or(cfg.BraveURL, "https://api.search.brave.com"), "/res/v1/web/search", client)
	if err != nil {
		return engine{}, err
	}
	api.key = cfg.BraveAPIKey
	api.header.Set("X-Subscription-Token", api.key)
	const checkKey = operatorMust + "check tools.search.brave_api_key"
	// A bad key is a 422. So is a bad query, but ours keep to the limits.
	api.advice = map[int]string{http.StatusUnauthorized: checkKey, http.StatusForbidden: checkKey, http.StatusUnprocessableEntity: checkKey}
	return engine{webDescription, "Brave Search", func(ctx context.Context, query string) (hits []hit, _ error) {
		var reply struct {
			Web struct {
				Results []struct {
					Title       string `json:"title"`
					URL         string `json:"url"`
					Description string `json:"description"`
				} `json:"results"`
			} `json:"web"`
		}
		err := api.get(ctx, url.Values{"q": {query}, "count": {strconv.Itoa(maxHits)}, "text_decorations": {"false"}}, &reply)
		for _, page := range reply.Web.Results {
			hits = append(hits, hit{html2text.HTMLEntitiesToText(page.Title), page.URL, html2text.HTML2Text(page.Description)})
		}
		return hits, err
	}}, nil
}

func tavily(cfg SearchConfig, client *http.Client) (engine, error) {
	api, err := newService("Tavily", "tavily_url", cmp.Or(cfg.TavilyURL, "https://api.tavily.com"), "/search", client)
	if err != nil {
		return engine{}, err
	}
	api.key = cfg.TavilyAPIKey
	api.header.Set("Authorization", "Bearer "+api.key)
	const (
		planLimit, spendLimit = 432, 433

		checkKey   = operatorMust + "check tools.search.tavily_api_key"
		raiseLimit = operatorMust + "raise the limit of the Tavily plan"
	)
	api.advice = map[int]string{http.StatusUnauthorized: checkKey, http.StatusForbidden: checkKey, planLimit: raiseLimit, spendLimit: raiseLimit}
	return engine{webDescription, "Tavily", func(ctx context.Context, query string) ([]hit, error) {
		var reply struct {
			Results textResults `json:"results"`
		}
		err := api.post(ctx, map[string]any{"query": query, "max_results": maxHits}, &reply)
		return reply.Results.hits(), err
	}}, nil
}

func wikipedia(cfg SearchConfig, client *http.Client) (engine, error) {
	const path = "/w/rest.php/v1/search/page"
	api, err := newService("Wikipedia", "wikipedia_url", cmp.Or(cfg.WikipediaURL, "https://en.wikipedia.org"), path, client)
	if err != nil {
		return engine{}, err
	}
	if cfg.Contact != "" {
		api.header.Set("User-Agent", api.header.Get("User-Agent")+" ("+cfg.Contact+")")
	} else {
		const giveContact = "Tell the user to try again in a minute, and that the operator can raise Wikipedia's limit by setting tools.search.contact"
		api.advice = map[int]string{http.StatusTooManyRequests: giveContact, http.StatusForbidden: operatorMust + "set tools.search.contact"}
	}
	articles := strings.TrimSuffix(api.endpoint.Path, path) + "/wiki/"
	const description = "Searches Wikipedia only, not the whole web, and returns titles, links and snippets. " +
		"Use it for facts about people, places, things and history. It has no live news or prices."
	return engine{description, "Wikipedia (CC BY-SA)", func(ctx context.Context, query string) (hits []hit, _ error) {
		var reply struct {
			Pages []struct {
				Key         string `json:"key"`
				Title       string `json:"title"`
				Description string `json:"description"`
				Excerpt     string `json:"excerpt"`
			} `json:"pages"`
		}
		err := api.get(ctx, url.Values{"q": {query}, "limit": {strconv.Itoa(maxHits)}}, &reply)
		for _, page := range reply.Pages {
			link := url.URL{Scheme: api.endpoint.Scheme, Host: api.endpoint.Host, Path: articles + page.Key}
			snippet := html2text.HTML2Text(page.Excerpt)
			if page.Description != "" {
				snippet = page.Description + ". " + snippet
			}
			hits = append(hits, hit{page.Title, link.String(), snippet})
		}
		return hits, err
	}}, nil
}
