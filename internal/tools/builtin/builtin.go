// Package builtin has the tools that need no setup: get_weather, calculate and
// search_web.
package builtin

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"toolchat/internal/registry"
	"toolchat/internal/setting"
	"toolchat/internal/tools/builtin/calc"
)

// Config holds the settings of the built-in tools.
type Config struct {
	// Weather is for get_weather.
	Weather WeatherConfig `json:"weather"`
	// Search is for search_web.
	Search SearchConfig `json:"search"`
}

// Tools returns the named tools, or all if names is nil. They make their requests
// with client, which may be nil. A fault is a setting.Error with a path from `tools`.
func Tools(names []string, cfg Config, client *http.Client) ([]registry.Tool, error) {
	weather, err := weatherTool(cfg.Weather, client)
	if err != nil {
		return nil, setting.In(err, "weather")
	}
	search, err := searchTool(cfg.Search, client)
	if err != nil {
		return nil, setting.In(err, "search")
	}
	all := []registry.Tool{weather, calculateTool(), search}
	if names == nil {
		return all, nil
	}
	known := make([]string, len(all))
	for i, tool := range all {
		known[i] = tool.Name
	}
	tools := make([]registry.Tool, len(names))
	for i, name := range names {
		position := slices.Index(known, name)
		switch {
		case position < 0:
			err = setting.Errorf(strconv.Itoa(i), "there is no built-in tool %q; choose from %s", name, strings.Join(known, ", "))
		case slices.Contains(names[:i], name):
			err = setting.Errorf(strconv.Itoa(i), "%q is listed twice; remove one", name)
		default:
			tools[i] = all[position]
			continue
		}
		return nil, setting.In(err, "builtin")
	}
	return tools, nil
}

type calculateArgs struct {
	Expression string `json:"expression" jsonschema:"Such as 123 * 456 or sqrt(2) * (1.5 + 3)^2. Use a decimal point and no thousands separators."`
}

func calculateTool() registry.Tool {
	const description = "Calculates a mathematical expression exactly. Use it for any arithmetic. " +
		"Knows + - * / ^ mod ! pi e sqrt abs round ln log10 exp sin cos tan min max and more. Write degrees as sin(30 deg)."
	return registry.Func("calculate", description, registry.Read, func(_ context.Context, args calculateArgs) (string, error) {
		return calc.Evaluate(args.Expression)
	})
}
