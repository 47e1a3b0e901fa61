package export

import (
	"github.com/google/pprof/profile"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A pprofBuilder makes a profile whose frames are only names.
type pprofBuilder struct {
	profile   profile.Profile
	locations map[string]*profile.Location
}

// newPprofBuilder takes the word that pprof shows in place of a file's name.
func newPprofBuilder(title string) pprofBuilder {
	mapping := &profile.Mapping{ID: 1, File: title, HasFunctions: true}
	return pprofBuilder{
		profile: profile.Profile{Mapping: []*profile.Mapping{mapping}}, locations: map[string]*profile.Location{},
	}
}

// addSample takes a stack that begins with the innermost, and a value for each of the profile's types.
func (b *pprofBuilder) addSample(stack []*profile.Location, values ...int64) {
	b.profile.Sample = append(b.profile.Sample, &profile.Sample{Location: stack, Value: values})
}

// location returns the one for a name, which pprof prints to a terminal as it is.
func (b *pprofBuilder) location(name string) *profile.Location {
	if known := b.locations[name]; known != nil {
		return known
	}
	id := uint64(len(b.locations) + 1)
	function := &profile.Function{ID: id, Name: cycle.Printable(name)}
	location := &profile.Location{ID: id, Mapping: b.profile.Mapping[0], Line: []profile.Line{{Function: function}}}
	b.locations[name] = location
	b.profile.Function = append(b.profile.Function, function)
	b.profile.Location = append(b.profile.Location, location)
	return location
}
