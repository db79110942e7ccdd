package calc_test

import (
	"math/big"
	"strings"
	"testing"

	"toolchat/internal/tools/builtin/calc"
)

var results = map[string]string{
	"123 * 456": "56088", "0.1 + 0.2": "0.3", "2^100": "1267650600228229401496703205376", "7/2": "3.5",
	"2^3*4": "32", "-2^2": "-4", "(-2)^2": "4", "2^3^2": "512", "2^-1": "0.5", "2**-1*4": "2", "10-2-3": "5", "8/2/2": "2", "--2": "2",
	"010": "10", "010.5": "10.5", ".5+5.": "5.5", "1_000": "1000", "0x1e+0b11": "33", "1.5E3": "1500", "-0": "0", "1/3*3": "1",
	"9223372036854775807+1": "9223372036854775808", "1e400": "1" + strings.Repeat("0", 400), "1e-400": "1e-400",
	"123 × 456": "56088", "123 x 456": "56088", "6 ÷ −4": "-1.5", "\uFEFF（１＋２）·3\r\n": "9", "2 + 2 = ?": "4", "3²+10⁻¹": "9.1", "2√9": "6",
	"2(3+4)": "14", "(1+2)(3+4)": "21", "6/2*(1+2)": "9", "2 sqrt(4)": "4", "Math.SQRT(16)": "4",
	"10%3": "1", "10 % -3": "-2", "-7 mod 3": "2", "5.5 % 2": "1.5", "5² % 7": "4", "2^100 % 7": "2",
	"50%": "0.5", "15% of 80": "12", "80 * 15%": "12", "10% + 5% - 1%": "0.14", "100*(1+5%)^2": "110.25",
	"5!": "120", "0!": "1", "-3!": "-6", "2^3!": "64", "25!": "15511210043330985984000000", "comb(52, 5)": "2598960", "perm(5,2)": "20",
	"comb(2, 5)": "0", "comb(1e30, 1e30-1)": "1" + strings.Repeat("0", 30), "gcd(12, -18)": "6", "lcm(4, 6, 10)": "60", "lcm(0, 0)": "0",
	"max(1,5)": "5", "min(3, -1, 2)": "-1", "sum(1, 2, 3)": "6", "mean(1, 2)": "1.5", "abs(-2)": "2", "sign(-pi)": "-1",
	"round(2.5)": "3", "round(-2.5)": "-3", "round(2.675, 2)": "2.68", "round(1250, -2)": "1300", "round(pi(), 30)": "3.14159265358979323846264338328",
	"floor(-2.5)": "-3", "ceil(2.1)": "3", "trunc(-2.7)": "-2", "floor(log10(1000))": "3", "log(1/8, 2)": "-3", "ln(1)": "0",
	"sqrt(2.25)": "1.5", "(-8)^(1/3)": "-2", "(-8)^(2/3)": "4", "root(3^500, 100)": "243", "cbrt(27)": "3", "hypot(3, 4)": "5",
	"(-1)^(10^30+1)": "-1", "0^5": "0", "0*pi": "0", "sin(0)": "0", "cos(0)": "1", "exp(0)": "1", "acos(1)": "0",
	"1,000,000 / 4": "250000", "2 * (1,234.5)": "2469", "1,234,567.25": "1234567.25", "sum(1,200,300)": "501",
	"nCr(5, 2)": "10", "average(1, 2)": "1.5", "log(1000)/log(10)": "3", "log(1)": "0",

	"1/3":                    "0.33333333333333333333 (rounded; exactly 1/3)",
	"-2/3":                   "-0.66666666666666666667 (rounded; exactly -2/3)",
	"2^0.5":                  "1.4142135623730950488 (rounded)",
	"sqrt(2)^2":              "2 (rounded)",
	"max(sqrt(2)^2, 2)":      "2 (rounded)",
	"(1e40+sqrt(2))-1e40":    "1.4142135623730950488 (rounded)",
	"(1e900+sqrt(2))-1e900":  "1.4142135623730950488 (rounded)",
	"2pi":                    "6.2831853071795864769 (rounded)",
	"log(100)":               "2 if log means log10; 4.605170185988091368 (rounded) if it means ln",
	"log(8)/log(2)":          "3 (rounded)",
	"e":                      "2.7182818284590452354 (rounded)",
	"ln(2)":                  "0.69314718055994530942 (rounded)",
	"exp(pi*sqrt(163))":      "262537412640768744 (rounded)",
	"sin(pi)":                "0 (rounded; true to 100 decimal places)",
	"sin(30°)":               "0.5 (rounded)",
	"tan(45 deg)":            "1 (rounded)",
	"degrees(atan2(-1, -1))": "-135 (rounded)",
	"degrees(asin(-1))":      "-90 (rounded)",
	"sin(1e22)":              "-0.85220084976718880177 (rounded; angles are in radians)",
	"(1+1e-30)^1e30":         "2.7182818284590452354 (rounded)",
	"exp(1e-100)-1":          "1e-100 (rounded)",
}

