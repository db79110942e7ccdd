package calc

import (
	"math"
	"math/big"
)

// ball stands for a real number that is at most radius away from mid. Each
// operation returns a ball that holds the true result. Balls are immutable.
type ball struct{ mid, radius *big.Float }

// bound returns a zero for calculating an upper bound.
func bound() *big.Float { return new(big.Float).SetPrec(32).SetMode(big.AwayFromZero) }

func (e *evaluator) float() *big.Float {
	e.spend(int(e.precision))
	return new(big.Float).SetPrec(e.precision)
}

func whole(n int) ball { return ball{new(big.Float).SetInt64(int64(n)), bound()} }

// rounded returns a ball whose radius also covers the rounding of mid.
func rounded(mid, radius *big.Float) ball {
	if mid.Acc() != big.Exact {
		radius.Add(radius, powerOfTwo(mid.MantExp(nil)-int(mid.Prec())))
	}
	return ball{mid, radius}
}

func powerOfTwo(exponent int) *big.Float {
	one := big.NewFloat(1)
	return one.SetMantExp(one, exponent)
}

func (x ball) isZero() bool { return x.mid.Sign() == 0 && x.radius.Sign() == 0 }

func (x ball) holdsZero() bool { return new(big.Float).Abs(x.mid).Cmp(x.radius) <= 0 }

// most is an upper bound of |x|.
func (x ball) most() *big.Float {
	most := bound().Abs(x.mid)
	return most.Add(most, x.radius)
}

// least is a lower bound of |x|. It is positive unless x holds zero.
func (x ball) least() *big.Float {
	return bound().SetMode(big.ToZero).Sub(new(big.Float).Abs(x.mid), x.radius)
}

// size is an n for which |x| < 2^n.
func (x ball) size() int {
	if x.isZero() {
		return math.MinInt32 / 2
	}
	return x.most().MantExp(nil)
}

func (x ball) negated() ball { return ball{new(big.Float).Neg(x.mid), x.radius} }

// shifted returns x * 2^bits.
func (x ball) shifted(bits int) ball {
	return ball{new(big.Float).SetMantExp(x.mid, bits), new(big.Float).SetMantExp(x.radius, bits)}
}

func (e *evaluator) ends(x ball) (low, high *big.Float) {
	return e.float().SetMode(big.ToNegativeInf).Sub(x.mid, x.radius), e.float().SetMode(big.ToPositiveInf).Add(x.mid, x.radius)
}

func (e *evaluator) add(x, y ball) ball {
	return rounded(e.float().Add(x.mid, y.mid), bound().Add(x.radius, y.radius))
}

func (e *evaluator) sub(x, y ball) ball { return e.add(x, y.negated()) }

func (e *evaluator) mul(x, y ball) ball {
	radius := bound().Mul(x.most(), y.radius)
	return rounded(e.float().Mul(x.mid, y.mid), radius.Add(radius, bound().Mul(y.most(), x.radius)))
}

func (e *evaluator) div(x, y ball) ball {
	if y.holdsZero() {
		panic(doubt("the result is undefined: it needs a division by zero, or by a value too near zero to tell"))
	}
	least := y.least()
	radius := bound().Quo(x.most(), least)
	radius.Mul(radius, y.radius).Add(radius, x.radius).Quo(radius, least)
	return rounded(e.float().Quo(x.mid, y.mid), radius)
}

// sqrt needs an x that is not certainly negative.
func (e *evaluator) sqrt(x ball) ball {
	if x.holdsZero() {
		panic(errImprecise)
	}
	mid := e.float().Sqrt(x.mid)
	// Float.Sqrt does not report its rounding, so measure it: |√x - m| ≤ |x - m²| / m.
	point := ball{mid, bound()}
	return ball{mid, bound().Quo(e.sub(x, e.mul(point, point)).most(), mid)}
}
