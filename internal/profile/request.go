package profile

import (
	"maps"
	"slices"
)

// A Request says where to read what a scheduler itself keeps of a request's wait. Any part may be left out.
type Request struct {
	Name *Expr `yaml:"name"`
	// Attempts is the scheduler's own count of the request's attempts.
	Attempts *Expr `yaml:"attempts"`
	// These are of the type time.Time; see cycle.Stamps.
	Created     *Expr `yaml:"created"`
	FirstQueued *Expr `yaml:"firstQueued"`
	Since       *Expr `yaml:"since"`
}

// Victims says where to read whom a request preempts.
type Victims struct {
	// Count is nil if there is one call for each victim.
	Count *Expr      `yaml:"count"`
	Names List[Expr] `yaml:"names"`
	Node  *Expr      `yaml:"node"`
}

// The states that an event may have.
const (
	// Queued and BackingOff say where a request has been moved. An info names the event that woke it.
	Queued     = "queued"
	BackingOff = "backingOff"
	// Permitted ends a binding's wait for a permit.
	Permitted = "permitted"
)

var eventStates = []string{Queued, BackingOff, Permitted}

// checkRequest makes sure that a span's request and victims have a meaning there.
func (p *Profile) checkRequest(s *Span) error {
	mayHaveRequest := s.Root || s.Joins == Async || s.Places != nil || s.As == Event
	hasOtherJob := s.Victims != nil || len(s.Outcomes) > 0
	mayHaveAlias := s.As == Event && s.Request != nil && !hasOtherJob
	switch {
	case s.Request != nil && !mayHaveRequest:
		return s.mistake("request", "only a root, an async span, a span with places or an event may have a request",
			"leave out request")
	case s.Request != nil && s.Request.Name == nil:
		return s.mistake("request", "a request needs a name", "")
	case s.Victims != nil && s.As != Event:
		return s.mistake("victims", "only an event may have victims", "add as: event")
	case s.Alias != nil && !mayHaveAlias:
		return s.mistake("alias", "an alias needs an event of its own",
			"give the span as: event and a request, and no outcomes or victims")
	case s.As == Event:
		return s.checkEvent()
	default:
		return nil
	}
}

// eventKeys are the keys that a span may have if it is an event.
var eventKeys = []string{
	"func", "calls", "from", "signature", "if", "unless", "as", "request", "victims", "alias", "outcomes",
}

func (s *Span) checkEvent() error {
	for _, key := range slices.Sorted(maps.Keys(s.lines)) {
		if !slices.Contains(eventKeys, key) {
			return s.mistake(key, "an event cannot have the key "+key, "leave it out")
		}
	}
	if s.Victims == nil && s.Alias == nil && len(s.Outcomes) == 0 {
		return s.mistake("", "an event must say what has happened", "give it outcomes, victims or an alias")
	}
	for _, o := range s.Outcomes {
		if !o.Drop && !slices.Contains(eventStates, o.State.Literal) {
			return s.mistake("outcomes", "an event cannot have this state", suggestName(o.State.Literal, eventStates))
		}
	}
	return nil
}
