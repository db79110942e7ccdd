package calc

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"golang.org/x/text/width"
)

// The expr library's parser builds the tree; nothing of that library evaluates it.
// The parser reads a programming language, so written mathematics is first spelled
// in a small part of that language, and all else is refused:
//
//	1.5    `1.5`             a string, which the parser cannot round
//	5!     `5`.factorial     likewise % and °
//	2pi    `2` * _pi()       the prefix avoids the language's own names
const callPrefix = "_"

const (
	digits      = "0123456789"
	commaAdvice = "Write numbers with a decimal point and no thousands separators, such as 1.5 or 1000"
)

var (
	errNotArithmetic = refuse("the expression is incomplete or not arithmetic. Write one such as (1.5 + 2) * 3")
	errComma         = refuse("a comma in a number is ambiguous. %s", commaAdvice)
	errRaised        = refuse("this raised number is ambiguous. Write powers with ^ and parentheses")
)

func parse(expression string) (ast.Node, error) {
	if len(expression) > maxBytes {
		return nil, refuse("the expression is longer than %d bytes. Calculate it in parts", maxBytes)
	}
	if utf8.RuneCountInString(expression) != len(expression) {
		expression = typography.Replace(width.Fold.String(expression))
	}
	s := speller{rest: strings.TrimRight(expression, "=? \t\r\n")}
	s.out.Grow(2*len(expression) + 8)
	for s.skipSpace(); s.rest != ""; s.skipSpace() {
		if err := s.token(); err != nil {
			return nil, err
		}
	}
	switch {
	case s.depth > 0:
		return nil, refuse("a ) is missing")
	case s.tightComma && s.looseComma:
		return nil, refuse("some commas seem to be part of a number. %s", commaAdvice)
	}
	tree, err := parser.Parse(s.out.String())
	if err != nil {
		return nil, errNotArithmetic
	}
	return tree.Node, nil
}

var typography = strings.NewReplacer(
	"×", "*", "·", "*", "⋅", "*", "∙", "*", "∗", "*", "✕", "*", "÷", "/", "∕", "/", "⁄", "/",
	"−", "-", "–", "-", "‐", "-", "‑", "-", "π", " pi ", "°", " deg ", "\uFEFF", "", "\u200B", "",
)

// speller rewrites an expression token by token.
type speller struct {
	rest string
	out  strings.Builder
	// spaced is set if white space came before rest, and afterValue if a whole value did.
	spaced, afterValue bool
	// groups has the outermost level and each open parenthesis.
	groups [maxDepth + 1]group
	depth  int
	// raisedEnd is where in out the last superscript ends. A suffix there would apply to it alone.
	raisedEnd int
	// Commas both with and without a space, as in max(1,500, 20), have two meanings.
	tightComma, looseComma bool
}

type group struct {
	call bool
	// grabbing is set after an operator that may or may not take in an unwritten product, as in 1/2pi.
	grabbing bool
}

func (s *speller) skipSpace() {
	trimmed := strings.TrimLeftFunc(s.rest, unicode.IsSpace)
	s.rest, s.spaced = trimmed, len(trimmed) < len(s.rest)
}

func (s *speller) take(bytes int) (taken string) {
	taken, s.rest = s.rest[:bytes], s.rest[bytes:]
	return taken
}

func (s *speller) token() error {
	r, size := utf8.DecodeRuneInString(s.rest)
	switch {
	case startsWith(s.rest, digits+"."):
		return s.number()
	case unicode.IsLetter(r):
		return s.word()
	case strings.ContainsRune(superscripts, r):
		return s.superscript()
	case strings.HasPrefix(s.rest, "**"):
		s.take(2)
		return s.operator("^")
	case strings.HasPrefix(s.rest, "//"):
		return refuse("// is not supported. Write floor(a / b)")
	case strings.HasPrefix(s.rest, "!!"):
		return refuse("the double factorial !! is not supported")
	}
	switch symbol := s.take(size); symbol {
	case "+", "-", "*", "/", "^":
		return s.operator(symbol)
	case "(":
		return s.open("")
	case ")":
		return s.close()
	case ",":
		return s.comma()
	case "!":
		return s.suffix("factorial")
	case "%":
		return s.percent()
	case "√":
		return s.radical()
	default:
		return refuse("%q is not supported. Use only numbers, + - * / ^, round parentheses and functions; no units or equations", symbol)
	}
}

// thousands matches a number whose commas cannot be decimal ones, since another or a point follows.
var thousands = regexp.MustCompile(`^([1-9]\d{0,2},\d{3}(?:(?:,\d{3})*\.\d+|(?:,\d{3})+))(?:[^\d,.eE]|$)`)

func (s *speller) number() error {
	if s.afterValue {
		return refuse("an operator is missing before a number. %s", commaAdvice)
	}
	s.out.WriteByte('`')
	if length := numberLength(s.rest); s.inCall() || !startsWith(s.rest[length:], ",") {
		s.out.WriteString(s.take(length))
	} else if grouped := thousands.FindStringSubmatch(s.rest); grouped != nil {
		s.out.WriteString(strings.ReplaceAll(s.take(len(grouped[1])), ",", ""))
	} else {
		return errComma
	}
	s.out.WriteByte('`')
	s.afterValue = true
	return nil
}

// inCall reports whether a comma here would separate arguments.
func (s *speller) inCall() bool { return s.groups[s.depth].call }

func numberLength(text string) int {
	if len(text) > 2 && text[0] == '0' && startsWith(text[1:], "xXbBoO") && startsWith(text[2:], digits+"abcdefABCDEF") {
		return 2 + span(text[2:], digits+"abcdefABCDEF")
	}
	end := span(text, digits+"._")
	if startsWith(text[end:], "eE") {
		exponent := end + 1
		if startsWith(text[exponent:], "+-") {
			exponent++
		}
		if length := span(text[exponent:], digits); length > 0 {
			return exponent + length
		}
	}
	return end
}

