package remote

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// The expectations are the specification's own table of style examples.
func TestStyles(t *testing.T) {
	values := []string{`"blue"`, `["blue","black"]`, `{"R":100,"G":200}`}
	for _, c := range []struct {
		style   Style
		inQuery bool
		want    [3]string
	}{
		{Style{Matrix, false}, false, [3]string{";color=blue", ";color=blue,black", ";color=R,100,G,200"}},
		{Style{Matrix, true}, false, [3]string{";color=blue", ";color=blue;color=black", ";R=100;G=200"}},
		{Style{Label, false}, false, [3]string{".blue", ".blue,black", ".R,100,G,200"}},
		{Style{Label, true}, false, [3]string{".blue", ".blue.black", ".R=100.G=200"}},
		{Style{"simple", false}, false, [3]string{"blue", "blue,black", "R,100,G,200"}},
		{Style{"simple", true}, false, [3]string{"blue", "blue,black", "R=100,G=200"}},
		{Style{"form", false}, true, [3]string{"color=blue", "color=blue,black", "color=R,100,G,200"}},
		{Style{"form", true}, true, [3]string{"color=blue", "color=blue&color=black", "R=100&G=200"}},
		{Style{"spaceDelimited", false}, true, [3]string{"color=blue", "color=blue%20black", "color=R%20100%20G%20200"}},
		{Style{"pipeDelimited", false}, true, [3]string{"color=blue", "color=blue%7Cblack", "color=R%7C100%7CG%7C200"}},
		{Style{DeepObject, true}, true, [3]string{"color=blue", "color%5B0%5D=blue&color%5B1%5D=black", "color%5BR%5D=100&color%5BG%5D=200"}},
	} {
		for i, value := range values {
			got := c.style.text("color", gjson.Parse(value), escape)
			if c.inQuery {
				var pairs []string
				if err := c.style.fields("color", gjson.Parse(value), func(f field) error {
					pairs = append(pairs, f.encode())
					return nil
				}); err != nil {
					t.Fatal(err)
				}
				got = strings.Join(pairs, "&")
			}
			if got != c.want[i] {
				t.Errorf("%+v of %s: got %s, want %s", c.style, value, got, c.want[i])
			}
		}
	}
}
