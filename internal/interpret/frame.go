package interpret

import (
	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// A frame is what has been learnt of a call that is open.
type frame struct {
	frameFacts
	// These keep their memory from one call to the next.
	noteName []byte
	// reasons counts the trials directly inside it that failed, by their info.
	reasons  []reasonCount
	fallback fallback
	// public is the call as observers see it, as the parent of another.
	public cycle.Call
}

type frameFacts struct {
	*decode.Call
	// parent is the span around it, which may be on another goroutine. It is nil for the first call.
	parent *frame
	inherited
	// before holds the cycle's counts at its entry.
	before trialCount

	children children
	// overlapped is set if some of them ran on workers, and pinned if one is pinned.
	overlapped, pinned bool
	// hasFallback is set while its fallback waits to be settled.
	hasFallback bool

	// The rest is what the calls inside it have said.
	note                  string
	firstState, lastState string
	lastInfo              string
	// followerInfo is that of the latest follower, which the root takes as its own.
	followerInfo string
	// explained is set if one of them gave the reason for a refusal.
	explained bool
	offer     offer
	// candidates counts the children of its own phase.
	candidates int64
	trials     trialCount
	// unreadTrials is set if the outcome or the reason of a trial could not be read.
	unreadTrials bool
}

// inherited holds what a call takes from the one around it, unless it has its own.
type inherited struct {
	// withheld is how many of the nodes on offer its walks pass over.
	withheld int64
	// request identifies what is being tried, or is 0.
	request uint64
	// counting is set inside a call that says how many nodes were tried in it.
	counting bool
	// inRequest is set inside a span of the requests' level.
	inRequest bool
}

// A fallback is a mark that stands unless a timed sibling comes next. Most do not, so it gets a node only then.
type fallback struct {
	hook *plan.Hook
	outcome
	name []byte
	at   bpf.Ktime
	// It is void once its task has had more breaks in its tier than this.
	breaks uint32
}

// An offer is how many candidates a span was given to try.
type offer struct {
	count int64
	// by is nil if there was none.
	by         *plan.Hook
	unreadable bool
}

func offerOf(c *decode.Call) offer {
	count, ok := c.Number(c.Hook.Offers)
	if !ok {
		return offer{unreadable: c.Value(c.Hook.Offers).Unreadable}
	}
	// No cluster is as large as the limit, which keeps sums and products in range.
	if count < 0 || count > maxOffered {
		return offer{unreadable: true}
	}
	return offer{count: count, by: c.Hook}
}

const maxOffered = 1 << 30

func (f *frame) inherit(outer *frame, requestLevel string) {
	if f.Hook.Withholds == plan.NoSlot {
		f.withheld = outer.withheld
	}
	if f.request == 0 {
		f.request = outer.request
	}
	f.counting = f.counting || outer.counting
	f.inRequest = outer.inRequest || outer.Hook.Level == requestLevel && requestLevel != ""
}

// name returns the call's own name, or else the one that a note gave it.
func (f *frame) name() string {
	if name := f.Text(f.Hook.Name); name != "" {
		return name
	}
	return stringView(f.noteName)
}
