package inspect

import (
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// State lists all that is read of the scheduler's memory.
type State struct {
	Lists    []StateList    `json:"lists"`
	Channels []StateChannel `json:"channels"`
	Warnings []string       `json:"warnings,omitempty"`
}

// A StateList is one place where the scheduler keeps requests.
type StateList struct {
	Status cycle.Status `json:"status"`
	// Holds names its entries if they do not wait, but keep room. It has no status then.
	Holds string `json:"holds,omitempty"`
	// Call is set if the requests are held by the open calls of a function.
	Call  string   `json:"call,omitempty"`
	Reads []string `json:"reads"`
}

// A StateChannel is a channel of which the length is read.
type StateChannel struct {
	Name string `json:"name"`
	Read string `json:"read"`
}

func describeState(s *plan.State) *State {
	if s == nil {
		return nil
	}
	out := &State{Lists: []StateList{}, Channels: []StateChannel{}, Warnings: s.Warnings}
	for _, l := range s.Lists {
		out.Lists = append(out.Lists, StateList{Status: l.Status, Call: l.Call, Reads: l.Reads})
	}
	for _, l := range s.Holds {
		out.Lists = append(out.Lists, StateList{Holds: l.Holds.What, Reads: l.Reads})
	}
	for _, c := range s.Channels {
		out.Channels = append(out.Channels, StateChannel{Name: c.Name, Read: c.Read})
	}
	return out
}

func (p *page) state(s *State) {
	for _, l := range s.Lists {
		p.line("")
		switch {
		case l.Holds != "":
			p.line("state: %s", l.Holds)
		case l.Call == "":
			p.line("state: %s requests", l.Status)
		default:
			p.line("state: %s requests, in open calls of %s", l.Status, short(l.Call))
		}
		for _, read := range l.Reads {
			p.line("  reads %s", read)
		}
	}
	for _, c := range s.Channels {
		p.line("")
		p.line("state: the channel %s", c.Name)
		p.line("  reads len(%s)", c.Read)
	}
	for _, warning := range s.Warnings {
		p.line("")
		p.line("warning: %s", warning)
	}
}
