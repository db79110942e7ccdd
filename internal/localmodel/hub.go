package localmodel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"
)

// stallTimeout is how long the hub may stay silent before a request is tried again.
const stallTimeout = time.Minute

var nextPage = regexp.MustCompile(`<[^>?]*(\?[^>]*)>;\s*rel="next"`)

// hub is Hugging Face, or the mirror that HF_ENDPOINT names.
type hub struct {
	endpoint string
	token    string
}

// hubFile is an entry in a repository's listing.
type hubFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	LFS  struct {
		SHA256 string `json:"oid"`
	} `json:"lfs"`
}

func newHub() hub {
	return hub{
		endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		token:    strings.TrimSpace(os.Getenv("HF_TOKEN")),
	}
}

// list returns the files on a repository's main branch.
func (h hub) list(ctx context.Context, repo string) ([]hubFile, error) {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	var files []hubFile
	// Only the query of a next page is followed, so the token goes to no other host.
	for query := "?recursive=true"; ; {
		reply, err := h.get(ctx, repo, "/api/models/"+repo+"/tree/main"+query, 0)
		if err != nil {
			return nil, err
		}
		var page []hubFile
		err = json.UnmarshalRead(io.LimitReader(reply.Body, 16<<20), &page)
		reply.Body.Close()
		if err != nil {
			return nil, fmt.Errorf("the hub's list of files for %s cannot be read (%w); check HF_ENDPOINT", repo, err)
		}
		files = append(files, page...)
		next := nextPage.FindStringSubmatch(reply.Header.Get("Link"))
		if next == nil {
			return files, nil
		}
		query = next[1]
	}
}

// get asks for a resource from the given byte onward, and turns a refusal into its cure.
func (h hub) get(ctx context.Context, repo, resource string, from int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, h.endpoint+resource, nil)
	if err != nil || request.URL.Host == "" {
		return nil, backoff.Permanent(errors.New("HF_ENDPOINT must be a URL such as https://hub.example.com"))
	}
	if h.token != "" {
		request.Header.Set("Authorization", "Bearer "+h.token)
	}
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	reply, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// Its URL may be a signed one, from a redirect.
		return nil, fmt.Errorf("%s cannot be downloaded (%w); check the network, or set TOOLCHAT_LOCAL_MODEL to a GGUF file", repo, failed.Err)
	}
	if reply.StatusCode == http.StatusOK || reply.StatusCode == http.StatusPartialContent {
		return reply, nil
	}
	reply.Body.Close()
	switch reply.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, backoff.Permanent(fmt.Errorf(
			"%s refused the download of %s with status %d; check the name, set HF_TOKEN if the model is gated or private, or set TOOLCHAT_LOCAL_MODEL to another model or a GGUF file, and restart",
			request.URL.Host, repo, reply.StatusCode))
	default:
		return nil, fmt.Errorf("%s answered the download of %s with status %d; it will be tried again", request.URL.Host, repo, reply.StatusCode)
	}
}
