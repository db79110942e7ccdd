package builtin_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"toolchat/internal/registry"
	"toolchat/internal/tools/builtin"
	"toolchat/internal/tools/builtin/builtintest"
)

func weatherCaller(t *testing.T, cfg builtin.WeatherConfig) func(city string) registry.Result {
	return caller(t, builtin.Config{Weather: cfg}, "get_weather", "city")
}

func TestWeatherFindsThePlace(t *testing.T) {
	meteo := new(builtintest.OpenMeteo)
	cfg := meteo.Start(t)
	for _, test := range []struct {
		city, want string
		searches   int32
	}{
		{"Paris", "Paris, Île-de-France, France", 1},
		{"  pARIS\n", "Paris, Île-de-France, France", 1},
		{"Parigi", "Parigi, Île-de-France, France", 2},
		{"Tokio", "Tokio, Tokyo, Japan", 3},
		{"Londra", "Londra, Inghilterra, United Kingdom", 2},
		{"Múnich", "Munich, Bavaria, Germany", 1},
		{"München", "München, Bayern, Germany", 3},
		{"Warszawa", "Warszawa, Masovia, Poland", 7},
		{"Köln", "Cologne, North Rhine-Westphalia, Germany", 1},
		{"Colonia", "Colonia, North Rhine-Westphalia, Germany", 2},
		{"Roma", "Roma, Lazio, Italy", 2},
		{"Praga", "Praga, Prague, Czechia", 2},
		{"Praha", "Praha, Prague, Czechia", 10},
		{"Nueva York", "Nueva York, New York, United States", 4},
		{"東京", "东京, Tokyo, Japan", 1},
		{"パリ", "パリ, Île-de-France, France", 1},
		{"Москва", "Москва, Russia", 1},
		{"Bombay", "Mumbai, Maharashtra, India", 1},
		{"NYC", "New York, United States", 1},
		{"Monaco", "Monaco", 1},
		{"Bath", "Bath, England, United Kingdom", 5},
		{"Valence", "Valence, Auvergne-Rhône-Alpes, France", 5},
		{"Frankfurt", "Frankfurt am Main, Hesse, Germany", 13},
		{"Gstaad", "Gstaad, Bern, Switzerland", 13},
		{"Portland", "Portland, Oregon, United States", 1},
		{"Paris, Texas", "Paris, Texas, United States", 1},
		{"Paris, TX 75460", "Paris, Texas, United States", 1},
		{"Paris (Tennessee)", "Paris, Tennessee, United States", 1},
		{"Paris Texas", "Paris, Texas, United States", 14},
		{"Paris, U.S.A.", "Paris, Texas, United States", 2},
		{"London, UK", "London, England, United Kingdom", 2},
		{"London, Great Britain", "London, England, United Kingdom", 2},
		{"London, Regno Unito", "London, England, United Kingdom", 2},
		{"Prague, Czech Republic", "Prague, Czechia", 2},
		{"Berlin, DE", "Berlin, Germany", 2},
		{`"Paris"?`, "Paris, Île-de-France, France", 1},
		{"London, ON", "London, Ontario, Canada", 1},
		{"Parigi, Francia", "Parigi, Île-de-France, France", 3},
		{"Parigi, France", "Parigi, Île-de-France, France", 3},
		{"Parigi, Indonesia", "Parigi, Central Sulawesi, Indonesia", 1},
		{"Monaco, Germania", "Monaco di Baviera, Bavaria, Germany", 3},
		{"Portland, Maine, USA", "Portland, Maine, United States", 1},
		{"Portland, ME, Stati Uniti", "Portland, Maine, United States", 1},
	} {
		meteo.Searches.Store(0)
		result := weatherCaller(t, cfg)(test.city)
		if got := gjson.Get(result.Text, "place").Str; got != test.want || meteo.Searches.Load() != test.searches {
			t.Errorf("%q took %d searches and gave %s; want %d and %s", test.city, meteo.Searches.Load(), result.Text, test.searches, test.want)
		}
	}
}

