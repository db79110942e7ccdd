// Package builtintest has loopback stand-ins for the services behind the built-in
// tools. They follow those services' documentation, traps included.
package builtintest

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"toolchat/internal/tools/builtin"
)

// maxInFlight is how many forecast requests one address may have open.
const maxInFlight = 5

// OpenMeteo is the handler of Open-Meteo's geocoding and forecast APIs. Its zero
// value is the free service. In Paris it is 4.2 °C, in Tokyo 9.5 °C, always overcast.
type OpenMeteo struct {
	// APIKey, if set, must come with each request.
	APIKey string
	// BeforeForecast, if set, is called for each forecast that is not refused.
	BeforeForecast func()
	// Searches and Forecasts count the requests.
	Searches, Forecasts atomic.Int32

	inFlight atomic.Int32
	turn     sync.Mutex
}

// NewOpenMeteo starts the free service for the length of the test.
func NewOpenMeteo(t testing.TB) builtin.WeatherConfig { return new(OpenMeteo).Start(t) }

// Start serves o for the length of the test.
func (o *OpenMeteo) Start(t testing.TB) builtin.WeatherConfig {
	base := Serve(t, o.ServeHTTP)
	return builtin.WeatherConfig{GeocodingURL: base, ForecastURL: base, APIKey: o.APIKey}
}

// Serve serves handler on loopback for the length of the test and returns its URL.
func Serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // It fails only if the client has left.
}

func (o *OpenMeteo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, body := o.answer(r.URL.Path, r.URL.Query())
	reply(w, status, body)
}

func meteoError(status int, reason string) (int, object) {
	return status, object{"error": true, "reason": reason}
}

func (o *OpenMeteo) answer(path string, query url.Values) (int, object) {
	switch {
	case o.APIKey != "" && !query.Has("apikey"):
		return meteoError(http.StatusUnauthorized, "An API key is required")
	case o.APIKey != "" && query.Get("apikey") != o.APIKey:
		return meteoError(http.StatusBadRequest, "The API key is invalid")
	case path == "/v1/search":
		o.Searches.Add(1)
		return geocode(query)
	case path != "/v1/forecast":
		return meteoError(http.StatusNotFound, "Not Found")
	}
	o.Forecasts.Add(1)
	defer o.inFlight.Add(-1)
	if o.inFlight.Add(1) > maxInFlight {
		return meteoError(http.StatusTooManyRequests, "Too many concurrent requests")
	}
	o.turn.Lock()
	defer o.turn.Unlock()
	if o.BeforeForecast != nil {
		o.BeforeForecast()
	}
	return forecast(query)
}

func forecast(query url.Values) (int, object) {
	latitude, latitudeErr := strconv.ParseFloat(query.Get("latitude"), 64)
	longitude, longitudeErr := strconv.ParseFloat(query.Get("longitude"), 64)
	if latitudeErr != nil || longitudeErr != nil || math.Abs(latitude) > 90 || math.Abs(longitude) > 180 {
		return meteoError(http.StatusBadRequest, "Latitude or longitude is missing or out of range")
	}
	celsius := 15.0
	for _, known := range places {
		if known.latitude == latitude && known.longitude == longitude {
			celsius = known.celsius
		}
	}
	values := object{
		"temperature_2m": celsius, "apparent_temperature": math.Floor(celsius) - 2, "relative_humidity_2m": 81,
		"precipitation": 0, "weather_code": 3, "wind_speed_10m": 12.4,
	}
	current := object{"time": "2027-01-02T10:15", "interval": 900}
	for variable := range strings.SplitSeq(query.Get("current"), ",") {
		value, known := values[variable]
		if !known {
			return meteoError(http.StatusBadRequest, fmt.Sprintf("There is no variable %q", variable))
		}
		// The far north lacks some values, and the far south all.
		if latitude > 75 && variable != "temperature_2m" || latitude < -75 {
			value = nil
		}
		current[variable] = value
	}
	return http.StatusOK, object{"latitude": latitude, "longitude": longitude, "current": current}
}
