//go:build external

package clients_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const checkout = "../.."

// block is a fenced block of a manual page.
type block struct{ heading, language, text string }

var fence = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```")

func blocksOf(t *testing.T, page string) []block {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, "docs", page))
	must(t, err)
	var blocks []block
	for section := range strings.SplitSeq(string(text), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, match := range fence.FindAllStringSubmatch(section, -1) {
			blocks = append(blocks, block{heading, match[1], match[2]})
		}
	}
	return blocks
}
