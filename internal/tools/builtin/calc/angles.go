package calc

// halfTurn is pi.
func (e *evaluator) halfTurn() number { return number{ball: e.pi()} }

func (e *evaluator) angle(x number) ball {
	e.bareAngle = e.bareAngle || x.exact != nil && !x.is(0)
	return e.ballOf(x)
}

func (e *evaluator) sin(x number) number { return e.roughly(e.wave(e.angle(x), 1)) }

func (e *evaluator) cos(x number) number {
	if x.is(0) {
		return integer(1)
	}
	return e.roughly(e.wave(e.angle(x), 0))
}

func (e *evaluator) arctan(x number) number { return e.roughly(e.atan(e.ballOf(x))) }

// otherLeg returns √(1 - x²).
func (e *evaluator) otherLeg(x number) number {
	square := e.minus(integer(1), e.times(x, x))
	if square.sign() < 0 {
		panic(refuse("asin and acos need a value from -1 to 1"))
	}
	return e.squareRoot(square)
}

func (e *evaluator) asin(x number) number { return e.atan2(x, e.otherLeg(x)) }

func (e *evaluator) acos(x number) number { return e.atan2(e.otherLeg(x), x) }

// atan2 returns the angle of the point (x, y), from -pi to pi.
func (e *evaluator) atan2(y, x number) number {
	switch onAxis := e.ballOf(x).holdsZero(); {
	case x.is(0) && y.is(0):
		panic(refuse("atan2(0, 0) is undefined"))
	case onAxis:
		return e.minus(e.withSignOf(y, e.times(e.halfTurn(), half)), e.arctan(e.over(x, y)))
	case x.sign() > 0:
		return e.arctan(e.over(y, x))
	case y.sign() < 0:
		return e.minus(e.arctan(e.over(y, x)), e.halfTurn())
	}
	return e.plus(e.arctan(e.over(y, x)), e.halfTurn())
}

func (e *evaluator) sinh(x number) number {
	return e.times(e.minus(e.exponential(x), e.exponential(x.negated())), half)
}

func (e *evaluator) cosh(x number) number {
	return e.times(e.plus(e.exponential(x), e.exponential(x.negated())), half)
}
