package builtintest

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// names is a primary name, then others, all separated by "|". Each other is an
// alias in no language, or has its languages in front: "Paris|it:Parigi|de,es:…".
type names string

// in returns the name to show in a language, and all that are searched in it.
func (n names) in(language string) (shown string, searched []string) {
	for i, name := range strings.Split(string(n), "|") {
		languages, translated, tagged := strings.Cut(name, ":")
		switch {
		case i == 0:
			shown, searched = name, []string{name}
		case !tagged:
			searched = append(searched, name)
		case slices.Contains(strings.Split(languages, ","), language):
			shown, searched = translated, append(searched, translated)
		}
	}
	return shown, searched
}

type place struct {
	names, region                names
	country, kind                string
	population                   int
	latitude, longitude, celsius float64
}

var countries = map[string]names{
	"AU": "Australia", "CA": "Canada", "CO": "Colombia", "ID": "Indonesia", "IN": "India", "RO": "Romania",
	"CZ": "Czechia", "PL": "Poland|pl:Polska", "RU": "Russia|ru:Россия", "SJ": "Svalbard and Jan Mayen", "CH": "Switzerland",
	"DE": "Germany|de:Deutschland|es:Alemania|it:Germania", "ES": "Spain|fr:Espagne", "FR": "France|it,es:Francia|de:Frankreich",
	"GB": "United Kingdom|it:Regno Unito", "IT": "Italy|it,es:Italia|de:Italien", "JP": "Japan|ja,zh:日本|it:Giappone|es:Japón",
	"MC": "Monaco", "US": "United States|it:Stati Uniti|es:Estados Unidos",
}

// places has large cities with the small namesakes that hide them. The figures are rough.
var places = []place{
	{"Paris|it:Parigi|es:París|pl:Paryż|ru:Париж|ja:パリ", "Île-de-France", "FR", "PPLC", 2_100_000, 48.85, 2.35, 4.2},
	{"Paris", "Texas|TX", "US", "PPLA2", 25_000, 33.66, -95.56, 13.1},
	{"Paris", "Tennessee|TN", "US", "PPLA2", 10_000, 36.3, -88.33, 8},
	{"Parigi", "Central Sulawesi", "ID", "PPLA2", 30_000, -0.81, 120.18, 29},
	{"Tokyo|de,es:Tokio|ja:東京都|zh:东京|東京", "Tokyo", "JP", "PPLC", 9_700_000, 35.69, 139.69, 9.5},
	{"Tokio", "North Dakota|ND", "US", "PPL", 0, 47.92, -98.82, -14},
	{"London|it:Londra|fr,es:Londres", "England|it:Inghilterra", "GB", "PPLC", 8_900_000, 51.51, -0.13, 6},
	{"London", "Ontario|ON", "CA", "PPL", 420_000, 42.98, -81.23, -3},
	{"Londrina", "Meta", "CO", "PPL", 0, 3.3, -73.1, 27},
	{"Munich|de:München|es:Múnich|it:Monaco di Baviera", "Bavaria|de:Bayern", "DE", "PPLA", 1_500_000, 48.14, 11.58, -1},
	{"Munich", "North Dakota|ND", "US", "PPL", 200, 48.67, -98.84, -15},
	{"Monaco", "", "MC", "PPLC", 33_000, 43.73, 7.42, 12},
	{"Warsaw|pl:Warszawa|de:Warschau", "Masovia", "PL", "PPLC", 1_700_000, 52.23, 21.01, -2},
	{"Warszawa", "Ohio|OH", "US", "PPLX", 0, 41.45, -81.64, 0},
	{"Köln|en,fr:Cologne|it,es:Colonia", "North Rhine-Westphalia", "DE", "PPLA2", 1_000_000, 50.93, 6.95, 3},
	{"Colonia", "New Jersey|NJ", "US", "PPL", 18_000, 40.57, -74.3, 2},
	{"Moscow|ru:Москва|it:Mosca|de:Moskau", "Moscow|ru:Москва", "RU", "PPLC", 10_400_000, 55.75, 37.62, -8},
	{"Mosca", "Colorado|CO", "US", "PPL", 0, 37.65, -105.87, -6},
	{"Portland", "Oregon|OR", "US", "PPLA2", 650_000, 45.52, -122.68, 7},
	{"Portland", "Maine|ME", "US", "PPLA2", 68_000, 43.66, -70.26, -4},
	{"Rome|it,es:Roma|de:Rom", "Lazio", "IT", "PPLC", 2_300_000, 41.89, 12.51, 11},
	{"Roma", "Queensland|QLD", "AU", "PPL", 7_000, -26.57, 148.79, 33},
	{"Romania", "", "RO", "PCLI", 19_000_000, 46, 25, 0},
	{"Prague|cs:Praha|de:Prag|it,es:Praga", "Prague", "CZ", "PPLC", 1_200_000, 50.09, 14.42, 0},
	{"Praga", "Masovia", "PL", "PPLX", 180_000, 52.25, 21.04, -2},
	{"Praha", "Texas|TX", "US", "PPL", 100, 29.67, -97.07, 16},
	{"Bath", "England", "GB", "PPLA2", 95_000, 51.38, -2.36, 6},
	{"Bathinda", "Punjab", "IN", "PPL", 290_000, 30.21, 74.94, 17},
	{"Mumbai|Bombay", "Maharashtra", "IN", "PPLA", 12_700_000, 19.07, 72.88, 28},
	{"Bombay", "New York|NY", "US", "PPL", 1_300, 44.94, -74.57, -9},
	{"New York|NYC|New York City|es:Nueva York", "New York|NY", "US", "PPL", 8_800_000, 40.71, -74.01, 2},
	{"Valence", "Auvergne-Rhône-Alpes", "FR", "PPLA2", 64_000, 44.93, 4.89, 6},
	{"Valencia|fr:Valence", "Valencia", "ES", "PPLA", 820_000, 39.47, -0.38, 14},
	{"Frankfurt am Main", "Hesse", "DE", "PPLA3", 650_000, 50.12, 8.68, 2},
	{"Frankfurt", "Bavaria", "DE", "PPL", 150, 49.68, 10.53, 1},
	{"Berlin", "Delaware|DE", "US", "PPL", 0, 38.7, -75.5, 5},
	{"Berlin|it:Berlino", "Berlin", "DE", "PPLC", 3_400_000, 52.52, 13.41, 1},
	{"Gstaad", "Bern", "CH", "PPL", 0, 46.47, 7.29, -5},
	{"Longyearbyen", "Svalbard", "SJ", "PPLC", 2_000, 78.22, 15.65, -13},
	{"McMurdo Station", "", "", "STNB", 1_200, -77.85, 166.68, 0},
}

// plain ignores case and accents, but not hyphens.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(strings.TrimSpace(name)))
}

// score is zero unless a name matches. A whole match counts most, then the population.
func (p place) score(name, language string) (best float64) {
	_, searched := p.names.in(language)
	length := utf8.RuneCountInString(name)
	for _, candidate := range searched {
		rest, starts := strings.CutPrefix(plain(candidate), plain(name))
		if starts && (length > 2 || length == 2 && rest == "") {
			best = max(best, 1.5/float64(utf8.RuneCountInString(rest)+1)+math.Log10(float64(p.population+1))/10)
		}
	}
	return best
}

func (p place) liesIn(area, language string) bool {
	_, country := countries[p.country].in(language)
	if p.inRegion(area, language) || holds(country, area) {
		return true
	}
	// A region's abbreviation beats a country's code.
	return plain(p.country) == plain(area) && !slices.ContainsFunc(places, func(other place) bool { return other.inRegion(area, language) })
}

func (p place) inRegion(area, language string) bool {
	_, names := p.region.in(language)
	return holds(names, area)
}

func holds(names []string, wanted string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return plain(name) == plain(wanted) })
}

func geocode(query url.Values) (int, object) {
	count, err := strconv.Atoi(cmp.Or(query.Get("count"), "10"))
	if err != nil || count < 1 || count > 100 {
		return meteoError(http.StatusBadRequest, "The count must be from 1 to 100")
	}
	language := cmp.Or(query.Get("language"), "en")
	name, area, _ := strings.Cut(query.Get("name"), ",")
	found := slices.DeleteFunc(slices.Clone(places), func(p place) bool {
		return p.score(name, language) == 0 || area != "" && !p.liesIn(area, language) || cmp.Or(query.Get("countryCode"), p.country) != p.country
	})
	slices.SortStableFunc(found, func(a, b place) int { return cmp.Compare(b.score(name, language), a.score(name, language)) })

	var results []object
	for _, p := range found[:min(len(found), count)] {
		result := object{"latitude": p.latitude, "longitude": p.longitude, "population": p.population, "feature_code": p.kind, "country_code": p.country}
		result["name"], _ = p.names.in(language)
		result["admin1"], _ = p.region.in(language)
		result["country"], _ = countries[p.country].in(language)
		maps.DeleteFunc(result, func(_ string, value any) bool { return value == "" || value == 0 })
		results = append(results, result)
	}
	body := object{"generationtime_ms": 0.5}
	if len(results) > 0 {
		body["results"] = results
	}
	return http.StatusOK, body
}
