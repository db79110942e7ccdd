package calc

import (
	"math/big"
	"strconv"
	"strings"
)

// number is an exact fraction, or if that is nil, a ball. Numbers are immutable.
type number struct {
	exact *big.Rat
	ball  ball
}

func integer(n int64) number { return number{exact: new(big.Rat).SetInt64(n)} }

func (x number) isInteger() bool { return x.exact != nil && x.exact.IsInt() }

// is reports whether x is exactly n.
func (x number) is(n int64) bool {
	return x.isInteger() && x.exact.Num().IsInt64() && x.exact.Num().Int64() == n
}

func (x number) negated() number {
	if x.exact != nil {
		return number{exact: new(big.Rat).Neg(x.exact)}
	}
	return number{ball: x.ball.negated()}
}

// sign is -1, 0 or 1. It doubts if x is too near zero to tell.
func (x number) sign() int {
	if x.exact != nil {
		return x.exact.Sign()
	}
	if x.ball.holdsZero() {
		panic(doubt("a value is zero or too near zero to tell its sign, which the result depends on. Simplify the expression"))
	}
	return x.ball.mid.Sign()
}

func bitsOf(x *big.Rat) int {
	if x.IsInt() {
		return x.Num().BitLen()
	}
	return max(x.Num().BitLen(), x.Denom().BitLen())
}

// exactly returns x as a number, which is a ball if the fraction has grown too long.
func (e *evaluator) exactly(x *big.Rat) number {
	bits := bitsOf(x)
	if x.IsInt() {
		e.spend(bits)
	} else {
		e.spend(3 * bits) // It was reduced to lowest terms.
	}
	if bits > maxBits {
		return e.roughly(e.ballOf(number{exact: x}))
	}
	return number{exact: x}
}

// roughly returns x as a number, if its size is within the limits.
func (e *evaluator) roughly(x ball) number {
	switch size := x.size(); {
	case x.isZero():
		return integer(0)
	case -maxBits <= size && size <= maxBits:
		return number{ball: x}
	case size < 0:
		panic(errTooSmall)
	case x.holdsZero():
		panic(errImprecise)
	}
	panic(errTooLarge)
}

func (e *evaluator) ballOf(x number) ball {
	if x.exact == nil {
		return x.ball
	}
	return rounded(e.float().SetRat(x.exact), bound())
}

func (e *evaluator) literal(text string) number {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return integer(n)
	}
	if at := strings.IndexAny(text, "eE"); at >= 0 && !strings.ContainsAny(text, "xX") {
		// An exponent out of range comes back as the largest or smallest int.
		switch exponent, _ := strconv.Atoi(text[at+1:]); {
		case exponent > maxDigits+maxBytes:
			panic(errTooLarge)
		case exponent < -maxDigits-maxBytes:
			panic(errTooSmall)
		}
	}
	x, ok := new(big.Rat).SetString(text)
	if !ok {
		panic(refuse("%.40q is not a number. %s", text, commaAdvice))
	}
	return e.exactly(x)
}

func (e *evaluator) plus(x, y number) number {
	if x.exact != nil && y.exact != nil {
		return e.exactly(new(big.Rat).Add(x.exact, y.exact))
	}
	return e.roughly(e.add(e.ballOf(x), e.ballOf(y)))
}

func (e *evaluator) minus(x, y number) number { return e.plus(x, y.negated()) }

func (e *evaluator) times(x, y number) number {
	if x.exact != nil && y.exact != nil {
		return e.exactly(new(big.Rat).Mul(x.exact, y.exact))
	}
	return e.roughly(e.mul(e.ballOf(x), e.ballOf(y)))
}

func (e *evaluator) over(x, y number) number {
	switch {
	case y.is(0):
		panic(refuse("division by zero is undefined"))
	case x.exact != nil && y.exact != nil:
		return e.exactly(new(big.Rat).Quo(x.exact, y.exact))
	}
	return e.roughly(e.div(e.ballOf(x), e.ballOf(y)))
}

// modulo has the sign of y, as in mathematics and Python.
func (e *evaluator) modulo(x, y number) number {
	return e.minus(x, e.times(y, e.floor(e.over(x, y))))
}

