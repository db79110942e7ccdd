package search

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

// term is what a query and a tool can have in common.
type term struct {
	text string
	kind kind
}

type kind uint8

const (
	// stem is a word without its ending.
	stem kind = iota
	// start is a word's first letters. They link "calc", "calculator" and the
	// Italian "calcola", whose stems differ.
	start
	// minor is a number or a word such as "the". It is kept to tell turn_on from turn_off.
	minor
)

var kindWeights = [...]float32{stem: 1, start: 0.5, minor: 0.2}

const (
	startLetters = 4
	// maxWordRunes keeps the stemmer away from hashes and encoded data.
	maxWordRunes = 40
)

// words splits text at all but letters, their marks and digits.
func words(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r <= unicode.MaxASCII || !unicode.IsMark(r))
	})
}

// termsOf returns the terms of a word, which may be a compound such as "getHTTPStatus".
func termsOf(word string) []term {
	// Accents come off Latin, Greek and Cyrillic letters. Other scripts need their marks.
	bare := strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' {
			return -1
		}
		return r
	}, norm.NFKD.String(word))
	runes := []rune(norm.NFC.String(bare))

	var terms []term
	from, parts := 0, 0
	for i := 1; i <= len(runes); i++ {
		if i == len(runes) || startsPart(runes, i) {
			terms, from, parts = appendPart(terms, runes[from:i]), i, parts+1
		}
	}
	if parts > 1 && len(runes) <= maxWordRunes {
		terms = append(terms, term{english.Stem(string(runes), true), stem}) // So that "github" finds "GitHub".
	}
	return terms
}

func startsPart(runes []rune, i int) bool {
	before, here, after := runes[i-1], runes[i], runes[i+1:]
	switch {
	case unicode.IsDigit(before) != unicode.IsDigit(here), isUnspaced(before) != isUnspaced(here):
		return true
	case !unicode.IsUpper(here):
		return false
	case !unicode.IsUpper(before):
		return true
	}
	// An acronym ends in "HTTPStatus", but not in "URLs".
	return len(after) > 1 && unicode.IsLower(after[0]) && unicode.IsLower(after[1])
}

// isUnspaced reports whether r's script joins words, or as Korean does, words and particles.
func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func appendPart(terms []term, part []rune) []term {
	if isUnspaced(part[0]) {
		// With no dictionary to find the words, pairs of characters stand in for them.
		for i := range part {
			terms = append(terms, term{string(part[i]), minor})
			if i > 0 {
				terms = append(terms, term{string(part[i-1 : i+1]), stem})
			}
		}
		return terms
	}
	text := strings.ToLower(string(part))
	if len(part) > maxWordRunes || !slices.ContainsFunc(part, unicode.IsLetter) || english.IsStopWord(text) {
		return append(terms, term{text, minor})
	}
	terms = append(terms, term{english.Stem(text, true), stem})
	if len(part) >= startLetters {
		terms = append(terms, term{strings.ToLower(string(part[:startLetters])), start})
	}
	return terms
}
