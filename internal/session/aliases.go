package session

import (
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/lifecycle"
)

// applyAliases learns the aliases that were read from memory, and gives each request there the name that
// its calls have.
func applyAliases(r *lifecycle.Readings, aliases *decode.Aliases) {
	if r.Snapshot != nil {
		aliases.Expect(len(r.Snapshot.Entries))
		for _, e := range r.Snapshot.Entries {
			e.Name = aliases.Offer(e.Name, e.Alias)
			if e.Name == e.Alias {
				e.Alias = ""
			}
		}
	}
	for _, look := range r.Looks {
		if look.Bindings == nil {
			continue
		}
		for i := range look.Bindings.Open {
			binding := &look.Bindings.Open[i]
			binding.Request = aliases.Of(binding.Request)
		}
	}
}
