package calc

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

// function is a function, or with no arguments a constant.
type function struct {
	minArgs, maxArgs int
	apply            func(e *evaluator, args []number) number
}

func constant(value func(*evaluator) number) function {
	return function{0, 0, func(e *evaluator, _ []number) number { return value(e) }}
}

func unary(apply func(*evaluator, number) number) function {
	return function{1, 1, func(e *evaluator, args []number) number { return apply(e, args[0]) }}
}

func binary(apply func(*evaluator, number, number) number) function {
	return function{2, 2, func(e *evaluator, args []number) number { return apply(e, args[0], args[1]) }}
}

// folded combines any number of arguments, two at a time.
func folded(combine func(*evaluator, number, number) number) function {
	return function{1, math.MaxInt, func(e *evaluator, args []number) number {
		result := args[0]
		for _, next := range args[1:] {
			result = combine(e, result, next)
		}
		return result
	}}
}

var functions = map[string]function{
	"pi":  constant((*evaluator).halfTurn),
	"tau": constant(func(e *evaluator) number { return e.times(e.halfTurn(), integer(2)) }),
	"e":   constant(func(e *evaluator) number { return e.exponential(integer(1)) }),

	"pow":   binary((*evaluator).power),
	"sqrt":  unary((*evaluator).squareRoot),
	"cbrt":  unary(func(e *evaluator, x number) number { return e.power(x, number{exact: big.NewRat(1, 3)}) }),
	"root":  binary(func(e *evaluator, x, n number) number { return e.power(x, e.over(integer(1), n)) }),
	"hypot": binary(func(e *evaluator, x, y number) number { return e.squareRoot(e.plus(e.times(x, x), e.times(y, y))) }),
	"exp":   unary((*evaluator).exponential),
	"ln":    unary((*evaluator).naturalLog),
	"log2":  unary(func(e *evaluator, x number) number { return e.logarithm(x, integer(2)) }),
	"log10": unary(func(e *evaluator, x number) number { return e.logarithm(x, integer(10)) }),
	"log":   {1, 2, (*evaluator).log},

	"abs":   unary((*evaluator).abs),
	"sign":  unary(func(_ *evaluator, x number) number { return integer(int64(x.sign())) }),
	"floor": unary((*evaluator).floor),
	"ceil":  unary(func(e *evaluator, x number) number { return e.floor(x.negated()).negated() }),
	"trunc": unary(func(e *evaluator, x number) number { return e.withSignOf(x, e.floor(e.abs(x))) }),
	"round": {1, 2, func(e *evaluator, args []number) number { return e.round(args[0], append(args, integer(0))[1]) }},
	"mod":   binary((*evaluator).modulo),

	"percent": unary(func(e *evaluator, x number) number { return e.over(x, integer(100)) }),
	"sum":     folded((*evaluator).plus),
	"max":     folded((*evaluator).larger),
	"min":     folded(func(e *evaluator, x, y number) number { return e.larger(x.negated(), y.negated()).negated() }),
	"mean": {1, math.MaxInt, func(e *evaluator, args []number) number {
		return e.over(folded((*evaluator).plus).apply(e, args), integer(int64(len(args))))
	}},

	"factorial": unary(func(e *evaluator, n number) number { return e.permutations(n, n) }),
	"perm":      binary((*evaluator).permutations),
	"comb":      binary((*evaluator).combinations),
	"gcd":       folded((*evaluator).gcd),
	"lcm":       folded((*evaluator).lcm),

	"sin":     unary((*evaluator).sin),
	"cos":     unary((*evaluator).cos),
	"tan":     unary(func(e *evaluator, x number) number { return e.over(e.sin(x), e.cos(x)) }),
	"asin":    unary((*evaluator).asin),
	"acos":    unary((*evaluator).acos),
	"atan":    unary((*evaluator).arctan),
	"atan2":   binary((*evaluator).atan2),
	"radians": unary(func(e *evaluator, x number) number { return e.times(e.over(x, integer(180)), e.halfTurn()) }),
	"degrees": unary(func(e *evaluator, x number) number { return e.over(e.times(x, integer(180)), e.halfTurn()) }),
	"sinh":    unary((*evaluator).sinh),
	"cosh":    unary((*evaluator).cosh),
	"tanh":    unary(func(e *evaluator, x number) number { return e.over(e.sinh(x), e.cosh(x)) }),
}

// synonyms are what calculators and programming languages call some of the functions.
var synonyms = map[string]string{
	"arcsin": "asin", "arccos": "acos", "arctan": "atan", "avg": "mean", "average": "mean", "ceiling": "ceil",
	"fact": "factorial", "binomial": "comb", "choose": "comb", "ncr": "comb", "npr": "perm", "power": "pow",
}

func functionNames() string { return strings.Join(slices.Sorted(maps.Keys(functions)), " ") }

