package remote

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
)

func TestParseTemplateRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "full address",
		"shop.test/orders":              "full address",
		"ftp://shop.test/":              "full address",
		"https:///orders":               "full address",
		"https://shop.test:port/":       "full address",
		"https://{tenant}.shop.test/":   "host cannot hold",
		"https://shop.test{path}":       "host cannot hold",
		"https://shop.test:{port}/":     "host cannot hold",
		"https://shop.test/a#b":         "after #",
		"https://shop.test/{id":         "no partner",
		"https://shop.test/{}":          "no partner",
		"https://shop.test/{{id}}":      "no partner",
		"https://shop.test/?{name}=1":   "must be a value",
		"https://shop.test/?key=1&{it}": "must be a value",
	} {
		if _, err := ParseTemplate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// FuzzTemplate holds what is sent for any value against what is sent for a plain word.
func FuzzTemplate(f *testing.F) {
	for _, text := range []string{
		"https://shop.test/orders/{v}", "http://shop.test:81/a b/é/{v}.json?key=1&q=x{v}", "https://u:p@shop.test/.{v}/%zz/{v}{v}",
		"https://shop.test?q={v}", "https://shop.test/%2{v}/[x];{v}",
	} {
		for _, value := range []string{"../admin", "..", ".", "", "a?b=c", "a#b", "%2e%2e", "a\r\nb", "@other.test", "e", "&key=2", "..;", `..\`} {
			f.Add(text, value)
		}
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		template, err := ParseTemplate(text)
		if err != nil {
			return
		}
		send := func(value string) *url.URL {
			values := map[string]string{}
			for _, name := range template.Placeholders() {
				values[name] = escape(value)
			}
			address, err := template.expand(values, "")
			if err != nil {
				return nil
			}
			request, err := http.NewRequest(http.MethodGet, address, nil)
			if err != nil {
				t.Fatalf("%q is no URL: %v", address, err)
			}
			return request.URL
		}
		const word = "zqWORDqz"
		plain, got := send(word), send(value)
		if plain == nil || got == nil || strings.Contains(text, word) {
			return
		}
		if want := strings.ReplaceAll(plain.RequestURI(), word, escape(value)); got.RequestURI() != want || !SameOrigin(got, plain) || got.Fragment != "" {
			t.Fatalf("sent %s, want %s on the same host", got, want)
		}
		depth := func(address *url.URL) int {
			dots := strings.NewReplacer("%2e", ".", "%2E", ".").Replace(address.EscapedPath())
			return len(strings.FieldsFunc(path.Clean("/"+dots), func(r rune) bool { return r == '/' }))
		}
		if depth(got) != depth(plain) {
			t.Fatalf("%s climbs out of %s", got, plain)
		}
	})
}
