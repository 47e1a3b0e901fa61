package cycle

// A Kind is a level and a phase, and the tier that shows all such spans.
type Kind struct {
	Level string `json:"level"`
	Phase string `json:"phase,omitempty"`
	Tier  Tier   `json:"tier"`
	// Async is set if its calls are the work that outlives a cycle, such as a binding.
	Async bool `json:"async,omitempty"`
	// NamesCode is set if its names are those of pieces of code, such as actions. Those own no requests.
	NamesCode bool `json:"namesCode,omitempty"`
	// Partial is set if some of its calls, or their names, cannot be traced in this binary.
	Partial bool `json:"partial,omitempty"`
}

// KindID is an index into a plan's list of kinds.
type KindID int

// Levels are those whose spans are named after a request, and after a node.
type Levels struct {
	Request string `json:"request,omitempty"`
	Node    string `json:"node,omitempty"`
}

// PluginLevel is the level whose spans fold only under one name.
const PluginLevel = "plugin"

// TierOf returns the tier at which all calls of a level and phase are seen. A recording
// that has lost its header does not say, and the object tier is then assumed.
func (h *Header) TierOf(level, phase string) Tier {
	for _, k := range h.Kinds {
		if k.Level == level && k.Phase == phase {
			return k.Tier
		}
	}
	return TierObject
}

// IsMainPhase reports whether a span is of the first phase that the profile gives the
// requests. That one says why a request was refused. The others, such as preemption,
// say only why that could not be helped.
func (h *Header) IsMainPhase(level, phase string) bool {
	for _, k := range h.Kinds {
		if k.Level == h.Levels.Request {
			return k.Level == level && k.Phase == phase
		}
	}
	return false
}
