package builtin

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"
	"golang.org/x/text/unicode/norm"
)

// place is one of the geocoder's results. Its names are in the language asked for.
type place struct {
	Name        string  `json:"name"`
	Latitude    float64 `json:"latitude"`
	Longitude   float64 `json:"longitude"`
	Population  float64 `json:"population"`
	Region      string  `json:"admin1"`
	District    string  `json:"admin2"`
	Country     string  `json:"country"`
	CountryCode string  `json:"country_code"`
	// Kind is a GeoNames feature code. Those of settlements start with PPL.
	Kind string `json:"feature_code"`

	language string
}

func (p place) isCapital() bool { return p.Kind == "PPLC" }

// label names the place so that the user can tell it from its namesakes.
func (p place) label() string {
	country := p.Country
	if p.language != "en" || country == "" {
		country = cmp.Or(p.englishCountry(), country)
	}
	parts := slices.DeleteFunc([]string{p.Name, p.Region, country}, func(part string) bool { return part == "" })
	return strings.Join(slices.Compact(parts), ", ")
}

func (p place) englishCountry() string {
	country, err := language.ParseRegion(p.CountryCode)
	if err != nil {
		return ""
	}
	return display.English.Regions().Name(country)
}

// fold drops what people vary in a name: case, accents and punctuation.
func fold(name string) string {
	return oneLine(strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Mn, r):
			return -1
		case unicode.IsPunct(r):
			return ' '
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(name)))
}

// fit says how likely it is that a result bears the name asked for. The geocoder
// also matches prefixes and aliases, and does not say what matched.
type fit float64

const (
	noFit       fit = 0
	prefixFit   fit = 0.001 // "Bath" for Bathinda.
	possibleFit fit = 0.1   // "Bombay" for Mumbai, "Frankfurt" for Frankfurt am Main.
	likelyFit   fit = 0.5   // The same in first place, where the geocoder puts whole matches.
	exactFit    fit = 1
)

func fitOf(found, asked string, position int) fit {
	rest, starts := strings.CutPrefix(fold(found), fold(asked))
	switch {
	case starts && rest == "":
		return exactFit
	case starts && !slices.ContainsFunc([]string{" ", "市", "都", "시", "특별시", "광역시"}, func(mark string) bool { return strings.HasPrefix(rest, mark) }):
		return prefixFit // Neither a further word follows, nor an East Asian suffix for "city".
	case position == 0:
		return likelyFit
	}
	return possibleFit
}

// match is a place as an answer to a name. The zero match is none.
type match struct {
	place
	fit fit
}

// weight is roughly how many people would mean this place.
func (m match) weight() float64 {
	people := (m.Population + 1) * float64(m.fit)
	if m.Kind == "PPLX" || m.Kind != "" && !strings.HasPrefix(m.Kind, "PPL") {
		return people / 100 // A city beats the quarter, region or country of its name.
	}
	return people
}

// rank favours a place's English name, which is what models mostly send: Valence
// stays in France, although that is also French for the larger Valencia.
func (m match) rank() float64 {
	if m.language == "en" && m.fit == exactFit {
		return m.weight() * 20
	}
	return m.weight()
}