func TestResults(t *testing.T) {
	for expression, want := range results {
		if got, err := calc.Evaluate(expression); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %s", expression, got, err, want)
		}
	}
}

var refusals = map[string][]string{
	"division by zero":     {"1/0", "5 % 0", "0^-1", "tan(pi/2)", "1/sin(pi)", "root(2, 0)"},
	"decimal point":        {"1,5 * 2", "1,000", "(1,5)", "sqrt(1,5)", "max(1,000)", "max(1,500, 20)", "1 000", "1.000.000", "2 1/2", ".", "1,000,00", "1,000,0000", "0,123.5", "1.000,5", "1,23.5"},
	"too large":            {"9^9^9", "9^9^9^9", "2^40000", "1e999999999999999999999", "100000!", "1e30!", "exp(1e9)", "comb(1e9, 5e8)", "round(1, 1e9)"},
	"too small":            {"1e-999999999", "9^-9^9", "exp(-1e9)"},
	"ambiguous":            {"sqrt(2 - log(100))", "6/2(1+2)", "1/2pi", "e^2pi", "√2pi", "200 + 10%", "10%-3", "20% 50", "2²^3", "3²!", "sin(90/2°)"},
	"undefined":            {"0^0", "ln(0)", "log(0)", "log10(-1)", "log(2, 1)", "atan2(0, 0)"},
	"not a real number":    {"sqrt(-1)", "(-8)^0.5", "(-2)^pi"},
	"from -1 to 1":         {"asin(2)"},
	"whole":                {"2.5!", "(-1)!", "gcd(1.5, 2)", "round(1, 0.5)"},
	"too near":             {"floor(sqrt(2)^2)", "sign(sin(pi))", "sin(pi)^0"},
	"precisely enough":     {"(1e2000+sqrt(2))-1e2000", "sin(1e2000+pi)"},
	"not supported":        {"$5", "1 == 1", "7 // 2", "5!!", "[1]", `"1"`, "`1`", "1; 2", "½", "\xff"},
	"is unknown":           {"2x + 1", "5 km", "len(1)", "true", "os.Exit(1)"},
	"incomplete":           {"", " ", "1 +", "()", "!"},
	"missing":              {"(1", "* 2", "1 /* 2"},
	"no matching":          {"1)"},
	"needs":                {"sqrt 4", "max()", "pow(2)"},
	"nested more than 100": {strings.Repeat("(", 101) + "1" + strings.Repeat(")", 101)},
	"longer than 4096":     {strings.Repeat("1+", 2048) + "1"},
	"too much work":        {strings.Repeat("sin(1)-sin(1)+", 200) + "0", strings.Repeat("7^9999/3^9999*0+", 200) + "0"},
}

func TestRefusals(t *testing.T) {
	for want, expressions := range refusals {
		for _, expression := range expressions {
			if got, err := calc.Evaluate(expression); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.60s = %q, %v; want an error with %q", expression, got, err, want)
			}
		}
	}
}

// FuzzEvaluate checks that nothing panics, and that an exact result means itself.
func FuzzEvaluate(f *testing.F) {
	for expression := range results {
		f.Add(expression)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		result, err := calc.Evaluate(expression)
		if err != nil {
			return
		}
		text, _, rounded := strings.Cut(result, " ")
		if _, ok := new(big.Rat).SetString(text); !ok {
			t.Fatalf("%q = %q, which is no number", expression, result)
		}
		if again, err := calc.Evaluate(text); !rounded && len(text) <= 4096 && again != text {
			t.Fatalf("%q = %q, but that gives %q, %v", expression, text, again, err)
		}
	})
}

func BenchmarkEvaluate(b *testing.B) {
	for _, expression := range []string{"123 * 456", "0.1 + 0.2", "sqrt(2)", "sin(1)", "sin(pi)"} {
		b.Run(expression, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := calc.Evaluate(expression); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
