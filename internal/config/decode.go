package config

import (
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"toolchat/internal/setting"
)

// decoder fills settings from the file's tree. It is led by their Go types, so
// that `port: 8080` can fill a string and "${STEPS}" a number, and so that each
// fault can say what belongs in its place. Its errors are *setting.Error.
type decoder struct{ expander }

// rawType is that of a free-form setting, such as a schema.
var rawType = reflect.TypeFor[jsontext.Value]()

func (d decoder) decode(node *yaml.Node, target reflect.Value) error {
	switch {
	case isNull(node):
		return checkNull(target.Type())
	case target.Type() == rawType:
		encoded, err := d.appendJSON(nil, node)
		target.SetBytes(encoded)
		return err
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(node, target.Elem())
	case reflect.Struct:
		return d.decodeStruct(node, target)
	case reflect.Map:
		return d.decodeMap(node, target)
	case reflect.Slice:
		return d.decodeList(node, target)
	}
	if node.Kind != yaml.ScalarNode {
		return expected(target.Type())
	}
	text, err := d.expand(node.Value)
	if err != nil {
		return err
	}
	return setScalar(target, text)
}

// checkNull lets a section be empty. It refuses a missing value or list of
// names, where silence would mean "no approval" or "all tools".
func checkNull(t reflect.Type) error {
	switch {
	case t == rawType, t.Kind() == reflect.Struct, t.Kind() == reflect.Map, t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return nil
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String:
		return errors.New("this has no value; write a list, [] for none, or remove the line")
	}
	return errors.New("this has no value; write one or remove the line")
}

func (d decoder) decodeStruct(node *yaml.Node, target reflect.Value) error {
	fields := fieldsOf(target.Type())
	if node.Kind != yaml.MappingNode {
		return faultAt(node, "write settings as key: value, indented below; the keys here are %s", listKeys(fields))
	}
	for key, value := range members(node) {
		index, known := fields[key.Value]
		if !known && strings.HasPrefix(key.Value, "x-") {
			continue // A place for anchors, as in a Compose file.
		}
		if !known {
			return unknownKey(key, fields)
		}
		if err := d.decode(value, target.FieldByIndex(index)); err != nil {
			return setting.In(err, key.Value)
		}
	}
	return nil
}

func (d decoder) decodeMap(node *yaml.Node, target reflect.Value) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("write entries as name: value, indented below and without a leading -")
	}
	target.Set(reflect.MakeMapWithSize(target.Type(), len(node.Content)/2))
	for key, value := range members(node) {
		if isNull(value) && quoteKey(key.Value) != strconv.Quote(key.Value) {
			return faultAt(key, "%s has no value; put a colon and a space between a key and its value", quoteKey(key.Value))
		}
		entry := reflect.New(target.Type().Elem()).Elem()
		if err := d.decode(value, entry); err != nil {
			return setting.In(err, key.Value)
		}
		target.SetMapIndex(reflect.ValueOf(key.Value).Convert(target.Type().Key()), entry)
	}
	return nil
}

func (d decoder) decodeList(node *yaml.Node, target reflect.Value) error {
	if node.Kind != yaml.SequenceNode {
		return errors.New(`write a list: [a, b], or one entry a line after "- "`)
	}
	target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		if err := d.decode(item, target.Index(i)); err != nil {
			return setting.In(err, strconv.Itoa(i))
		}
	}
	return nil
}
