package remote

import (
	"fmt"
	"slices"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// Filter picks some of a source's tools. Each source's settings embed it.
type Filter struct {
	// Include lists the names or globs to keep. If it is absent, all are kept.
	Include []string `json:"include"`
	// Exclude lists the names or globs to leave out, even if they are included.
	Exclude []string `json:"exclude"`
}

// Allows reports whether to keep the tool that goes by these names: the one at
// its source and the one here.
func (f Filter) Allows(names ...string) bool {
	matches := func(globs []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return registry.MatchAny(globs, name) })
	}
	return (f.Include == nil || matches(f.Include)) && !matches(f.Exclude)
}

// Names returns a legal and unique name <source>_<original> for each original,
// whatever their order. Where several would get the same name, none does: each
// gets a hash of its original. So a new tool never inherits the name of one that
// is still there, nor the policy written for it.
func Names(source string, originals []string) []string {
	names := make([]string, len(originals))
	hashings := make([]int, len(originals)) // How often each name has had to give way.
	repeats := make([]int, len(originals))
	seen := map[string]int{}
	for i, original := range originals {
		full := source + "_" + original
		if names[i] = chat.LegalName(full); names[i] == chat.HashedName(full, full) {
			hashings[i] = 1
		}
		repeats[i] = seen[original]
		seen[original]++
	}
	for clashed := true; clashed; {
		clashed = false
		holders := make(map[string][]int, len(names))
		for i, name := range names {
			holders[name] = append(holders[name], i)
		}
		for _, rivals := range holders {
			if len(rivals) == 1 {
				continue
			}
			clashed = true
			// A name that merely looks like another's hashed one gives way to it.
			least := hashings[slices.MinFunc(rivals, func(a, b int) int { return hashings[a] - hashings[b] })]
			for _, i := range rivals {
				if hashings[i] == least {
					hashings[i]++
					names[i] = chat.HashedName(source+"_"+originals[i], fmt.Sprint(hashings[i], repeats[i], " ", originals[i]))
				}
			}
		}
	}
	return names
}
