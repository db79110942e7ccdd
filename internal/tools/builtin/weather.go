package builtin

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolchat/internal/registry"
)

// WeatherConfig says where Open-Meteo is.
type WeatherConfig struct {
	// GeocodingURL is the base URL of the geocoding API, which finds places.
	GeocodingURL string `json:"geocoding_url" env:"TOOLCHAT_GEOCODING_URL"`
	// ForecastURL is the base URL of the forecast API.
	ForecastURL string `json:"forecast_url" env:"TOOLCHAT_WEATHER_URL"`
	// APIKey is a paying customer's key. With it, the URLs default to the customers' hosts.
	APIKey string `json:"api_key" env:"OPEN_METEO_API_KEY"`
}

const (
	// Open-Meteo answers 429 when one address has more than five requests in flight.
	maxWeatherRequests = 4
	cachedPlaces       = 1024
)

// openMeteo is a client of Open-Meteo's two APIs.
type openMeteo struct {
	geocoding, forecast *service
	slots               chan struct{}
	places              *lru.Cache[string, place]
}

type weatherArgs struct {
	City string `json:"city" jsonschema:"The city's name. If the user gave its region or country, add that after a comma."`
}

// weatherReport is the tool's result. A value that the service lacks is left out.
type weatherReport struct {
	Place         string   `json:"place"`
	Latitude      float64  `json:"latitude"`
	Longitude     float64  `json:"longitude"`
	LocalTime     string   `json:"local_time,omitzero"`
	Conditions    string   `json:"conditions,omitzero"`
	Celsius       *float64 `json:"temperature_c,omitzero"`
	Fahrenheit    *float64 `json:"temperature_f,omitzero"`
	FeelsLike     *float64 `json:"feels_like_c,omitzero"`
	Humidity      *float64 `json:"humidity_percent,omitzero"`
	Precipitation *float64 `json:"precipitation_mm,omitzero"`
	Wind          *float64 `json:"wind_kmh,omitzero"`
	Source        string   `json:"source"`
}

func weatherTool(cfg WeatherConfig, client *http.Client) (registry.Tool, error) {
	key, scheme := strings.TrimSpace(cfg.APIKey), "https://"
	if key != "" {
		scheme += "customer-"
	}
	geocoding, geocodingErr := newService("Open-Meteo", "geocoding_url", cmp.Or(cfg.GeocodingURL, scheme+"geocoding-api.open-meteo.com"), "/v1/search", client)
	forecast, forecastErr := newService("Open-Meteo", "forecast_url", cmp.Or(cfg.ForecastURL, scheme+"api.open-meteo.com"), "/v1/forecast", client)
	places, cacheErr := lru.New[string, place](cachedPlaces)
	if err := cmp.Or(geocodingErr, forecastErr, cacheErr); err != nil {
		return registry.Tool{}, err
	}
	for _, api := range []*service{geocoding, forecast} {
		api.key, api.advice = key, map[int]string{http.StatusUnauthorized: operatorMust + "set tools.weather.api_key"}
	}
	meteo := &openMeteo{geocoding: geocoding, forecast: forecast, slots: make(chan struct{}, maxWeatherRequests), places: places}
	return registry.Func("get_weather", "Gets the current weather in a city: temperature, conditions, humidity and wind.", registry.Read, meteo.report), nil
}

func (o *openMeteo) report(ctx context.Context, args weatherArgs) (weatherReport, error) {
	where, err := o.locate(ctx, args.City)
	if err != nil {
		return weatherReport{}, err
	}
	var reply struct {
		Current struct {
			Time          string   `json:"time"`
			Code          *int     `json:"weather_code"`
			Temperature   *float64 `json:"temperature_2m"`
			FeelsLike     *float64 `json:"apparent_temperature"`
			Humidity      *float64 `json:"relative_humidity_2m"`
			Precipitation *float64 `json:"precipitation"`
			Wind          *float64 `json:"wind_speed_10m"`
		} `json:"current"`
	}
	err = o.get(ctx, o.forecast, url.Values{
		"latitude":  {strconv.FormatFloat(where.Latitude, 'f', -1, 64)},
		"longitude": {strconv.FormatFloat(where.Longitude, 'f', -1, 64)},
		"timezone":  {"auto"},
		"current":   {"temperature_2m,apparent_temperature,relative_humidity_2m,precipitation,weather_code,wind_speed_10m"},
	}, &reply)
	if err != nil {
		return weatherReport{}, err
	}
	now := reply.Current
	if now.Temperature == nil && now.Code == nil {
		return weatherReport{}, errors.New("there is no current weather data for " + where.label() + ". Tell the user; do not guess the answer")
	}
	report := weatherReport{
		Place: where.label(), Latitude: where.Latitude, Longitude: where.Longitude, LocalTime: now.Time,
		Celsius: now.Temperature, FeelsLike: now.FeelsLike, Humidity: now.Humidity, Precipitation: now.Precipitation, Wind: now.Wind,
		Source: "Open-Meteo (https://open-meteo.com)",
	}
	if now.Temperature != nil {
		report.Fahrenheit = new(math.Round(*now.Temperature*18+320) / 10)
	}
	if now.Code != nil {
		report.Conditions = cmp.Or(conditions[*now.Code], "WMO code "+strconv.Itoa(*now.Code))
	}
	return report, nil
}

func (o *openMeteo) get(ctx context.Context, api *service, query url.Values, reply any) error {
	select {
	case o.slots <- struct{}{}:
		defer func() { <-o.slots }()
	case <-ctx.Done():
		return registry.NotSent(ctx.Err())
	}
	if api.key != "" {
		query.Set("apikey", api.key)
	}
	return api.get(ctx, query, reply)
}

// conditions words the WMO's weather codes.
var conditions = map[int]string{
	0: "clear sky", 1: "mainly clear", 2: "partly cloudy", 3: "overcast",
	45: "fog", 48: "rime fog",
	51: "light drizzle", 53: "moderate drizzle", 55: "dense drizzle",
	56: "light freezing drizzle", 57: "dense freezing drizzle",
	61: "slight rain", 63: "moderate rain", 65: "heavy rain",
	66: "light freezing rain", 67: "heavy freezing rain",
	71: "slight snow", 73: "moderate snow", 75: "heavy snow", 77: "snow grains",
	80: "slight rain showers", 81: "moderate rain showers", 82: "violent rain showers",
	85: "slight snow showers", 86: "heavy snow showers",
	95: "thunderstorm", 96: "thunderstorm with slight hail", 99: "thunderstorm with heavy hail",
}