func (s *speller) word() error {
	if s.afterValue && startsWith(s.rest, "xX") && startsWith(strings.TrimLeft(s.rest[1:], " "), digits+".(") {
		s.take(1)
		return s.operator("*")
	}
	if len(s.rest) > len("math.") && strings.EqualFold(s.rest[:len("math.")], "math.") {
		s.take(len("math."))
	}
	afterName := strings.TrimLeft(strings.TrimLeftFunc(s.rest, unicode.IsLetter), digits)
	name := strings.ToLower(s.take(len(s.rest) - len(afterName)))
	switch {
	case s.afterValue && name == "mod":
		return s.operator("%")
	case s.afterValue && name == "of" && strings.HasSuffix(s.out.String(), ".percent"):
		return s.operator("*")
	case s.afterValue && (name == "deg" || name == "degree" || name == "degrees") && !startsWith(s.rest, "("):
		if s.groups[s.depth].grabbing {
			return refuse("degrees are ambiguous after / or ^. Add parentheses, as in (90/2) deg")
		}
		return s.suffix("radians")
	}
	return s.function(cmp.Or(synonyms[name], name))
}

func (s *speller) function(name string) error {
	called, known := functions[name]
	if !known {
		return refuse("%.40q is unknown. Use numbers without units or variables, and these: %s", name, functionNames())
	}
	if called.maxArgs == 0 {
		s.rest = strings.TrimPrefix(s.rest, "()")
		if err := s.open(name); err != nil {
			return err
		}
		return s.close()
	}
	if s.skipSpace(); !startsWith(s.rest, "(") {
		return refuse("%s needs parentheses: %s(...)", name, name)
	}
	s.take(1)
	return s.open(name)
}

// open starts the arguments of the named function, or with no name a plain group.
func (s *speller) open(name string) error {
	if s.afterValue {
		if s.groups[s.depth].grabbing {
			return refuse("a product without * is ambiguous after /, ^, mod or √. Write the * and add parentheses")
		}
		s.out.WriteString(" * ")
	}
	if s.depth == maxDepth {
		return refuse("parentheses are nested more than %d deep", maxDepth)
	}
	if name != "" {
		s.out.WriteString(callPrefix + name)
	}
	s.out.WriteByte('(')
	s.depth++
	s.groups[s.depth], s.afterValue = group{call: name != ""}, false
	return nil
}

func (s *speller) close() error {
	if s.depth == 0 {
		return refuse("a ) has no matching (")
	}
	s.out.WriteByte(')')
	s.depth--
	s.afterValue = true
	return nil
}

func (s *speller) operator(symbol string) error {
	switch {
	case s.afterValue && symbol == "^" && s.out.Len() == s.raisedEnd:
		return errRaised
	case s.afterValue:
		s.groups[s.depth].grabbing = startsWith(symbol, "/%^")
	case symbol != "+" && symbol != "-":
		return refuse("a number is missing before %s", symbol)
	}
	s.out.WriteString(symbol)
	s.afterValue = false
	return nil
}

func (s *speller) suffix(function string) error {
	switch {
	case !s.afterValue:
		return errNotArithmetic
	case s.out.Len() == s.raisedEnd:
		return errRaised
	}
	s.out.WriteString("." + function)
	return nil
}

func (s *speller) comma() error {
	tight := !s.spaced && startsWith(s.rest, digits)
	if !s.inCall() || tight && s.rest[0] == '0' && span(s.rest, digits) > 1 {
		return errComma
	}
	s.tightComma, s.looseComma = s.tightComma || tight, s.looseComma || !tight
	s.out.WriteByte(',')
	s.groups[s.depth].grabbing, s.afterValue = false, false
	return nil
}

// percent tells 50% from 10 % 3 by what follows, and failing that by the spacing.
func (s *speller) percent() error {
	next := strings.TrimLeftFunc(s.rest, unicode.IsSpace)
	spaceBefore, spaceAfter, sign := s.spaced, len(next) < len(s.rest), startsWith(next, "+-")
	switch {
	case next == "" || startsWith(next, "*/^),") || strings.HasPrefix(strings.ToLower(next), "of") || sign && startsWith(next[1:], " "):
		return s.suffix("percent")
	case spaceBefore || !spaceAfter && !sign:
		return s.operator("%")
	}
	return refuse("this %% is ambiguous. Write mod(a, b) for a remainder, or a/100 for a percentage")
}

func (s *speller) radical() error {
	if s.skipSpace(); !startsWith(s.rest, digits+".") {
		return s.function("sqrt")
	}
	if err := s.open("sqrt"); err != nil {
		return err
	}
	if err := s.number(); err != nil {
		return err
	}
	s.groups[s.depth-1].grabbing = true
	return s.close()
}

const superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"

var lowered = strings.NewReplacer("⁰", "0", "¹", "1", "²", "2", "³", "3", "⁴", "4", "⁵", "5", "⁶", "6", "⁷", "7", "⁸", "8", "⁹", "9", "⁻", "-")

func (s *speller) superscript() error {
	if !s.afterValue || s.out.Len() == s.raisedEnd {
		return errRaised
	}
	s.out.WriteString("^`" + lowered.Replace(s.take(span(s.rest, superscripts))) + "`")
	s.raisedEnd = s.out.Len()
	return nil
}

// span returns the length of the start of text that has only characters of set.
func span(text, set string) int { return len(text) - len(strings.TrimLeft(text, set)) }

// startsWith reports whether text starts with one of the ASCII characters in set.
func startsWith(text, set string) bool { return text != "" && strings.IndexByte(set, text[0]) >= 0 }
