package calc

import "math/big"

// series sums first, next(1), next(2) and so on. Once the terms are too small to
// matter, each must be at most half of the one before.
func (e *evaluator) series(first ball, next func(n int) ball) ball {
	sum, negligible := first, first.size()-int(e.precision)
	for n := 1; !first.isZero(); n++ {
		term := next(n)
		if term.size() < negligible {
			return ball{sum.mid, bound().Add(sum.radius, term.shifted(1).most())}
		}
		sum = e.add(sum, term)
	}
	return sum
}

// narrow doubts unless x is known well enough for a series to converge on it.
func narrow(x ball) ball {
	if x.radius.Cmp(powerOfTwo(-8)) > 0 {
		panic(errImprecise)
	}
	return x
}

func (e *evaluator) exp(x ball) ball {
	const beyondLimit = maxBits * 0.7 // A little more than ln(2^maxBits).
	if x.least().Cmp(big.NewFloat(beyondLimit)) > 0 {
		if x.mid.Sign() < 0 {
			panic(errTooSmall)
		}
		panic(errTooLarge)
	}
	halvings := max(narrow(x).size()+16, 0)
	x, term := x.shifted(-halvings), whole(1)
	result := e.series(term, func(n int) ball {
		term = e.div(e.mul(term, x), whole(n))
		return term
	})
	for range halvings {
		result = e.mul(result, result)
	}
	return result
}

// oddPowers returns x + x·q/3 + x·q²/5 + …, which is atanh(x) for q = x² and atan(x) for q = -x².
func (e *evaluator) oddPowers(x, q ball) ball {
	return e.series(x, func(n int) ball {
		x = e.mul(x, q)
		return e.div(x, whole(2*n+1))
	})
}

// ln needs an x that is not certainly negative.
func (e *evaluator) ln(x ball) ball {
	// Square roots bring x near 1, where ln(x) = 2·atanh((x-1)/(x+1)) converges fast.
	roots := 0
	for ; e.sub(x, whole(1)).size() > -8; roots++ {
		if roots == 32 {
			panic(errImprecise)
		}
		x = e.sqrt(x)
	}
	z := e.div(e.sub(x, whole(1)), e.add(x, whole(1)))
	return e.oddPowers(z, e.mul(z, z)).shifted(roots + 1)
}

func (e *evaluator) atan(x ball) ball {
	const halvings = 8
	for range halvings {
		x = e.div(x, e.add(whole(1), e.sqrt(e.add(whole(1), e.mul(x, x)))))
	}
	return e.oddPowers(narrow(x), e.mul(x, x).negated()).shifted(halvings)
}

func (e *evaluator) pi() ball {
	if e.cachedPi.mid == nil {
		e.cachedPi = e.atan(whole(1)).shifted(2)
	}
	return e.cachedPi
}

// wave returns the series of cos(x) if start is 0, and of sin(x) if it is 1.
func (e *evaluator) wave(x ball, start int) ball {
	if x.size() > 2 {
		turn := e.pi().shifted(1)
		turns, _ := e.div(x, turn).mid.Int(nil)
		x = e.sub(x, e.mul(turn, ball{new(big.Float).SetInt(turns), bound()}))
	}
	factor, term := e.mul(narrow(x), x).negated(), whole(1)
	if start == 1 {
		term = x
	}
	return e.series(term, func(n int) ball {
		term = e.div(e.mul(term, factor), whole((2*n+start-1)*(2*n+start)))
		return term
	})
}