func (e *evaluator) call(name string, args []number) number {
	called := functions[name]
	switch {
	case len(args) < called.minArgs:
		panic(refuse("%s needs %d argument(s)", name, called.minArgs))
	case len(args) > called.maxArgs:
		panic(refuse("%s takes at most %d argument(s), and a comma separates arguments. %s", name, called.maxArgs, commaAdvice))
	}
	return called.apply(e, args)
}

func (e *evaluator) squareRoot(x number) number { return e.power(x, half) }

func (e *evaluator) exponential(x number) number {
	if x.is(0) {
		return integer(1)
	}
	return e.roughly(e.exp(e.ballOf(x)))
}

func (e *evaluator) naturalLog(x number) number {
	if x.sign() <= 0 {
		panic(refuse("the logarithm of zero or of a negative number is undefined"))
	}
	return e.roughly(e.ln(e.ballOf(x)))
}

func (e *evaluator) log(args []number) number {
	if len(args) == 2 {
		return e.logarithm(args[0], args[1])
	}
	if e.bareLog = true; e.logIsNatural {
		return e.naturalLog(args[0])
	}
	return e.logarithm(args[0], integer(10))
}

func (e *evaluator) logarithm(x, base number) number {
	if base.is(1) {
		panic(refuse("the logarithm to base 1 is undefined"))
	}
	result := e.over(e.naturalLog(x), e.naturalLog(base))
	if result.exact == nil && x.exact != nil && base.exact != nil {
		// A whole result has to be exact, or floor(log10(1000)) could not be decided.
		estimate, _ := result.ball.mid.Float64()
		if n := math.Round(estimate); math.Abs(n-estimate) < 1e-9 && math.Abs(n) <= maxBits {
			if power := e.wholePower(base, int64(n)); power.exact != nil && power.exact.Cmp(x.exact) == 0 {
				return integer(int64(n))
			}
		}
	}
	return result
}

func (e *evaluator) abs(x number) number { return e.withSignOf(x, x) }

// withSignOf returns y, negated if x seems negative. If x holds zero, so must y.
func (e *evaluator) withSignOf(x, y number) number {
	if e.ballOf(x).mid.Sign() < 0 {
		return y.negated()
	}
	return y
}

// round rounds halves away from zero.
func (e *evaluator) round(x, places number) number {
	if !places.isInteger() {
		panic(refuse("round's second argument is the number of decimal places and must be whole"))
	}
	scale := e.power(integer(10), places)
	return e.withSignOf(x, e.over(e.floor(e.plus(e.times(e.abs(x), scale), half)), scale))
}

func (e *evaluator) larger(x, y number) number {
	switch difference := e.minus(x, y); {
	case difference.exact == nil && difference.ball.holdsZero():
		return e.plus(y, e.roughly(ball{new(big.Float), difference.ball.most()}))
	case difference.sign() < 0:
		return y
	}
	return x
}

func count(x number) *big.Int {
	if !x.isInteger() || x.sign() < 0 {
		panic(refuse("factorial, perm and comb need whole numbers that are not negative"))
	}
	return x.exact.Num()
}

func (e *evaluator) permutations(n, k number) number {
	return e.fallingProduct(count(n), count(k), false)
}

func (e *evaluator) combinations(n, k number) number {
	chosen := count(k)
	if rest := new(big.Int).Sub(count(n), chosen); rest.Sign() >= 0 && rest.Cmp(chosen) < 0 {
		chosen = rest
	}
	return e.fallingProduct(count(n), chosen, true)
}

// fallingProduct returns n·(n-1)·… with k factors, and if unordered divides it by k!.
func (e *evaluator) fallingProduct(n, k *big.Int, unordered bool) number {
	if k.Cmp(n) > 0 {
		return integer(0)
	}
	product, one, factor := big.NewInt(1), big.NewInt(1), new(big.Int).Set(n)
	for i := big.NewInt(1); i.Cmp(k) <= 0; i.Add(i, one) {
		e.spend(2048)
		product.Mul(product, factor)
		if unordered {
			product.Quo(product, i)
		}
		if product.BitLen() > maxBits {
			panic(errTooLarge)
		}
		factor.Sub(factor, one)
	}
	return e.exactly(new(big.Rat).SetInt(product))
}

func (e *evaluator) gcd(x, y number) number {
	if !x.isInteger() || !y.isInteger() {
		panic(refuse("gcd and lcm need whole numbers"))
	}
	e.spend(3 * max(bitsOf(x.exact), bitsOf(y.exact)))
	return number{exact: new(big.Rat).SetInt(new(big.Int).GCD(nil, nil, x.exact.Num(), y.exact.Num()))}
}

func (e *evaluator) lcm(x, y number) number {
	divisor := e.gcd(x, y)
	if divisor.is(0) {
		return divisor
	}
	return e.abs(e.times(e.over(x, divisor), y))
}
