package plan

import (
	"cmp"
	"errors"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// RequestSlots are a profile.Request with slots for expressions.
type RequestSlots struct {
	Name, Attempts              Slot
	Created, FirstQueued, Since TimeSlots
}

// TimeSlots hold the first two words of a time.Time.
type TimeSlots struct{ Wall, Ext Slot }

var noTime = TimeSlots{NoSlot, NoSlot}

// VictimSlots are a profile.Victims with slots for expressions.
type VictimSlots struct {
	Count, Node Slot
	Names       []Slot
}

// request compiles a span's request, which may be nil. A part that does not fit is only noted in lostTags.
func (c *compiler) request(r *profile.Request) *RequestSlots {
	if r == nil {
		return nil
	}
	slots := &RequestSlots{Name: c.tag("request", r.Name, needName)}
	if slots.Name == NoSlot {
		return nil
	}
	slots.Attempts = c.tag("count of attempts", r.Attempts, needInteger)
	slots.Created = c.timeTag("time of creation", r.Created)
	slots.FirstQueued = c.timeTag("time of first queueing", r.FirstQueued)
	slots.Since = c.timeTag("time of queueing", r.Since)
	return slots
}

// timeTag is like tag, for a time.Time.
func (c *compiler) timeTag(name string, e *profile.Expr) TimeSlots {
	if e == nil || c.err != nil {
		return noTime
	}
	before := *c.hook
	p, err := c.follow(&e.Terms[0])
	if err == nil {
		p, err = p.time()
	}
	if err == nil && len(e.Terms) > 1 {
		err = errors.New("times cannot be joined with +")
	}
	if err == nil {
		word := func(offset int, field string) Slot {
			w := p.atOffset(offset, lengthType)
			w.text += field
			return c.guarded(w, needInteger)
		}
		slots := TimeSlots{word(0, ".wall"), word(8, ".ext")}
		if c.err == nil {
			return slots
		}
	}
	*c.hook = before
	c.lostTags[name] = cmp.Or(err, c.err)
	c.err = nil
	return noTime
}

// victims compiles an event's victims, which may be nil.
func (c *compiler) victims(v *profile.Victims) *VictimSlots {
	if v == nil {
		return nil
	}
	slots := &VictimSlots{Count: c.slot(v.Count, needInteger), Node: c.slot(v.Node, needName)}
	for i := range v.Names {
		slots.Names = append(slots.Names, c.slot(&v.Names[i], needName))
	}
	return slots
}

// Follows says how much of a request's wait the probes of a plan show.
type Follows struct {
	// Waits is set if a wait is seen to end. Tier is the one that must be armed for that.
	Waits bool
	Tier  cycle.Tier
	// Attempts is set if each cycle is one attempt of one request.
	Attempts bool
	// Bindings is set if a wait ends with async work, and not with a placement.
	Bindings bool
	// Moves is set if every move of a request between two attempts is seen.
	Moves bool
}

func (b *builder) follows() (f Follows) {
	f.Attempts = b.root().Request != nil
	someMissed := false
	for i := range b.plan.Profile.Spans {
		s := &b.plan.Profile.Spans[i]
		if s.Request == nil {
			continue
		}
		f.Bindings = f.Bindings || s.Joins == profile.Async
		isMove := s.As == profile.Event && len(s.Outcomes) > 0 && s.Victims == nil
		if isMove {
			f.Moves = true
			someMissed = someMissed || b.missed[s]
		}
	}
	f.Moves = f.Moves && !someMissed
	for _, h := range b.plan.Hooks {
		places := h.PlacedRequest != NoSlot
		if h.Request != nil && (places || h.Joins == profile.Async) {
			// A placement ends a wait only if no binding follows it.
			endsWait := !places || !f.Bindings
			f.Waits = f.Waits || endsWait
			f.Tier = max(f.Tier, h.Tier)
		}
	}
	return f
}
