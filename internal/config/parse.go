package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 16 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readText returns a file's text, decoded as its byte-order mark says.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return lineEnds.Replace(string(text)), err
}

// parse returns the file as a tree with no aliases, merges or duplicate keys.
func parse(text string, mustBeJSON bool) (*yaml.Node, error) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, &lineError{i + 1, errors.New("this line is not UTF-8 text; save the file as UTF-8")}
		}
	}
	root, err := parseJSON(text)
	if err != nil && !mustBeJSON {
		root, err = parseWithPastedJSON(lines)
	}
	if fault, ok := errors.AsType[*lineError](err); ok {
		return nil, explainSyntax(fault, lines)
	}
	if err != nil {
		return nil, err
	}
	return root, simplify(root)
}

// pastedComma follows one entry of a JSON object that was pasted without its outer braces.
var pastedComma = regexp.MustCompile(`([}\]]),\s*$`)

// parseWithPastedJSON reads YAML, and drops each such comma that the parser stops at.
func parseWithPastedJSON(lines []string) (*yaml.Node, error) {
	const mostCommas = 100 // Each costs a pass over the file.
	lines = slices.Clone(lines)
	for dropped := 0; ; dropped++ {
		root, err := parseYAML(strings.Join(lines, "\n"))
		fault, ok := errors.AsType[*lineError](err)
		if !ok || dropped == mostCommas || fault.Error() != "did not find expected key" ||
			fault.line > len(lines) || !pastedComma.MatchString(lines[fault.line-1]) {
			return root, err
		}
		lines[fault.line-1] = pastedComma.ReplaceAllString(lines[fault.line-1], "$1")
	}
}

func parseYAML(text string) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	documents := yaml.NewDecoder(strings.NewReader(text))
	for found := false; ; {
		var document yaml.Node
		err := documents.Decode(&document)
		if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
			return nil, syntaxError(fault)
		}
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case found:
			return nil, faultAt(&document, "a second YAML document starts here; remove the --- line")
		default:
			root, found = document.Content[0], true
		}
	}
}

func syntaxError(fault *yaml.LoadError) error {
	line, message := fault.Mark.Line, fault.Message
	switch {
	case strings.HasPrefix(message, "unknown anchor"): // The name may be the rest of a password.
		message = "no anchor has the name after the *"
	case strings.Contains(message, "end of stream") && fault.ContextMark.Line > 0:
		line, message = fault.ContextMark.Line, "a quote that opens here is never closed"
	}
	return &lineError{max(line, 1), errors.New(message)}
}

// slips are the usual causes of a syntax error, by the look of its line.
var slips = []struct {
	look   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`^ *\t[^"{}\[\]]*$`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`(^|[:,\[]\s+|\[)[^"'\s]*\{\w+(:-?[^\s}]*)?\}`), `inside { } or [ ], put quotes around a value with braces, as in "${NAME}"`},
	{regexp.MustCompile(`[\s\[,]\*`), `put quotes around a value that starts with *, as in "*_list"`},
	{regexp.MustCompile(`^\s*[}\]],\s*$`), "put { } around pasted JSON that has several entries"},
	{regexp.MustCompile("^\\s*```"), "remove the lines of Markdown's code fence"},
	{regexp.MustCompile(`^\s*//`), "a comment in YAML starts with #"},
	{regexp.MustCompile(`"[A-Za-z]:\\[^\\]`), `between double quotes, write each \ as \\`},
	{regexp.MustCompile(`^[^"'{]*: [^"'{]*: `), "put quotes around a value that holds a colon and a space"},
}

// explainSyntax adds the likely cause. It never quotes the line, which may hold a secret.
func explainSyntax(fault *lineError, lines []string) error {
	fault.line = min(fault.line, len(lines))
	// A parser often notices a stray character only on the next line that has text.
	for line := fault.line; line > 0; line-- {
		if cause := typographyIn(lines[line-1]); cause != "" {
			return &lineError{line, fmt.Errorf("%w; this line %s", fault.err, cause)}
		}
		if line < fault.line && strings.TrimSpace(lines[line-1]) != "" {
			break
		}
	}
	advice := "check the indentation, quotes and brackets here and just above"
	for _, slip := range slips {
		if slip.look.MatchString(lines[fault.line-1]) {
			advice = slip.advice
			break
		}
	}
	return &lineError{fault.line, fmt.Errorf("%w; %s", fault.err, advice)}
}

// What a word processor or a web page puts in place of plain spaces and quotes.
const (
	oddSpaces   = "\u00a0\u2007\u2009\u202f\u3000\u200b\u2060\ufeff"
	curlyQuotes = "“”„‘’"
)

// typographyIn completes a sentence about text that has such a character.
func typographyIn(text string) string {
	if at := strings.IndexAny(text, oddSpaces); at >= 0 {
		space, _ := utf8.DecodeRuneInString(text[at:])
		return fmt.Sprintf("has a non-breaking or invisible space (%U); type a plain space in its place", space)
	}
	if strings.ContainsAny(text, curlyQuotes) {
		return `has curly quotes; type straight ones (")`
	}
	return ""
}
