package registry

import "errors"

// markedError says what a tool knows about its own failure. An unmarked error
// means that the tool ran to its end and failed for good.
type markedError struct {
	error
	delivery delivery
}

type delivery int

const (
	answered delivery = iota
	notSent
	unconfirmed
)

func (e *markedError) Unwrap() error { return e.error }

// Transient marks a definite failure that may pass, such as a 429 or a 503.
func Transient(err error) error { return &markedError{err, answered} }

// NotSent marks a failure before anything reached the other side, such as a
// refused connection. It may pass, and even a write certainly did not happen.
func NotSent(err error) error { return &markedError{err, notSent} }

// Unconfirmed marks a request that may have arrived but got no answer, such as
// one whose connection was lost. A write is then reported as OutcomeUnknown.
func Unconfirmed(err error) error { return &markedError{err, unconfirmed} }

// deliveryOf reads err's mark. All marked errors are worth a retry.
func deliveryOf(err error) (_ delivery, marked bool) {
	if mark, ok := errors.AsType[*markedError](err); ok {
		return mark.delivery, true
	}
	return answered, false
}
