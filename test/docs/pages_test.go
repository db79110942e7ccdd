// Package docs_test holds the README and docs/ to what they say.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/config"
)

const root = "../.."

type block struct{ language, text string }

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	link     = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	unlinked = regexp.MustCompile(`[^\pL\pN _-]`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// eachPage runs check as a subtest for the README and each page of docs/.
func eachPage(t *testing.T, check func(t *testing.T, path string)) {
	pages, err := filepath.Glob(root + "/docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatal("no pages", err)
	}
	for _, path := range append(pages, root+"/README.md") {
		t.Run(filepath.Base(path), func(t *testing.T) { check(t, path) })
	}
}

func blocksOf(t *testing.T, path string) []block {
	var blocks []block
	for _, match := range fenced.FindAllStringSubmatch(read(t, path), -1) {
		blocks = append(blocks, block{match[1], match[2]})
	}
	return blocks
}

func TestLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path string) {
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(read(t, root+"/README.md"), "(docs/"+name+")") {
			t.Error("the README does not list this page")
		}
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(read(t, path), ""), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(path), file)
			if file == "" {
				target = path
			}
			if strings.Contains(file, "://") {
				continue
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !anchorsOf(read(t, target))[anchor] {
				t.Errorf("%s leads nowhere", match[1])
			}
		}
	})
}

func anchorsOf(page string) map[string]bool {
	anchors := map[string]bool{}
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		anchors[strings.ReplaceAll(unlinked.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")] = true
	}
	return anchors
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// variablesOf gives a value to each variable that a config uses.
func variablesOf(text string) map[string]string {
	values := map[string]string{}
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		values[match[1]] = "value-of-" + match[1]
	}
	return values
}

func TestConfigsLoadAndJSONIsValid(t *testing.T) {
	eachPage(t, func(t *testing.T, path string) {
		for _, b := range blocksOf(t, path) {
			if b.language == "json" && !jsontext.Value(b.text).IsValid() {
				t.Errorf("not JSON:\n%s", b.text)
			}
			if b.language != "yaml" {
				continue
			}
			file := filepath.Join(t.TempDir(), "toolchat.yaml")
			if err := os.WriteFile(file, []byte(b.text), 0o600); err != nil {
				t.Fatal(err)
			}
			values := variablesOf(b.text)
			values["HOME"] = t.TempDir()
			if _, err := config.Load(config.Flags{Config: file}, func(name string) (string, bool) { return values[name], values[name] != "" }); err != nil {
				t.Errorf("%v\n%s", err, b.text)
			}
		}
	})
}

func TestEveryErrorCodeIsDocumented(t *testing.T) {
	page := read(t, root+"/docs/api.md")
	codes := regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(read(t, root+"/internal/problem/problem.go"), -1)
	if len(codes) == 0 {
		t.Fatal("found no codes")
	}
	for _, code := range codes {
		if !strings.Contains(page, "`"+code[1]+"`") {
			t.Errorf("docs/api.md lacks %s", code[1])
		}
	}
}

func TestGoSnippetIsTheTestedExample(t *testing.T) {
	for _, b := range blocksOf(t, root+"/docs/architecture.md") {
		if b.language == "go" && !strings.Contains(read(t, root+"/internal/registry/example_test.go"), b.text) {
			t.Errorf("the example differs from:\n%s", b.text)
		}
	}
}
