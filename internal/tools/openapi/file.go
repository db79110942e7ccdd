package openapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolchat/internal/tools/remote"
)

// What a document and the files that it refers to may come to.
const (
	maxDocumentBytes = 128 << 20
	maxFiles         = 10_000
)

var errTooLarge = fmt.Errorf("the document is larger than %d MiB; split it into several sources", maxDocumentBytes>>20)

// file is a document, or a part of one that a $ref names.
type file struct {
	address *url.URL
	root    *node
	err     error
	library *library
}

// library holds the files of one document.
type library struct {
	// read refuses an address that the document has no business with.
	read  func(address *url.URL) ([]byte, error)
	files map[string]*file
	room  int
}

// open reads the document at spec, a URL or a path from dir.
func open(ctx context.Context, spec, dir string, client *http.Client) (*node, error) {
	l := &library{files: map[string]*file{}, room: maxDocumentBytes}
	if strings.Contains(spec, "://") {
		origin, err := url.Parse(spec)
		if err != nil || origin.Scheme != "http" && origin.Scheme != "https" {
			return nil, errors.New("write a file's path, or a URL that starts with http:// or https://")
		}
		l.read = func(address *url.URL) ([]byte, error) {
			if !remote.SameOrigin(address, origin) {
				return nil, errors.New("a document from a URL may only refer to its own host")
			}
			return download(ctx, client, address)
		}
		return l.open(origin)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(spec) {
		spec = filepath.Join(dir, spec)
	}
	l.read = func(address *url.URL) ([]byte, error) {
		path := filepath.FromSlash(address.Path)
		if address.Scheme != "file" || address.Host != "" || !isWithin(path, dir, filepath.Dir(spec)) {
			return nil, errors.New("a local document may only refer to files under its own folder or the config file's")
		}
		return readFile(path)
	}
	return l.open(&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Clean(spec))})
}

func isWithin(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		relative, err := filepath.Rel(folder, path)
		return err == nil && filepath.IsLocal(relative)
	})
}

func (f *file) sibling(reference string) (*node, error) {
	address, err := f.address.Parse(reference)
	if err != nil {
		return nil, errors.New("it is not a path or a URL")
	}
	return f.library.open(address)
}

func (l *library) open(address *url.URL) (*node, error) {
	f := l.files[address.String()]
	if f == nil {
		if len(l.files) == maxFiles {
			return nil, fmt.Errorf("the document has more than %d files", maxFiles)
		}
		f = &file{address: address, library: l}
		l.files[address.String()] = f
		f.err = f.load()
	}
	return f.root, f.err
}

func (f *file) load() error {
	content, err := f.library.read(f.address)
	if err != nil {
		return err
	}
	text, err := toJSON(content, f.library.room)
	if err != nil {
		return err
	}
	f.library.room -= len(text)
	f.root = &node{json: gjson.Parse(text), file: f}
	return nil
}

func readFile(path string) ([]byte, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, maxDocumentBytes+1))
}

type outage struct{ error }

// IsOutage reports whether Load failed because the document's host is down,
// which may pass, and not over a fault in the settings or the document.
func IsOutage(err error) bool {
	_, ok := errors.AsType[outage](err)
	return ok
}

func download(ctx context.Context, client *http.Client, address *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, errors.New("the URL is not valid") // The error would quote it.
	}
	request.Header.Set("Accept", "application/json, application/yaml, */*;q=0.8")
	response, err := client.Do(request)
	if err != nil {
		return nil, outage{remote.Failure(err)}
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, fmt.Errorf("the server answered HTTP %d; headers and oauth2 are only sent for a document on base_url's host", status)
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return nil, outage{fmt.Errorf("the server answered HTTP %d", status)}
	case status/100 == 3:
		return nil, errors.New("the server redirects to another host; write the address that it leads to")
	case status != http.StatusOK:
		return nil, fmt.Errorf("the server answered HTTP %d; check the URL", status)
	}
	content, err := remote.ReadBody(response, maxDocumentBytes)
	switch {
	case errors.Is(err, remote.ErrTooLarge):
		return nil, errTooLarge
	case err != nil:
		return nil, outage{remote.Failure(err)}
	}
	return content, nil
}
