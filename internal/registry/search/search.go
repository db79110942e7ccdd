// Package search ranks tools for a query, with BM25F over their names,
// descriptions and parameters.
package search

import (
	"math"
	"slices"

	"toolchat/internal/chat"
)

// The customary constants of BM25.
const (
	// saturation (k1) is how slowly further uses of a term stop counting.
	saturation = 1.2
	// lengthPenalty (b) is how much less a term counts in a longer text.
	lengthPenalty = 0.75
)

// Index is an immutable index of tools. It is safe for concurrent use.
type Index struct {
	size     int
	termIDs  map[term]int32
	postings [][]posting // By term id.
}

// posting is what one term adds to one tool's score.
type posting struct {
	position int32
	score    float32
}

// New indexes specs, in time linear in their size.
func New(specs []chat.ToolSpec) *Index {
	x := &Index{size: len(specs), termIDs: map[term]int32{}}
	documents, average := x.read(specs)
	for position, fields := range documents {
		for field, content := range fields {
			use := fieldWeights[field] / (1 - lengthPenalty + lengthPenalty*content.words/average[field])
			for _, id := range content.terms {
				x.count(id, int32(position), use)
			}
		}
	}
	for _, postings := range x.postings {
		rarity := float32(math.Log(1 + (float64(x.size-len(postings))+0.5)/(float64(len(postings))+0.5)))
		for i, counted := range postings {
			postings[i].score = rarity * counted.score / (saturation + counted.score)
		}
	}
	return x
}

// document is a tool's text as term ids.
type document [fieldCount]struct {
	terms []int32
	words float32
}

// read gives each term an id, and returns the documents and each field's average length.
func (x *Index) read(specs []chat.ToolSpec) (documents []document, average [fieldCount]float32) {
	documents = make([]document, len(specs))
	// A catalogue repeats its words, and stemming is the costly part.
	known := map[string][]int32{}
	for position, spec := range specs {
		visitTexts(spec, func(in field, text string) {
			content := &documents[position][in]
			for word := range words(text) {
				ids, found := known[word]
				if !found {
					ids = x.identify(termsOf(word))
					known[word] = ids
				}
				content.terms = append(content.terms, ids...)
				content.words++
			}
		})
	}
	// A field that few tools have must not seem long in all of them.
	var filled [fieldCount]float32
	for _, fields := range documents {
		for field, content := range fields {
			average[field] += content.words
			filled[field] += min(content.words, 1)
		}
	}
	for field := range average {
		average[field] /= max(filled[field], 1)
	}
	return documents, average
}

func (x *Index) identify(terms []term) []int32 {
	ids := make([]int32, len(terms))
	for i, next := range terms {
		id, found := x.termIDs[next]
		if !found {
			id = int32(len(x.postings))
			x.termIDs[next], x.postings = id, append(x.postings, nil)
		}
		ids[i] = id
	}
	return ids
}

// count adds one use of a term. Tools must be counted in order.
func (x *Index) count(id, position int32, use float32) {
	if postings := x.postings[id]; len(postings) > 0 && postings[len(postings)-1].position == position {
		postings[len(postings)-1].score += use
		return
	}
	x.postings[id] = append(x.postings[id], posting{position, use})
}

// Search returns the positions of the best allowed tools, best first. The same
// query always gives the same order. A tool that shares no term with it is left out.
func (x *Index) Search(query string, limit int, allowed func(position int) bool) []int {
	if limit <= 0 {
		return nil
	}
	scores := x.score(query)
	var best []int
	for position, score := range scores {
		if score == 0 || len(best) == limit && score <= scores[best[limit-1]] || !allowed(position) {
			continue
		}
		rank := len(best)
		for rank > 0 && scores[best[rank-1]] < score {
			rank--
		}
		best = slices.Insert(best[:min(len(best), limit-1)], rank, position)
	}
	return best
}

func (x *Index) score(query string) []float32 {
	scores, seen := make([]float32, x.size), map[int32]bool{}
	for word := range words(query) {
		for _, next := range termsOf(word) {
			id, found := x.termIDs[next]
			if !found || seen[id] {
				continue
			}
			seen[id] = true
			weight := kindWeights[next.kind]
			for _, match := range x.postings[id] {
				scores[match.position] += weight * match.score
			}
		}
	}
	return scores
}
