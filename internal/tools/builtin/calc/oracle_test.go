package calc_test

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"pgregory.net/rapid"

	"toolchat/internal/tools/builtin/calc"
)

// seeded checks a property on the same generated cases in every run.
func seeded[Case any](t *testing.T, cases int, generate func(*rapid.T) Case, check func(Case) error) {
	t.Helper()
	generator := rapid.Custom(generate)
	for seed := range cases {
		if err := check(generator.Example(seed)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func decimal(t *rapid.T) string {
	return fmt.Sprintf("%d.%02d", rapid.IntRange(0, 9999).Draw(t, "whole"), rapid.IntRange(1, 99).Draw(t, "cents"))
}

func arithmetic(t *rapid.T, depth int) string {
	if depth == 0 {
		return decimal(t)
	}
	shape := rapid.SampledFrom([]string{"%s + %s", "%s - %s", "%s * %s", "%s / %s", "(%s + %s)", "(%s - %s)", "(-(%s) / %s)"}).Draw(t, "shape")
	return fmt.Sprintf(shape, arithmetic(t, rapid.IntRange(0, depth-1).Draw(t, "depth")), arithmetic(t, depth-1))
}

// Go's type checker has its own parser and exact constants.
func TestArithmeticAgreesWithGoConstants(t *testing.T) {
	seeded(t, 1000, func(t *rapid.T) string { return arithmetic(t, 4) }, func(expression string) error {
		got, err := calc.Evaluate(expression)
		want, wantErr := types.Eval(token.NewFileSet(), nil, token.NoPos, expression)
		if (err != nil) != (wantErr != nil) {
			return fmt.Errorf("%s gave %q, %w; Go gave %w", expression, got, err, wantErr)
		}
		if err == nil && !standsFor(got, constant.Val(want.Value).(*big.Rat)) {
			return fmt.Errorf("%s = %s, want %s", expression, got, want.Value.ExactString())
		}
		return nil
	})
}

// standsFor reports whether result is want, or says that it is rounded and is want to 20 digits.
func standsFor(result string, want *big.Rat) bool {
	text, _, rounded := strings.Cut(result, " (rounded")
	if rounded {
		var digits apd.Decimal
		fraction := func(n *big.Int) *apd.Decimal { return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(n), 0) }
		if _, err := apd.BaseContext.WithPrecision(20).Quo(&digits, fraction(want.Num()), fraction(want.Denom())); err != nil {
			return false
		}
		want, _ = new(big.Rat).SetString(digits.String())
	}
	got, ok := new(big.Rat).SetString(text)
	return ok && got.Cmp(want) == 0
}

// The apd library calculates in decimal, by other methods than ours.
func TestEveryDigitAgreesWithApd(t *testing.T) {
	precise := apd.BaseContext.WithPrecision(50)
	for shape, oracle := range map[string]func(result, x *apd.Decimal) (apd.Condition, error){
		"sqrt(%s)": precise.Sqrt, "cbrt(%s)": precise.Cbrt, "ln(%s)": precise.Ln, "log10(%s)": precise.Log10,
		"exp(%s)": precise.Exp, "(1e60 + exp(%s)) - 1e60": precise.Exp,
		"%s ^ -2.37": func(result, x *apd.Decimal) (apd.Condition, error) { return precise.Pow(result, x, apd.New(-237, -2)) },
	} {
		seeded(t, 60, decimal, func(argument string) error {
			x, _, err := apd.NewFromString(argument + "e-2")
			if err != nil {
				return err
			}
			var digits apd.Decimal
			if _, err := oracle(&digits, x); err != nil {
				return err
			}
			want, _ := new(big.Rat).SetString(digits.String())
			expression := fmt.Sprintf(shape, x)
			if got, err := calc.Evaluate(expression); !standsFor(got, want) {
				return fmt.Errorf("%s = %q, %w; want %s", expression, got, err, &digits)
			}
			return nil
		})
	}
}

func TestAnglesAgreeWithFloats(t *testing.T) {
	for shape, oracle := range map[string]func(float64) float64{
		"sin(%v)": math.Sin, "cos(%v)": math.Cos, "tan(%v)": math.Tan, "atan(%v)": math.Atan,
		"sinh(%v)": math.Sinh, "cosh(%v)": math.Cosh, "tanh(%v)": math.Tanh,
		"asin(%v/16)":   func(x float64) float64 { return math.Asin(x / 16) },
		"acos(%v/16)":   func(x float64) float64 { return math.Acos(x / 16) },
		"atan2(%v, -2)": func(y float64) float64 { return math.Atan2(y, -2) },
		"atan2(-2, %v)": func(x float64) float64 { return math.Atan2(-2, x) },
	} {
		seeded(t, 60, func(t *rapid.T) float64 { return float64(rapid.IntRange(-1024, 1024).Draw(t, "x")) / 64 }, func(x float64) error {
			expression := fmt.Sprintf(shape, x)
			result, err := calc.Evaluate(expression)
			text, _, _ := strings.Cut(result, " ")
			if got, _ := strconv.ParseFloat(text, 64); err != nil || math.Abs(got-oracle(x)) > 1e-12*math.Abs(got) {
				return fmt.Errorf("%s = %q, %w; want %v", expression, result, err, oracle(x))
			}
			return nil
		})
	}
}
