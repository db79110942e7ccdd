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

// applySelect returns what the expression picks from result, one value a line.
// On failure the model gets none of it, since operators also select to hide fields.
func applySelect(ctx context.Context, code *gojq.Code, result string) (string, error) {
	decoder := json.NewDecoder(strings.NewReader(result))
	decoder.UseNumber()
	var document any
	if err := decoder.Decode(&document); err != nil {
		return "", errors.New("its result is not JSON")
	}
	var lines []string
	for values := code.RunWithContext(ctx, document); ; {
		value, more := values.Next()
		if !more {
			return strings.Join(lines, "\n"), nil
		}
		if _, failed := value.(error); failed { // The error would quote the result.
			return "", errors.New("its result does not have the shape that the server's select policy expects")
		}
		line, err := gojq.Marshal(value)
		if err != nil {
			return "", err
		}
		lines = append(lines, string(line))
	}
}
