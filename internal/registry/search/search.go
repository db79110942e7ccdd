// Package search ranks tools for a query.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"toolchat/internal/chat"
)

// Index is an immutable index of tools. It is safe for concurrent use.
type Index struct {
	size     int
	postings map[string][]int
}

// New indexes specs.
func New(specs []chat.ToolSpec) *Index {
	index := &Index{size: len(specs), postings: map[string][]int{}}
	for position, spec := range specs {
		for _, word := range words(spec.Name + " " + spec.Description) {
			index.postings[word] = append(index.postings[word], position)
		}
	}
	return index
}

// Search returns the positions of the best allowed tools, best first. The same
// query always gives the same order.
func (x *Index) Search(query string, limit int, allowed func(position int) bool) []int {
	scores := make([]float64, x.size)
	var hits []int
	for _, word := range words(query) {
		for _, position := range x.postings[word] {
			if scores[position] == 0 && allowed(position) {
				hits = append(hits, position)
			}
			scores[position] += math.Log(1 + float64(x.size)/float64(len(x.postings[word])))
		}
	}
	slices.SortStableFunc(hits, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return hits[:min(len(hits), limit)]
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
