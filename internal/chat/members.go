package chat

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// Members yields the name and the JSON of each member of a valid JSON object.
// It exists beside gjson's ForEach because that unescapes, and so copies, every
// string value, and message content is most of a request.
func Members(object string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		rest := object
		for {
			rest = skipPunctuation(rest, '{')
			if rest == "" || rest[0] != '"' {
				return
			}
			name := firstValue(rest)
			rest = skipPunctuation(rest[len(name):], ':')
			value := firstValue(rest)
			rest = rest[len(value):]
			if !yield(unquote(name), value) {
				return
			}
		}
	}
}

// unquote returns the text of a JSON string, and "" for any other value.
func unquote(value string) string {
	if len(value) >= 2 && value[0] == '"' && strings.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	return gjson.Parse(value).Str
}

func skipPunctuation(text string, mark byte) string {
	for text != "" && (text[0] <= ' ' || text[0] == ',' || text[0] == mark) {
		text = text[1:]
	}
	return text
}

// firstValue returns the JSON value that text starts with.
func firstValue(text string) string {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			depth++
			continue
		case '}', ']':
			depth--
		default:
			if depth == 0 {
				return text[:literalEnd(text)]
			}
			continue
		}
		if depth == 0 {
			return text[:i+1]
		}
	}
	return text
}

func literalEnd(text string) (end int) {
	for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != '}' {
		end++
	}
	return end
}

// closingQuote returns the index of the quote that ends the string at start,
// or the last index if there is none.
func closingQuote(text string, start int) int {
	for end := start; ; {
		next := strings.IndexByte(text[end+1:], '"')
		if next < 0 {
			return len(text) - 1
		}
		end += 1 + next
		backslashes := 0
		for text[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}

// MaxDepth is how deeply a request body or a call's arguments may nest.
const MaxDepth = 128

// TooDeep reports whether text, which need not be valid JSON, nests beyond MaxDepth.
func TooDeep(text string) bool {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}
