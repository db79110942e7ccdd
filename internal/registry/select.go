package registry

import (
	"context"
	"encoding/json" // gojq works on this package's Number, which keeps 64-bit ids exact.
	"errors"
	"fmt"
	"strings"

	"github.com/itchyny/gojq"
)

// compileSelect returns nil for an empty expression. The expression can read
// neither the environment nor files.
func compileSelect(expression string) (*gojq.Code, error) {
	if expression == "" {
		return nil, nil
	}
	query, err := gojq.Parse(expression)
	if err != nil {
		return nil, fmt.Errorf("write a jq expression such as '.items[] | {id, name}': %w", err)
	}
	return gojq.Compile(query)
}

// applySelect returns what the expression picks from each value in result, one a line.
// On failure the model gets none of it, since operators also select to hide fields.
func applySelect(ctx context.Context, code *gojq.Code, result string) (string, error) {
	documents := leadingValues(result)
	if len(documents) == 0 {
		return "", errors.New("its result is not JSON")
	}
	var lines []string
	for _, document := range documents {
		picked, err := selectFrom(ctx, code, document)
		if err != nil {
			return "", err
		}
		lines = append(lines, picked...)
	}
	return strings.Join(lines, "\n"), nil
}

// leadingValues returns the JSON values that text begins with. Words may follow them.
func leadingValues(text string) (values []any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for {
		var value any
		if decoder.Decode(&value) != nil {
			return values
		}
		values = append(values, value)
	}
}

func selectFrom(ctx context.Context, code *gojq.Code, document any) (lines []string, _ error) {
	for values := code.RunWithContext(ctx, document); ; {
		value, more := values.Next()
		if !more {
			return lines, nil
		}
		if _, failed := value.(error); failed { // The error would quote the result.
			return nil, errors.New("its result does not have the shape that the server's select policy expects")
		}
		line, err := gojq.Marshal(value)
		if err != nil {
			return nil, err
		}
		lines = append(lines, string(line))
	}
}
