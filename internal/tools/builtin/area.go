package builtin

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"
)

// liesIn reports whether area is a name or code of the place's district, region or country.
func (p place) liesIn(area string) bool {
	area = foldArea(area)
	if isCountry(area, p.CountryCode) {
		return true
	}
	if p.CountryCode == "US" {
		area = cmp.Or(americanStates[area], area)
	}
	return slices.ContainsFunc([]string{p.District, p.Region, p.Country}, func(name string) bool {
		return name != "" && foldArea(name) == area
	})
}

func foldArea(area string) string {
	return strings.TrimPrefix(fold(strings.ReplaceAll(area, ".", "")), "the ")
}

// isCountry reports whether a folded area is a code or name of the country with the given code.
func isCountry(area, code string) bool {
	country, err := language.ParseRegion(code)
	if err != nil {
		return false
	}
	if coded, err := language.ParseRegion(area); err == nil && coded.Canonicalize() == country {
		return true
	}
	return slices.Contains(otherCountryNames[code], area) || slices.ContainsFunc(countryNames, func(names *display.Dictionary) bool {
		return fold(names.Regions().Name(country)) == area
	})
}

// isStateAndCountry reports whether area is the code of both, as DE is of Delaware and Germany.
func isStateAndCountry(area string) bool {
	country, err := language.ParseRegion(area)
	return err == nil && country.IsCountry() && americanStates[foldArea(area)] != ""
}

// countryNames lets a country's name be in another language than its city's, as in "Munich, Deutschland".
var countryNames = []*display.Dictionary{
	display.English, display.Italian, display.German, display.Spanish, display.French, display.Portuguese, display.Polish,
	display.Dutch, display.Turkish, display.Czech, display.Swedish, display.Danish, display.Romanian,
}

// otherCountryNames holds what people write besides a country's standard name.
var otherCountryNames = map[string][]string{
	"AE": {"uae"},
	"CD": {"congo", "drc", "dr congo", "democratic republic of the congo"},
	"CI": {"ivory coast"},
	"CN": {"prc"},
	"CZ": {"czech republic"},
	"GB": {"britain", "great britain"},
	"HK": {"china"},
	"KR": {"korea", "republic of korea"},
	"MO": {"china"},
	"NL": {"holland"},
	"RU": {"russian federation"},
	"US": {"america", "united states of america"},
}

// americanStates spells out the codes that follow a town's name in the United States.
var americanStates = map[string]string{
	"al": "alabama", "ak": "alaska", "az": "arizona", "ar": "arkansas", "ca": "california", "co": "colorado",
	"ct": "connecticut", "de": "delaware", "dc": "district of columbia", "fl": "florida", "ga": "georgia", "hi": "hawaii",
	"id": "idaho", "il": "illinois", "in": "indiana", "ia": "iowa", "ks": "kansas", "ky": "kentucky", "la": "louisiana",
	"me": "maine", "md": "maryland", "ma": "massachusetts", "mi": "michigan", "mn": "minnesota", "ms": "mississippi",
	"mo": "missouri", "mt": "montana", "ne": "nebraska", "nv": "nevada", "nh": "new hampshire", "nj": "new jersey",
	"nm": "new mexico", "ny": "new york", "nc": "north carolina", "nd": "north dakota", "oh": "ohio", "ok": "oklahoma",
	"or": "oregon", "pa": "pennsylvania", "ri": "rhode island", "sc": "south carolina", "sd": "south dakota",
	"tn": "tennessee", "tx": "texas", "ut": "utah", "vt": "vermont", "va": "virginia", "wa": "washington",
	"wv": "west virginia", "wi": "wisconsin", "wy": "wyoming",
}
