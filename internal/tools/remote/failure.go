package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"syscall"

	"toolchat/internal/registry"
)

// deliveryError is a request that got no reply.
type deliveryError struct {
	error
	// unsent is set if it is certain that nothing reached the service.
	unsent bool
}

func (e *deliveryError) Unwrap() error { return e.error }

// Failure turns an error from an Auth's client into one for the registry:
// NotSent if the request certainly did not leave, and otherwise Unconfirmed.
// Its text holds no URL, address or credential.
func Failure(err error) error {
	reason := cause(err)
	if noToken, ok := errors.AsType[*tokenError](err); ok {
		reason = noToken.Error()
	}
	if delivery, ok := errors.AsType[*deliveryError](err); ok && delivery.unsent {
		return registry.NotSent(errors.New("the request was not sent: " + reason))
	}
	return registry.Unconfirmed(errors.New("the service did not answer: " + reason))
}

// cause picks its words itself, because Go's errors quote URLs and replies.
func cause(err error) string {
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case is[*net.DNSError](err):
		return "the host name could not be resolved"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "the host cannot be reached"
	case is[*tls.CertificateVerificationError](err):
		return "the TLS certificate is expired, untrusted or for another host"
	case is[tls.RecordHeaderError](err):
		return "the port does not speak TLS"
	case errors.Is(err, errNotResent), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return "the connection was lost"
	case errors.Is(err, context.Canceled):
		return "the call was cancelled"
	case errors.Is(err, context.DeadlineExceeded), isNetwork && network.Timeout():
		return "time ran out"
	}
	return "the connection failed"
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
