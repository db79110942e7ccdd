package provider

import (
	"bytes"
	"io"
	"slices"
)

// body is a request's JSON as a list of pieces. The long ones, the tools and the
// messages, are shared, so a request that waits holds no copy of them. The
// order keeps all but the end the same from one step to the next.
type body struct {
	opening string
	// tools is the whole member with the comma before it, or empty.
	tools []byte
	// list opens the array that holds the items.
	list  string
	items []string
	// closing closes the array and holds the remaining members.
	closing []byte
	size    int
}

func (b *body) measure(itemBytes int) {
	b.size = len(b.opening) + len(b.tools) + len(b.list) + itemBytes + max(len(b.items)-1, 0) + len(b.closing)
}

func (b *body) equal(other *body) bool {
	return bytes.Equal(b.tools, other.tools) && bytes.Equal(b.closing, other.closing) && slices.Equal(b.items, other.items)
}

// open has the signature of http.Request.GetBody.
func (b *body) open() (io.ReadCloser, error) { return &bodyReader{body: b}, nil }

type bodyReader struct {
	body          *body
	piece, offset int
}

// Read fills p unless the body ends first.
func (r *bodyReader) Read(p []byte) (int, error) {
	const firstItem = 3
	b, n := r.body, 0
	last := firstItem + max(2*len(b.items)-1, 0)
	for n < len(p) && r.piece <= last {
		switch item := r.piece - firstItem; {
		case r.piece == 0:
			n += readPiece(r, p[n:], b.opening)
		case r.piece == 1:
			n += readPiece(r, p[n:], b.tools)
		case r.piece == 2:
			n += readPiece(r, p[n:], b.list)
		case r.piece == last:
			n += readPiece(r, p[n:], b.closing)
		case item%2 == 0:
			n += readPiece(r, p[n:], b.items[item/2])
		default:
			n += readPiece(r, p[n:], ",")
		}
	}
	if r.piece > last {
		return n, io.EOF
	}
	return n, nil
}

func (*bodyReader) Close() error { return nil }

func readPiece[T string | []byte](r *bodyReader, p []byte, piece T) int {
	n := copy(p, piece[r.offset:])
	if r.offset += n; r.offset == len(piece) {
		r.piece, r.offset = r.piece+1, 0
	}
	return n
}
