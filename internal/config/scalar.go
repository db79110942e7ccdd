package config

import (
	"errors"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/common/model"
)

var (
	durationType = reflect.TypeFor[time.Duration]()
	sizeWithUnit = regexp.MustCompile(`^\d+(\.\d+)? ?(?i:[KMG]i?B)$`)
)

// setScalar reads text as the target's type. Its error never holds the text.
func setScalar(target reflect.Value, text string) error {
	var err error
	switch trimmed := strings.TrimSpace(text); {
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Type() == durationType:
		err = set(target.SetInt, parseDuration, trimmed)
	case target.CanInt():
		err = set(target.SetInt, parseInt, trimmed)
	case target.CanFloat():
		err = set(target.SetFloat, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }, trimmed)
	case target.Kind() == reflect.Bool:
		err = set(target.SetBool, strconv.ParseBool, trimmed)
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		return expected(target.Type())
	}
	return nil
}

func set[T any](store func(T), parse func(string) (T, error), text string) error {
	value, err := parse(text)
	store(value)
	return err
}

// parseDuration takes Go's units, and Prometheus's days and weeks.
func parseDuration(text string) (int64, error) {
	if duration, err := time.ParseDuration(text); err == nil {
		return int64(duration), nil
	}
	duration, err := model.ParseDuration(text)
	return int64(duration), err
}

// parseInt takes 2_000_000, 2.0 as some programs write it, and sizes such as 32MiB.
func parseInt(text string) (int64, error) {
	if sizeWithUnit.MatchString(text) {
		size, err := humanize.ParseBytes(text)
		return int64(min(size, math.MaxInt64)), err
	}
	return strconv.ParseInt(strings.TrimSuffix(strings.ReplaceAll(text, "_", ""), ".0"), 10, 64)
}

func expected(t reflect.Type) error {
	switch {
	case t == durationType:
		return errors.New("write a time with its unit, such as 500ms, 30s, 10m, 12h or 7d")
	case t.Kind() == reflect.String:
		return errors.New("write text; put quotes around it if it starts with { or [, or holds a colon and a space")
	case t.Kind() == reflect.Bool:
		return errors.New("write true or false")
	case t.Kind() == reflect.Float64:
		return errors.New("write a number, such as 0.5")
	}
	return errors.New("write a whole number, such as 25")
}
