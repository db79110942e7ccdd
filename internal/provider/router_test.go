package provider_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
	"toolchat/internal/setting"
)

type (
	providers = map[string]provider.Config
	models    = map[string]provider.ModelConfig
)

func TestBadSettingsAreNamedByTheirPath(t *testing.T) {
	good := provider.Config{BaseURL: "http://127.0.0.1/v1"}
	for path, settings := range map[string]provider.Settings{
		"providers.x.base_url":               {Providers: providers{"x": {}}},
		"providers.default.base_url":         only(provider.Config{BaseURL: "localhost:8080/secret"}),
		"providers.default.profile":          only(provider.Config{Profile: "gemeni"}),
		"providers.default.wire":             only(provider.Config{Wire: "grpc"}),
		"providers.default.api_key":          only(provider.Config{APIKey: "secret\nsecret"}),
		"providers.default.headers.a b":      only(provider.Config{Headers: map[string]string{"a b": "secret"}}),
		"providers.default.retries":          only(provider.Config{Retries: new(-1)}),
		"providers.default.timeout":          only(provider.Config{Timeout: -1}),
		"providers.default.extra_body":       only(provider.Config{ExtraBody: []byte(`[]`)}),
		"providers.default.extra_body.tools": only(provider.Config{ExtraBody: []byte(`{"tools":[]}`)}),
		"providers":                          {Providers: providers{"a": good, "b": good}},
		"models.m.provider":                  {Models: models{"m": {Provider: "x"}}},
		"models.m.fallback.0":                {Models: models{"m": {Fallback: []string{"m"}}}},
		"models.m.fallback.1":                {Models: models{"m": {Fallback: []string{"n", "x"}}, "n": {}}},
		"model":                              {Models: models{"m": {}}, DefaultModel: "x"},
	} {
		_, err := provider.New(settings)
		fault, ok := errors.AsType[*setting.Error](err)
		if !ok || strings.Join(fault.Path, ".") != path || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want a fault at %s that quotes no secret", err, path)
		}
	}
}

func TestTheDefaultModelIsTheProvidersOnlyOne(t *testing.T) {
	for _, c := range []struct {
		status     int
		list, want string
		asked      int32
	}{
		{200, `{"data":[{"id":"one"}]}`, "one", 1},
		{200, `{"data":[{"id":"b"},{"id":"a"}]}`, "the models are: a, b", 1},
		{200, `{"data":null}`, "(none)", 2},
		{404, ``, "TOOLCHAT_MODEL", 2},
		{401, ``, "credentials", 2},
	} {
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			asked.Add(1)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.list)
		}))
		t.Cleanup(server.Close)
		router := newRouter(t, provider.Settings{Providers: providers{"sole": {BaseURL: server.URL}}})
		for range 2 {
			if model, err := router.Model(t.Context(), ""); err != nil {
				contains(t, "error", err.Error(), c.want)
			} else {
				equal(t, "model", model.Name, c.want)
			}
		}
		equal(t, "requests for "+c.want, asked.Load(), c.asked)
	}
}

func TestConfiguredModelsAreTheOnlyOnes(t *testing.T) {
	settings := provider.Settings{
		Providers: providers{"p": {BaseURL: "http://127.0.0.1/v1"}}, Models: models{"m": {Provider: "p", Tools: []string{"a*"}}},
	}
	equal(t, "needs a local model", settings.NeedsLocal(), false)
	equal(t, "tools", modelOf(t, settings, "").Tools[0], "a*")
	_, err := newRouter(t, settings).Model(t.Context(), "other")
	equal(t, "field", wantProblem(t, err, problem.UnknownModel).Field, "model")
}

type localModel struct{ url, key string }

func (l *localModel) Endpoint() (string, string, error) {
	if l.url == "" {
		return "", "", problem.New(problem.ModelNotReady, "Downloading.")
	}
	return l.url, l.key, nil
}

func TestTheLocalModelIsFollowedToEachAddress(t *testing.T) {
	local := &localModel{}
	router := newRouter(t, provider.Settings{Local: local})
	_, err := router.Model(t.Context(), "")
	equal(t, "detail", wantProblem(t, err, problem.ModelNotReady).Detail, router.Ready().Error())
	for _, key := range []string{"first", "second"} {
		server := pt.New(t, pt.Text("ok"))
		*local = localModel{server.URL, key}
		equal(t, "readiness", router.Ready(), nil)
		model, err := router.Model(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "model", startWith(t, model).step().Model, pt.Model)
		equal(t, "key", server.Requests()[0].Header.Get("Authorization"), "Bearer "+key)
	}
}

type observer struct {
	calls    []provider.Call
	outcomes []provider.Outcome
}

func (o *observer) ModelCall(ctx context.Context, call provider.Call) (context.Context, func(provider.Outcome)) {
	o.calls = append(o.calls, call)
	return ctx, func(outcome provider.Outcome) { o.outcomes = append(o.outcomes, outcome) }
}

func TestTheObserverSeesEachAttemptUnderASafeLabel(t *testing.T) {
	var seen observer
	settings := only(provider.Config{BaseURL: pt.New(t, soon(http.StatusInternalServerError, ""), pt.Text("a"), pt.Text("b")).URL})
	settings.Observer = &seen
	startWith(t, modelOf(t, settings, "made-up")).step()
	r := startWith(t, modelOf(t, settings, ""))
	r.stream()
	r.step()
	equal(t, "call", seen.calls[0], provider.Call{Provider: "default", Profile: "generic", Model: "made-up", Label: "_other"})
	equal(t, "first attempt", seen.outcomes[0].Code, problem.ProviderError)
	equal(t, "second attempt", seen.outcomes[1].FinishReason, "stop")
	equal(t, "label", seen.calls[2].Label, pt.Model)
	equal(t, "a first chunk was timed", seen.outcomes[2].FirstChunk > 0, true)
}
