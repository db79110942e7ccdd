package localmodel

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// downloadAll stores a model's files in dir, the first one last.
func (h hub) downloadAll(ctx context.Context, repo string, files []hubFile, dir string, report func(progress)) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var before, total int64
	for _, file := range files {
		total += file.Size
	}
	for _, file := range slices.Backward(files) {
		name := path.Base(file.Path)
		if !filepath.IsLocal(name) {
			return backoff.Permanent(fmt.Errorf("%s has a file with the illegal name %q", repo, name))
		}
		target := filepath.Join(dir, name)
		if _, err := os.Stat(target); err != nil {
			err := h.download(ctx, repo, file, target, func(done int64) { report(progress{before + done, total}) })
			if err != nil {
				return err
			}
		}
		before += file.Size
	}
	return nil
}

// download goes on from where an earlier attempt stopped. The target appears
// only when the whole file has the checksum that the hub listed.
func (h hub) download(ctx context.Context, repo string, file hubFile, target string, report func(done int64)) error {
	part, err := os.OpenFile(target+".part", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer part.Close()
	resumedAt, err := part.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if resumedAt < file.Size {
		if err := h.fetchRest(ctx, repo, file, part, resumedAt, report); err != nil {
			return err
		}
	}

	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(part, 0, file.Size+1)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != file.LFS.SHA256 {
		if err := part.Truncate(0); err != nil {
			return err
		}
		mismatch := fmt.Errorf("the download of %s does not have the checksum that the hub lists, and was discarded", file.Path)
		if resumedAt > 0 {
			return mismatch // The file may have changed between the two attempts.
		}
		return backoff.Permanent(fmt.Errorf("%w; restart to try again", mismatch))
	}
	if err := part.Sync(); err != nil {
		return err
	}
	if err := part.Close(); err != nil { // Windows renames no open file.
		return err
	}
	return os.Rename(part.Name(), target)
}

// fetchRest writes the file's bytes from the given offset onward into part.
func (h hub) fetchRest(ctx context.Context, repo string, file hubFile, part *os.File, from int64, report func(done int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("no data for %s", stallTimeout)) })
	defer stalled.Stop()

	report(from)
	resource := url.URL{Path: "/" + repo + "/resolve/main/" + file.Path}
	reply, err := h.get(ctx, repo, resource.EscapedPath(), from)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusPartialContent {
		from = 0 // A mirror may ignore Range.
	}
	done := from
	counted := writerFunc(func(chunk []byte) (int, error) {
		stalled.Reset(stallTimeout)
		done += int64(len(chunk))
		report(done)
		return len(chunk), nil
	})
	if _, err := io.CopyN(io.MultiWriter(io.NewOffsetWriter(part, from), counted), reply.Body, file.Size-from); err != nil {
		return fmt.Errorf("the download of %s broke off (%w); it will go on from where it stopped", repo, err)
	}
	return nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(chunk []byte) (int, error) { return f(chunk) }
