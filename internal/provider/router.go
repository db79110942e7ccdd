package provider

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/setting"
)

const (
	openAIDefaultModel = "gpt-6-luna"
	otherLabel         = "_other"
	maxModelNameBytes  = 256
	// maxOpenModels bounds what is remembered about models that clients name freely.
	maxOpenModels = 256
)

// Router finds the model for a request. It is safe for concurrent use.
type Router struct {
	system       string
	defaultModel string
	models       map[string]*Model
	// open serves any name that is not in models. It is nil if `models` is set.
	open       *upstream
	openModels *lru.Cache[string, *Model]
	local      *upstream
	transport  http.RoundTripper
}

// Model is a model as clients know it.
type Model struct {
	Name string
	// Tools is the model's `tools` setting, or nil if it has none.
	Tools []string

	system []chat.Message
	// targets holds the model itself and then its fallbacks.
	targets []*target
}

// target is one model at one provider.
type target struct {
	upstream *upstream
	// name is what clients call the model, and model what the provider does.
	name, model string
	// opening starts every request's body.
	opening    string
	configured bool
	// quirks starts as the profile's and takes in what refusals have taught.
	quirks atomic.Uint32
}

// New checks the settings and returns their router. It does not use the network.
func New(s Settings) (*Router, error) {
	if s.HTTP == nil {
		s.HTTP = NewTransport()
	}
	r := &Router{system: s.System, defaultModel: s.DefaultModel, models: map[string]*Model{}, transport: s.HTTP}
	upstreams := map[string]*upstream{}
	for _, name := range sortedKeys(s.Providers) {
		var err error
		if upstreams[name], err = newUpstream(name, s.Providers[name], s); err != nil {
			return nil, setting.In(err, "providers", name)
		}
	}
	if s.NeedsLocal() {
		r.local = newLocalUpstream(s)
		upstreams[Default] = r.local
	}
	var err error
	if len(s.Models) > 0 {
		err = r.addModels(s.Models, upstreams)
	} else {
		err = r.openTo(upstreams)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Router) addModels(configs map[string]ModelConfig, upstreams map[string]*upstream) error {
	names := sortedKeys(configs)
	for _, name := range names {
		config := configs[name]
		up := upstreams[cmp.Or(config.Provider, Default)]
		if up == nil {
			return setting.In(setting.Errorf("provider", "%q is not in providers, which has: %s",
				config.Provider, listOf(sortedKeys(upstreams))), "models", name)
		}
		r.models[name] = r.newModel(name, config, up, true)
	}
	for _, name := range names {
		model := r.models[name]
		for i, fallback := range configs[name].Fallback {
			other := r.models[fallback]
			if other == nil || slices.Contains(model.targets, other.targets[0]) {
				return setting.In(setting.Errorf(strconv.Itoa(i), "%q must be another entry of models, named once; there are: %s",
					fallback, listOf(names)), "models", name, "fallback")
			}
			model.targets = append(model.targets, other.targets[0])
		}
	}
	if r.defaultModel == "" && len(names) == 1 {
		r.defaultModel = names[0]
	}
	if r.defaultModel != "" && r.models[r.defaultModel] == nil {
		return setting.Errorf("model", "%q is not in models; add it there or choose from: %s", r.defaultModel, listOf(names))
	}
	return nil
}

// openTo lets clients name any model of the default provider, or of the only one.
func (r *Router) openTo(upstreams map[string]*upstream) error {
	names := sortedKeys(upstreams)
	if r.open = upstreams[Default]; r.open == nil && len(names) > 1 {
		return setting.Errorf("providers", "with several providers and none named %s, add models, such as "+
			"`models: {main: {provider: %s, name: the-model}}`", Default, names[0])
	}
	r.open = cmp.Or(r.open, upstreams[names[0]])
	r.openModels, _ = lru.New[string, *Model](maxOpenModels) // Fails only for a size below 1.
	if r.defaultModel == "" && r.open.profile.name == openAIProfile {
		r.defaultModel = openAIDefaultModel
	}
	if r.defaultModel != "" {
		r.models[r.defaultModel] = r.newModel(r.defaultModel, ModelConfig{}, r.open, true)
	}
	return nil
}

func (r *Router) newModel(name string, config ModelConfig, up *upstream, configured bool) *Model {
	first := &target{upstream: up, name: name, model: cmp.Or(config.Name, name), configured: configured}
	first.opening = `{"model":` + chat.Quote(first.model)
	first.quirks.Store(uint32(up.profile.quirks))
	model := &Model{Name: name, Tools: config.Tools, targets: []*target{first}}
	// One message holds both prompts, since many chat templates allow no second.
	if prompt := strings.Trim(r.system+"\n\n"+config.System, "\n"); strings.TrimSpace(prompt) != "" {
		model.system = []chat.Message{chat.NewMessage(chat.RoleSystem, prompt)}
	}
	return model
}

// Model returns the model with the given name, or for "" the default one.
func (r *Router) Model(ctx context.Context, name string) (*Model, error) {
	if name = cmp.Or(name, r.defaultModel); name == "" {
		names, err := r.Names(ctx)
		if err != nil {
			return nil, err
		}
		if len(names) != 1 {
			return nil, problem.Invalid("model", "is required, since TOOLCHAT_MODEL is not set; the models are: %s", listOf(names))
		}
		name = names[0]
	}
	model := r.models[name]
	switch {
	case model != nil:
	case r.open == nil:
		return nil, problem.At(problem.UnknownModel, "model", "%q is not a model here; the models are: %s",
			chat.Excerpt(name), listOf(sortedKeys(r.models)))
	case len(name) > maxModelNameBytes:
		return nil, problem.At(problem.UnknownModel, "model", "is longer than %d bytes", maxModelNameBytes)
	default:
		model = r.openModel(name)
	}
	if len(model.targets) == 1 {
		if _, err := model.targets[0].upstream.endpoint(); err != nil {
			return nil, err
		}
	}
	return model, nil
}

func (r *Router) openModel(name string) *Model {
	model, found := r.openModels.Get(name)
	if !found {
		model = r.newModel(strings.Clone(name), ModelConfig{}, r.open, false)
		r.openModels.Add(model.Name, model)
	}
	return model
}

// Names returns the models that clients may name, sorted. Do not change the result.
func (r *Router) Names(ctx context.Context) ([]string, error) {
	if r.open == nil {
		return sortedKeys(r.models), nil
	}
	names, err := r.open.models(ctx)
	if r.defaultModel == "" || slices.Contains(names, r.defaultModel) {
		return names, err
	}
	// The default model is on offer even if the provider keeps no list.
	return slices.Sorted(slices.Values(append(slices.Clip(names), r.defaultModel))), ctx.Err()
}

// Ready returns an error while the local model is needed and not ready.
func (r *Router) Ready() error {
	if r.local == nil {
		return nil
	}
	_, err := r.local.endpoint()
	return err
}

// Close closes idle connections. Calls in progress go on.
func (r *Router) Close() {
	(&http.Client{Transport: r.transport}).CloseIdleConnections()
}

func (t *target) label() string {
	if t.configured || t.upstream.lists(t.model) {
		return t.name
	}
	return otherLabel
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func listOf(names []string) string {
	const most = 40
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return cmp.Or(strings.Join(names, ", "), "(none)")
}
