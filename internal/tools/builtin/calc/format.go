package calc

import (
	"math/big"
	"strconv"
)

const (
	significantDigits = 20
	// maxPlaces is how many decimal places an exact result is written out to.
	maxPlaces = 100
	// maxFractionBits keeps the fraction beside a rounded result readable.
	maxFractionBits = 128
)

func (e *evaluator) format(x number) string {
	remark := "rounded"
	if e.bareAngle {
		remark += "; angles are in radians"
	}
	if x.exact == nil {
		// No precision can tell sin(pi) from a tiny number. 2^-340 is below 1e-102.
		if e.precision == maxPrecision && x.ball.holdsZero() && x.ball.size() < -340 {
			return "0 (" + remark + "; true to " + strconv.Itoa(maxPlaces) + " decimal places)"
		}
		return e.leadingDigits(x.ball) + " (" + remark + ")"
	}
	if x.exact.IsInt() {
		if whole := x.exact.Num(); whole.IsInt64() {
			return strconv.FormatInt(whole.Int64(), 10)
		}
		return x.exact.RatString()
	}
	if places, ends := x.exact.FloatPrec(); ends && places <= maxPlaces {
		return x.exact.FloatString(places)
	}
	text := e.leadingDigits(e.ballOf(x))
	if written, _ := new(big.Rat).SetString(text); written.Cmp(x.exact) == 0 {
		return text
	}
	if bitsOf(x.exact) <= maxFractionBits {
		remark += "; exactly " + x.exact.RatString()
	}
	return text + " (" + remark + ")"
}

// leadingDigits returns the digits that all of x rounds to.
func (e *evaluator) leadingDigits(x ball) string {
	if x.holdsZero() {
		panic(errImprecise)
	}
	low, high := e.ends(x)
	text := low.Text('g', significantDigits)
	// Halfway between two roundings, no precision decides, and either is right.
	halfway := e.precision == maxPrecision && x.radius.Cmp(powerOfTwo(x.size()-maxPrecision/2)) < 0
	if !halfway && text != high.Text('g', significantDigits) {
		panic(errImprecise)
	}
	return text
}
