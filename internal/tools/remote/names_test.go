package remote

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolchat/internal/chat"
)

func TestNamesAreReadable(t *testing.T) {
	got := Names("gh", []string{"repos/get", "list-all", "größe"})
	if want := []string{"gh_repos_get", "gh_list-all", "gh_gr__e"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNamesAreLegalUniqueAndNeverTakenOver(t *testing.T) {
	original := rapid.OneOf(
		rapid.StringMatching(`[ab][._/ ]?[ab]?`),
		rapid.Map(rapid.StringMatching(`[ab._]{0,2}`), func(end string) string { return strings.Repeat("x", 61) + end }),
	)
	rapid.Check(t, func(t *rapid.T) {
		originals := rapid.SliceOfNDistinct(original, 1, 12, rapid.ID).Draw(t, "originals")
		names := Names("s", originals)
		shuffled := rapid.Permutation(originals).Draw(t, "shuffled")
		for i, name := range Names("s", shuffled) {
			if want := names[slices.Index(originals, shuffled[i])]; name != want {
				t.Fatalf("%q is %q in one order and %q in another", shuffled[i], want, name)
			}
		}

		lookalike := rapid.Map(rapid.SampledFrom(names), func(name string) string { return strings.TrimPrefix(name, "s_") })
		newcomer := rapid.OneOf(original, lookalike).Draw(t, "newcomer")
		after := Names("s", append(slices.Clone(originals), newcomer))
		for i, name := range after {
			if owner := slices.Index(names, name); !chat.IsLegalName(name) || slices.Index(after, name) != i || owner >= 0 && owner != i {
				t.Fatalf("%q is illegal, repeated or taken over: %q became %q", name, names, after)
			}
		}
	})
}

func TestFilter(t *testing.T) {
	for _, c := range []struct {
		filter Filter
		want   bool
	}{
		{Filter{}, true},
		{Filter{Include: []string{}}, false},
		{Filter{Include: []string{"repos/*"}}, true},
		{Filter{Include: []string{"gh_repos_*"}}, true},
		{Filter{Include: []string{"issues/*"}}, false},
		{Filter{Include: []string{"repos/*"}, Exclude: []string{"gh_*_get"}}, false},
	} {
		if got := c.filter.Allows("repos/get", "gh_repos_get"); got != c.want {
			t.Errorf("%+v: got %v", c.filter, got)
		}
	}
}
