package config

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
)

// fieldsOf finds the field for each key of a settings struct, in embedded structs too.
func fieldsOf(t reflect.Type) map[string][]int {
	fields := map[string][]int{}
	for field := range t.Fields() {
		switch key := keyOf(field); {
		case key == "" && field.Type.Kind() == reflect.Struct:
			for key, index := range fieldsOf(field.Type) {
				fields[key] = slices.Concat(field.Index, index)
			}
		case key != "" && key != "-":
			fields[key] = field.Index
		}
	}
	return fields
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

func listKeys(fields map[string][]int) string {
	return strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
}

func unknownKey(key *yaml.Node, fields map[string][]int) error {
	return faultAt(key, "unknown key %s; %s. The keys here are %s", quoteKey(key.Value), adviceOn(key.Value, fields), listKeys(fields))
}

func adviceOn(unknown string, fields map[string][]int) string {
	nearest, places := nearestKey(unknown, fields), sectionsWith(unknown, reflect.TypeFor[Config](), "")
	switch {
	case typographyIn(unknown) != "":
		return "it " + typographyIn(unknown)
	case strings.ContainsAny(unknown, ":="):
		return "put a colon and a space between a key and its value"
	case len(places) > 0 && !strings.HasSuffix(nearest, "_"+unknown):
		return "it belongs " + strings.Join(places, " or ")
	case nearest != "":
		return "write " + nearest
	}
	return "remove it, or check its indentation"
}

// sectionsWith says where in a value of type t, which is at path, the key may be written.
func sectionsWith(key string, t reflect.Type, path string) (places []string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return sectionsWith(key, t.Elem(), path)
	case reflect.Map:
		return sectionsWith(key, t.Elem(), path+".NAME")
	case reflect.Struct:
		fields := fieldsOf(t)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			field := t.FieldByIndex(fields[name]).Type
			switch {
			case name != key || field == rawType: // Most free-form keys are other programs', and ignored.
			case path == "":
				places = append(places, "at the top level")
			default:
				places = append(places, "under "+path[len("."):])
			}
			places = append(places, sectionsWith(key, field, path+"."+name)...)
		}
	}
	return places
}

// nearestKey returns the key that a name is likely a slip for, if any.
func nearestKey(name string, fields map[string][]int) (nearest string) {
	fold := strings.NewReplacer("_", "", "-", "", " ", "")
	name = strings.ToLower(fold.Replace(name[:min(len(name), 64)]))
	best := max(len(name)/3, 2) + 1
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(fold.Replace(key)))
		if strings.HasSuffix(key, "_"+name) { // "url" for base_url
			distance = 1
		}
		if distance < best && distance < len(name) {
			nearest, best = key, distance
		}
	}
	return nearest
}

// quoteKey quotes a key without the value that a missing space has glued to it.
func quoteKey(key string) string {
	if at := strings.IndexAny(key, ":="); at >= 0 && at < len(key)-1 {
		key = key[:at+1] + "…"
	}
	return strconv.Quote(key)
}