func (e *evaluator) floor(x number) number {
	floor := func(x *big.Rat) *big.Int { return new(big.Int).Div(x.Num(), x.Denom()) }
	if x.exact != nil {
		return e.exactly(new(big.Rat).SetInt(floor(x.exact)))
	}
	low, high := e.ends(x.ball)
	lowest, _ := low.Rat(nil)
	highest, _ := high.Rat(nil)
	if floor(lowest).Cmp(floor(highest)) != 0 {
		panic(doubt("a value is too near the point where rounding changes to tell its side. Simplify the expression"))
	}
	return e.floor(number{exact: lowest})
}

func (e *evaluator) power(x, y number) number {
	switch {
	case x.is(0) && y.is(0):
		panic(refuse("0^0 is undefined, although many formulas take it as 1"))
	case x.is(0) && y.sign() < 0:
		return e.over(integer(1), x)
	case x.is(0) || x.is(1):
		return x
	case y.isInteger() && y.exact.Num().BitLen() < 32:
		return e.wholePower(x, y.exact.Num().Int64())
	case x.sign() < 0:
		if y.exact == nil || y.exact.Denom().Bit(0) == 0 {
			panic(refuse("this root or power of a negative number is not a real number"))
		}
		if y.exact.Num().Bit(0) == 1 {
			return e.power(x.negated(), y).negated()
		}
		return e.power(x.negated(), y)
	}
	if x.exact != nil && y.exact != nil && !y.isInteger() {
		if root := e.exactRoot(x.exact, y.exact.Denom()); root != nil {
			return e.power(number{exact: root}, number{exact: new(big.Rat).SetInt(y.exact.Num())})
		}
	}
	if y.exact != nil && y.exact.Cmp(half.exact) == 0 {
		return e.roughly(e.sqrt(e.ballOf(x)))
	}
	return e.roughly(e.exp(e.mul(e.ballOf(y), e.ln(e.ballOf(x)))))
}

var half = number{exact: big.NewRat(1, 2)}

func (e *evaluator) wholePower(x number, n int64) number {
	switch {
	case n < 0:
		return e.wholePower(e.over(integer(1), x), -n)
	case n == 0:
		if x.exact == nil {
			x.sign() // It must not be 0^0.
		}
		return integer(1)
	case n == 1:
		return x
	case x.exact != nil && int64(bitsOf(x.exact)-1)*n > maxBits:
		x = number{ball: e.ballOf(x)} // The fraction would be too long, so save the work.
	}
	result := e.wholePower(e.times(x, x), n/2)
	if n%2 == 1 {
		return e.times(result, x)
	}
	return result
}

// exactRoot returns the root of the positive x if that is a fraction, or else nil.
func (e *evaluator) exactRoot(x *big.Rat, degree *big.Int) *big.Rat {
	if degree.Cmp(big.NewInt(int64(bitsOf(x)))) > 0 {
		return nil
	}
	var roots [2]*big.Int
	for i, part := range []*big.Int{x.Num(), x.Denom()} {
		if roots[i] = e.wholeRoot(part, int(degree.Int64())); new(big.Int).Exp(roots[i], degree, nil).Cmp(part) != 0 {
			return nil
		}
	}
	return new(big.Rat).SetFrac(roots[0], roots[1])
}

// wholeRoot returns the root of the positive x, rounded down.
func (e *evaluator) wholeRoot(x *big.Int, degree int) *big.Int {
	// Newton's method falls towards the root from above, and fast if it starts near it.
	root, n, below := big.NewInt(2), big.NewInt(int64(degree)), big.NewInt(int64(degree-1))
	if bits := (x.BitLen() + degree - 1) / degree; bits > 1 {
		root = e.wholeRoot(new(big.Int).Rsh(x, uint(bits/2*degree)), degree)
		root.Lsh(root.Add(root, big.NewInt(1)), uint(bits/2))
	}
	for {
		e.spend(x.BitLen())
		next := new(big.Int).Quo(x, new(big.Int).Exp(root, below, nil))
		next.Quo(next.Add(next, new(big.Int).Mul(root, below)), n)
		if next.Cmp(root) >= 0 {
			return root
		}
		root = next
	}
}
