package interpret

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// wantedWalks tells the budget which walks are worth tracing, and what that would cost.
// A request that every node has refused will be tried again, so its next walk can be waited for.
type wantedWalks struct {
	// asked holds the names of the matches. If there are any, only their walks are wanted.
	asked []string
	// trialCost is what the probes of one trial take.
	trialCost time.Duration
	latest    cycle.WalkActivity
	// at is the end of the latest cycle with a wanted walk, and cyclesSince counts those traced after it.
	at          bpf.Ktime
	cyclesSince int
}

// cycleWalks is what one cycle has shown of its walks.
type cycleWalks struct {
	// trials estimates those of all its walks so far.
	trials int64
	// wanted is the number of nodes of its first wanted walk, and reach the trials up to the end of that.
	wanted, reach          int64
	anyUnseen, firstUnseen bool
	// pending is set if the walk that is ending is wanted.
	pending bool
}

const (
	// assumedHits is what a trial is taken to have until some have been seen.
	assumedHits = 4
	// A walk is no longer waited for once both of these have passed without it.
	wantedFor       = 2 * time.Second
	wantedForCycles = 3
)

func newWantedWalks(options Options) wantedWalks {
	w := wantedWalks{trialCost: assumedHits * options.Cost.Emulated}
	for _, m := range options.Matches {
		if m.Name != "" {
			w.asked = append(w.asked, m.Name)
		}
	}
	w.latest.Asked = len(w.asked) > 0
	return w
}

// concerns reports whether a walk is one that the user wants to know of.
func (w *wantedWalks) concerns(walk *frame) bool {
	for f := walk; f != nil; f = f.parent {
		if slices.ContainsFunc(w.asked, func(name string) bool { return cycle.IsNamed(f.name(), name) }) {
			return true
		}
	}
	return len(w.asked) == 0
}

// countWalk takes a failed walk that was seen whole.
func (w *wantedWalks) countWalk(f *frame, wasWanted bool) {
	if wasWanted && w.concerns(f) {
		w.latest = cycle.WalkActivity{Asked: w.latest.Asked, Counted: w.latest.Counted + 1}
	}
}

// missWalk takes a failed walk that was not seen whole, and the memo of its request.
func (w *wantedWalks) missWalk(f *frame, m *memo, walks *cycleWalks) {
	if m == nil || f.offer.count == 0 || !m.isWanted(f.Start) || !w.concerns(f) {
		return
	}
	walks.pending = true
	if m.isUnseen(f.Start) {
		walks.anyUnseen = true
		walks.firstUnseen = walks.firstUnseen || walks.trials == 0
	}
}

// learnFrom is how many trials of a walk must be seen for their cost to be judged.
const learnFrom = 8

// endWalk takes any walk that has returned.
func (w *wantedWalks) endWalk(f *frame, v *callResult, walks *cycleWalks) {
	if f.trials.all >= learnFrom {
		// Neighbouring nodes are alike, so a part of a walk counts only for its share of the whole.
		weight := min(float64(f.trials.all)/float64(max(f.offer.count, 1))+0.25, 1)
		w.trialCost += time.Duration(weight * float64(f.Cost/time.Duration(f.trials.all)-w.trialCost))
	}
	if v.walk != nil || v.result == cycle.Failed {
		walks.trials += f.offer.count
	}
	if walks.pending && walks.wanted == 0 {
		walks.wanted, walks.reach = f.offer.count, walks.trials
	}
	walks.pending = false
}

func (w *wantedWalks) endCycle(s *cycle.Stats, walks *cycleWalks, now bpf.Ktime) {
	traced := s.Sees(cycle.TierObject)
	if walks.wanted > 0 {
		w.at, w.cyclesSince = now, 0
		w.latest.Cost = time.Duration(walks.wanted) * w.trialCost
		w.latest.AnyUnseen = walks.anyUnseen
		// Only a cycle that was traced from its start says how far into it a walk lies.
		if traced {
			w.latest.Reach = time.Duration(walks.reach) * w.trialCost
			w.latest.FirstUnseen = walks.firstUnseen
		}
		w.latest.Reach = max(w.latest.Reach, w.latest.Cost)
		return
	}
	if traced {
		w.cyclesSince++
	}
	if w.cyclesSince >= wantedForCycles && now.Sub(w.at) > wantedFor {
		w.latest = cycle.WalkActivity{Asked: w.latest.Asked, Counted: w.latest.Counted}
	}
}

// Activity says what the scheduler is doing, at a time not before its latest record.
func (in *Interpreter) Activity(now bpf.Ktime) cycle.Activity {
	a := in.Decoder.Activity(now)
	a.Walks = in.wanted.latest
	task := in.OldestTask()
	if task == nil {
		return a
	}
	for _, f := range treeOf(task).frames {
		if f.Hook.Walks != profile.WalkAll || f.offer.by == nil {
			continue
		}
		m := in.memos.find(f.request)
		a.Walks.Walking = true
		a.Walks.Wanted = m.isWanted(now) && in.wanted.concerns(f)
		a.Walks.Unseen = a.Walks.Wanted && m.isUnseen(now)
	}
	return a
}
