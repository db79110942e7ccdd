package localmodel

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
)

// defaultQuant is the usual trade between size and quality, and llama.cpp's own default.
const defaultQuant = "Q4_K_M"

var (
	hubName = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?$`)
	// shardSuffix ends the files of a model that is split: -00001-of-00003.gguf.
	shardSuffix = regexp.MustCompile(`-(\d{5})-of-\d{5}\.gguf$`)
)

// findWeights returns the GGUF file for a model, downloading it if it is not
// in dataDir yet. Once it is there, the network is not used again.
func findWeights(ctx context.Context, model, dataDir string, report func(progress)) (string, error) {
	if info, err := os.Stat(model); err == nil && !info.IsDir() {
		return model, nil
	}
	name := hubName.FindStringSubmatch(model)
	if name == nil || strings.HasSuffix(name[1], ".gguf") {
		return "", backoff.Permanent(fmt.Errorf(
			"TOOLCHAT_LOCAL_MODEL is %q, which is neither a file that exists nor a Hugging Face name such as %s", model, DefaultModel))
	}
	repo, quant := name[1], name[2]
	dir := filepath.Join(dataDir, "models", filepath.FromSlash(repo))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; set TOOLCHAT_DATA_DIR to a folder that can be written", err)
	}
	// The folder of a quantisation holds that one alone, so whatever is complete in it is the model.
	dir = filepath.Join(dir, "gguf-"+strings.ToLower(cmp.Or(quant, defaultQuant)))
	if file, found := downloaded(dir); found {
		return file, nil
	}

	// Services that share a data folder take turns, and the second finds the work done.
	lock := flock.New(dir + ".lock")
	if locked, err := lock.TryLock(); err != nil {
		return "", err
	} else if !locked {
		return "", fmt.Errorf("another process is downloading %s; this one will use it when it is done", model)
	}
	defer lock.Close()
	if file, found := downloaded(dir); found {
		return file, nil
	}

	hub := newHub()
	listed, err := hub.list(ctx, repo)
	if err != nil {
		return "", err
	}
	files, err := choose(listed, quant)
	if err != nil {
		return "", backoff.Permanent(fmt.Errorf("%s %w", repo, err))
	}
	if err := hub.downloadAll(ctx, repo, files, dir, report); err != nil {
		return "", err
	}
	return filepath.Join(dir, path.Base(files[0].Path)), nil
}

// downloaded finds a whole model in dir. The first shard is stored last, so it vouches for the others.
func downloaded(dir string) (file string, found bool) {
	names, _ := fs.Glob(os.DirFS(dir), "*.gguf") // The pattern is valid.
	if i := slices.IndexFunc(names, isFirstFile); i >= 0 {
		return filepath.Join(dir, names[i]), true
	}
	return "", false
}

// isFirstFile reports whether llama.cpp can be started on the file: a whole
// model or its first shard, and not a vision projector or an importance matrix.
func isFirstFile(name string) bool {
	base := strings.ToLower(path.Base(name))
	if !strings.HasSuffix(base, ".gguf") || strings.Contains(base, "mmproj") || strings.Contains(base, "imatrix") {
		return false
	}
	shard := shardSuffix.FindStringSubmatch(base)
	return shard == nil || shard[1] == "00001"
}

// choose returns the files of one quantisation, in order. With none named,
// that is defaultQuant, or the repository's only model.
func choose(listed []hubFile, quant string) ([]hubFile, error) {
	var models, matches []string
	wanted := regexp.MustCompile(`(?i)(^|[-._/])` + regexp.QuoteMeta(cmp.Or(quant, defaultQuant)) + `(\.gguf)?$`)
	for _, file := range listed {
		if !isFirstFile(file.Path) {
			continue
		}
		model := shardSuffix.ReplaceAllString(file.Path, ".gguf")
		models = append(models, model)
		if wanted.MatchString(model) {
			matches = append(matches, model)
		}
	}
	if quant == "" && len(models) == 1 {
		matches = models
	}
	switch {
	case len(models) == 0:
		return nil, fmt.Errorf("has no GGUF file; set TOOLCHAT_LOCAL_MODEL to a repository that has, such as %s", DefaultModel)
	case len(matches) == 0:
		return nil, fmt.Errorf("has no %s file; after a colon in TOOLCHAT_LOCAL_MODEL, name one of %s",
			cmp.Or(quant, defaultQuant), strings.Join(models, ", "))
	}
	// The shortest name is the plain one: model-Q4_K_M rather than model-UD-Q4_K_M.
	model := slices.MinFunc(matches, func(a, b string) int { return len(a) - len(b) })
	files := slices.DeleteFunc(slices.Clone(listed), func(file hubFile) bool {
		return shardSuffix.ReplaceAllString(file.Path, ".gguf") != model
	})
	slices.SortFunc(files, func(a, b hubFile) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}
