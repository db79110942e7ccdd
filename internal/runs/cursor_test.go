package runs

import "testing"

func FuzzCursor(f *testing.F) {
	for _, id := range []string{"", "3.1", "1.0.0.12.4294967295", "1.2.3", "-1.0", "99999999999.1"} {
		f.Add(id, "some text")
	}
	f.Fuzz(func(t *testing.T, id, text string) {
		seen, err := parseCursor(id)
		if err != nil {
			return
		}
		if again, err := parseCursor(seen.String()); err != nil || again != seen {
			t.Fatalf("%q became %v and then %v, %v", id, seen, again, err)
		}
		// Wherever a client claims to be, the rest takes it to the end of the text.
		var whole prefix
		whole.extend(text)
		if seen.text.extend(seen.text.rest(text)); seen.text != whole {
			t.Fatalf("from %q it got to %v, want %v", id, seen.text, whole)
		}
	})
}
