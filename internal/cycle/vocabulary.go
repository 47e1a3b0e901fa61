package cycle

// A Vocabulary is how one scheduler's users speak of it. It comes from the profile,
// and goes into the header, so that no other package knows any scheduler's words.
type Vocabulary struct {
	// Terms gives the users' word for a level, where that is not the level's own name.
	Terms map[string]string `json:"terms,omitempty" yaml:"terms"`
	// Bound is the users' word for a request whose wait is over, if it is not "bound".
	Bound string `json:"bound,omitempty" yaml:"bound"`
	// NotTried says why this scheduler may leave a pending request untried.
	NotTried string `json:"notTried,omitempty" yaml:"notTried"`
	// Activities says how its spans are shown as YARN's scheduler activities.
	Activities ActivityMapping `json:"activities,omitzero" yaml:"activities"`
}

// Term returns the users' word for a level.
func (v *Vocabulary) Term(level string) string {
	if term, ok := v.Terms[level]; ok {
		return term
	}
	return level
}

// An ActivityMapping translates levels, phases and states into YARN's activities.
// The zero mapping goes by the placements and by which spans failed.
type ActivityMapping struct {
	// Partition is the level whose spans each work on one part of the cluster, and
	// Queue the level of the queues below it.
	Partition string `json:"partition,omitempty" yaml:"partition"`
	Queue     string `json:"queue,omitempty" yaml:"queue"`
	// Omit lists the phases that are left out.
	Omit []string `json:"omit,omitempty" yaml:"omit"`
	// States gives YARN's final state for those states that are not a plain placement or refusal.
	States map[string]string `json:"states,omitempty" yaml:"states"`
	// ReReserved lists the phases in which a request that is refused keeps its reservation.
	ReReserved []string `json:"reReserved,omitempty" yaml:"reReserved"`
}
