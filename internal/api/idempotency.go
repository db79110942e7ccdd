package api

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/problem"
	"toolchat/internal/runs/store"
)

const maxKeyLength = 255

// decodeKeyed is decode for a route that takes an Idempotency-Key, whose value is header.
func (x *exchange) decodeKeyed(target any, header string) (store.Key, error) {
	if header == "" {
		return store.Key{}, x.decode(target)
	}
	name := header
	// The standard quotes the key, and most clients do not.
	if unquoted, err := strconv.Unquote(header); err == nil && header[0] == '"' {
		name = unquoted
	}
	if name == "" || len(name) > maxKeyLength || checkLabel("", name) != nil {
		return store.Key{}, problem.Invalid("Idempotency-Key", "must be text of 1 to %d bytes, such as a UUID", maxKeyLength)
	}
	buffer := getBuffer()
	defer putBuffer(buffer)
	body, err := x.readBody(buffer)
	if err == nil {
		err = decodeBody(body, target)
	}
	if err != nil {
		return store.Key{}, err
	}
	// Spacing, escapes and the order of members do not count. Whole numbers stay
	// as they are, where RFC 8785 would round them.
	canonical, err := jsontext.AppendFormat([]byte(x.request.URL.Path+" "), body, jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true))
	sum := sha256.Sum256(canonical)
	return store.Key{Name: name, Fingerprint: hex.EncodeToString(sum[:])}, err
}