func TestWeatherReport(t *testing.T) {
	weather := weatherCaller(t, builtintest.NewOpenMeteo(t))
	for city, want := range map[string]string{
		"Paris": `{"place":"Paris, Île-de-France, France","latitude":48.85,"longitude":2.35,"local_time":"2027-01-02T10:15",` +
			`"conditions":"overcast","temperature_c":4.2,"temperature_f":39.6,"feels_like_c":2,"humidity_percent":81,` +
			`"precipitation_mm":0,"wind_kmh":12.4,"source":"Open-Meteo (https://open-meteo.com)"}`,
		"Longyearbyen": `{"place":"Longyearbyen, Svalbard, Svalbard and Jan Mayen","latitude":78.22,"longitude":15.65,` +
			`"local_time":"2027-01-02T10:15","temperature_c":-13,"temperature_f":8.6,"source":"Open-Meteo (https://open-meteo.com)"}`,
	} {
		if got := weather(city).Text; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for city, want := range map[string]string{
		"McMurdo Station":        "no current weather data for McMurdo Station",
		"Atlantis":               `no place matches "Atlantis"`,
		"Paris, Japan":           "no place matches",
		"Portland, Maine, Italy": "no place matches",
		"Paris&countryCode=US":   "no place matches",
		" , ":                    "at least two characters",
		strings.Repeat("x", 201): "longer than 200 characters",
	} {
		wantFailure(t, weather(city), want)
	}
}

func TestWeatherRemembersPlacesButNotWeather(t *testing.T) {
	meteo := new(builtintest.OpenMeteo)
	weather := weatherCaller(t, meteo.Start(t))
	first, second := weather("Parigi"), weather("parigi ")
	if first.Text != second.Text || meteo.Searches.Load() != 2 || meteo.Forecasts.Load() != 2 {
		t.Errorf("%d searches and %d forecasts gave %s and %s", meteo.Searches.Load(), meteo.Forecasts.Load(), first.Text, second.Text)
	}
}

func TestWeatherDoesNotSettleForANamesakeWhenASearchFails(t *testing.T) {
	meteo := new(builtintest.OpenMeteo)
	base := builtintest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("language") == "it" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		meteo.ServeHTTP(w, r)
	})
	wantFailure(t, weatherCaller(t, builtin.WeatherConfig{GeocodingURL: base, ForecastURL: base})("Parigi"), "answered 400")
}

// inMemory is a transport that calls a handler and touches no network.
type inMemory http.HandlerFunc

func (handler inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handler(recorder, r)
	return recorder.Result(), nil
}

func TestWeatherKeepsToTheLimitOnRequestsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 20
		arrived, proceed, meteo := make(chan struct{}, 2*calls), make(chan struct{}), new(builtintest.OpenMeteo)
		tools, err := builtin.Tools([]string{"get_weather"}, builtin.Config{}, &http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			arrived <- struct{}{}
			<-proceed
			meteo.ServeHTTP(w, r)
		})})
		if err != nil {
			t.Fatal(err)
		}
		var group sync.WaitGroup
		for range calls {
			group.Go(func() {
				if _, err := tools[0].Run(t.Context(), registry.Call{Args: []byte(`{"city":"Paris"}`)}); err != nil {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		if len(arrived) != 4 {
			t.Errorf("%d requests are in flight, want 4", len(arrived))
		}
		close(proceed)
		group.Wait()
	})
}

func TestWeatherKey(t *testing.T) {
	const key = "se cret/+"
	cfg := (&builtintest.OpenMeteo{APIKey: key}).Start(t)
	cfg.GeocodingURL += "/v1/"
	cfg.ForecastURL += "/v1/forecast"
	if result := weatherCaller(t, cfg)("Paris"); result.Execution.Status != registry.OK {
		t.Error(result.Text)
	}
	cfg.APIKey = ""
	wantFailure(t, weatherCaller(t, cfg)("Paris"), "set tools.weather.api_key")

	var hosts []string
	tools, err := builtin.Tools([]string{"get_weather"}, builtin.Config{Weather: builtin.WeatherConfig{APIKey: key}},
		&http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			hosts = append(hosts, r.URL.Host)
			new(builtintest.OpenMeteo).ServeHTTP(w, r)
		})})
	if err != nil {
		t.Fatal(err)
	}
	_, err = tools[0].Run(t.Context(), registry.Call{Args: []byte(`{"city":"Paris"}`)})
	if got := strings.Join(hosts, " "); err != nil || got != "customer-geocoding-api.open-meteo.com customer-api.open-meteo.com" {
		t.Errorf("asked %s: %v", got, err)
	}
}

func answering(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) == 2 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestServiceFailures(t *testing.T) {
	const key = "se cret/+"
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    string
		retried bool
	}{
		"overload":   {answering(503, `{"error":true,"reason":"Overloaded"}`), "answered 503 (Overloaded)", true},
		"limit":      {answering(429, `{"error":true,"reason":"Too many"}`), "answered 429 (Too many)", true},
		"long wait":  {answering(429, "", "Retry-After", "60"), "try again in 60 seconds", false},
		"key echoed": {answering(400, `{"reason":"Bad key se cret/+ in apikey=se+cret%2F%2B"}`), "(Bad key [key] in apikey=[key])", false},
		"redirect":   {answering(302, "", "Location", "/v1/search"), "redirects are not followed", false},
		"not JSON":   {answering(200, "<html>"), "not the JSON that Open-Meteo sends", false},
		"too large":  {answering(200, strings.Repeat(" ", 3<<20)), "larger than 2 MiB", false},
		"cut off":    {answering(200, "{", "Content-Length", "9"), "cannot be reached", true},
		"hangs up":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "cannot be reached", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base := builtintest.Serve(t, test.handler)
			result := weatherCaller(t, builtin.WeatherConfig{GeocodingURL: base, ForecastURL: base, APIKey: key})("Paris")
			wantFailure(t, result, test.want)
			if strings.Contains(result.Text, "cret") || (result.Execution.Attempts > 1) != test.retried {
				t.Errorf("after %d attempts: %s", result.Execution.Attempts, result.Text)
			}
		})
	}
}
