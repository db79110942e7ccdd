package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
)

// withoutArguments returns parameters as the model sees them: without the injected ones.
func withoutArguments(parameters jsontext.Value, hidden map[string]string) (jsontext.Value, error) {
	if len(hidden) == 0 {
		return parameters, nil
	}
	isHidden := func(name string) bool { return hidden[name] != "" }
	var members []string
	for key, value := range chat.Members(string(parameters)) {
		switch key {
		case "properties":
			value = object(membersExcept(value, isHidden))
		case "required":
			var names []string
			if err := json.Unmarshal([]byte(value), &names); err != nil {
				return nil, err
			}
			encoded, err := json.Marshal(slices.DeleteFunc(names, isHidden))
			if err != nil {
				return nil, err
			}
			value = string(encoded)
		}
		members = append(members, chat.Quote(key)+":"+value)
	}
	return jsontext.Value(object(members)), nil
}

// inject sets the policy's arguments from the scope. It drops what the model
// wrote for them in any spelling, since many servers ignore case in names.
func inject(arguments string, sources map[string]string, scope *Scope) (string, error) {
	if len(sources) == 0 {
		return arguments, nil
	}
	injected := slices.Sorted(maps.Keys(sources))
	members := membersExcept(arguments, func(name string) bool {
		return slices.ContainsFunc(injected, func(argument string) bool { return strings.EqualFold(argument, name) })
	})
	values := map[string]string{"user": scope.User, "caller": scope.Caller, "run_id": scope.RunID}
	for _, argument := range injected {
		value := values[sources[argument]]
		if value == "" {
			return "", fmt.Errorf("it needs the request's %s, and the request has none", sources[argument])
		}
		members = append(members, chat.Quote(argument)+":"+chat.Quote(value))
	}
	return object(members), nil
}

func membersExcept(encoded string, drop func(name string) bool) []string {
	var members []string
	for name, value := range chat.Members(encoded) {
		if !drop(name) {
			members = append(members, chat.Quote(name)+":"+value)
		}
	}
	return members
}

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }
