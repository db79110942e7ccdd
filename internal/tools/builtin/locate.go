package builtin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The geocoder matches only the names of the one language that it is given, and we
// are not told the user's. Under English, "Parigi" is a town in Indonesia. So we ask
// in one likely language after another until a place is too large to be a namesake.

const (
	maxCityRunes = 200
	smallTown    = 2_000
)

// latinLanguages are tried, in this order, for a name in no script of scriptLanguages.
var latinLanguages = []string{"en", "it", "de", "es", "fr", "pt", "pl", "nl", "tr", "cs", "sv", "da", "ro"}

// scriptLanguages has kana before Han, since only Japanese mixes the two.
var scriptLanguages = []struct {
	script    *unicode.RangeTable
	languages []string
}{
	{unicode.Katakana, []string{"ja"}},
	{unicode.Hiragana, []string{"ja"}},
	{unicode.Han, []string{"zh", "ja"}},
	{unicode.Hangul, []string{"ko"}},
	{unicode.Cyrillic, []string{"ru", "uk", "bg", "sr"}},
	{unicode.Greek, []string{"el"}},
	{unicode.Arabic, []string{"ar", "fa", "ur"}},
	{unicode.Hebrew, []string{"he"}},
	{unicode.Devanagari, []string{"hi", "mr"}},
	{unicode.Bengali, []string{"bn"}},
	{unicode.Tamil, []string{"ta"}},
	{unicode.Thai, []string{"th"}},
	{unicode.Georgian, []string{"ka"}},
	{unicode.Armenian, []string{"hy"}},
}

func languagesFor(name string) []string {
	for _, entry := range scriptLanguages {
		if strings.ContainsFunc(name, func(r rune) bool { return unicode.Is(entry.script, r) }) {
			return entry.languages
		}
	}
	return latinLanguages
}

// enoughPeople is the weight of a place that ends the search after so many
// languages. It falls as the languages that are left get less likely.
func enoughPeople(languagesTried int) float64 {
	switch {
	case languagesTried < 5:
		return 100_000
	case languagesTried < 9:
		return 20_000
	}
	return smallTown
}

// locate finds the place that city, such as "Portland, Maine, USA", most likely means.
func (o *openMeteo) locate(ctx context.Context, city string) (place, error) {
	if utf8.RuneCountInString(city) > maxCityRunes {
		return place{}, fmt.Errorf("city is longer than %d characters. Give only the city's name", maxCityRunes)
	}
	name, areas := splitCity(city)
	if utf8.RuneCountInString(name) < 2 {
		return place{}, errors.New("city needs a name of at least two characters. If the user named no place, ask which one")
	}
	key := strings.ToLower(name + "," + strings.Join(areas, ","))
	if known, found := o.places.Get(key); found {
		return known, nil
	}
	best, err := o.bestMatch(ctx, name, areas)
	if space := strings.LastIndexByte(name, ' '); err == nil && best.fit == noFit && len(areas) == 0 && space > 0 {
		best, err = o.searchArea(ctx, name[:space], []string{name[space+1:]}) // "Paris France"
	}
	if err != nil {
		return place{}, err
	}
	if best.fit == noFit {
		return place{}, fmt.Errorf("no place matches %q. Check the spelling, or give the English name as \"City, Country\"", city)
	}
	o.places.Add(key, best.place)
	return best.place, nil
}

// splitCity separates a place's name from the areas that it should lie in.
func splitCity(city string) (name string, areas []string) {
	for part := range strings.FieldsFuncSeq(city, func(r rune) bool { return strings.ContainsRune(`,()"?，、،`, r) }) {
		if name == "" {
			name = oneLine(part)
		} else if area := oneLine(strings.TrimFunc(part, func(r rune) bool { return unicode.IsDigit(r) || unicode.IsSpace(r) })); area != "" {
			areas = append(areas, area) // Without its postal code.
		}
	}
	return name, areas
}

func (o *openMeteo) bestMatch(ctx context.Context, name string, areas []string) (best match, err error) {
	if len(areas) > 0 {
		best, err = o.searchArea(ctx, name, areas)
		// The geocoder prefers a state's code, and so takes "Delhi, IN" to a hamlet in Indiana.
		doubtful := best.Population < smallTown && len(areas) == 1 && isStateAndCountry(areas[0])
		if err != nil || best.fit >= likelyFit && !doubtful {
			return best, err
		}
	}
	for tried, language := range languagesFor(name) {
		found, err := o.search(ctx, name, name, language, areas)
		if err != nil {
			return match{}, err // What we have so far may well be a namesake.
		}
		if found.rank() > best.rank() {
			best = found
		}
		if best.fit >= likelyFit && (len(areas) > 0 || best.isCapital() || best.weight() >= enoughPeople(tried+1)) {
			break
		}
	}
	return best, nil
}

// searchArea leaves the first area to the geocoder, which knows more abbreviations
// than we do and finds a village among hundreds of its name.
func (o *openMeteo) searchArea(ctx context.Context, name string, areas []string) (match, error) {
	if utf8.RuneCountInString(areas[0]) < 2 {
		return match{}, nil // The geocoder would ignore it.
	}
	return o.search(ctx, name+", "+areas[0], name, languagesFor(name)[0], areas[1:])
}

// search asks for text and returns the best place for name that lies in all areas.
func (o *openMeteo) search(ctx context.Context, text, name, language string, areas []string) (best match, _ error) {
	count := "10"
	if text != name || len(areas) > 0 {
		count = "100" // A filter may come after the count.
	}
	var reply struct {
		Results []place `json:"results"`
	}
	if err := o.get(ctx, o.geocoding, url.Values{"name": {text}, "language": {language}, "count": {count}}, &reply); err != nil {
		return match{}, err
	}
	inside := slices.DeleteFunc(reply.Results, func(candidate place) bool {
		return slices.ContainsFunc(areas, func(area string) bool { return !candidate.liesIn(area) })
	})
	for position, candidate := range inside {
		candidate.language = language
		if found := (match{candidate, fitOf(candidate.Name, name, position)}); found.rank() > best.rank() {
			best = found
		}
	}
	return best, nil
}
