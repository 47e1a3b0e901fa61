package analyze

import (
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/totals"
)

// Pending is an output that keeps the latest listing of an attachment.
type Pending struct {
	cycle.Discard
	// Of is the attachment's header. Latest is nil if it has no listing.
	Of     *cycle.Header
	Latest *cycle.Listing
}

// Header implements cycle.Output.
func (p *Pending) Header(h *cycle.Header) error {
	p.Of = h
	return nil
}

// Listing implements cycle.Output.
func (p *Pending) Listing(l *cycle.Listing) error {
	p.Latest = l
	return nil
}

// A WaitGroup is the requests that have one status and one reason, the longest wait first.
type WaitGroup struct {
	cycle.PendingGroup
	Requests []*cycle.Wait
}

// GroupWaits takes requests with the longest wait first, and keeps that order among the groups.
func GroupWaits(waits []*cycle.Wait) (all []WaitGroup) {
	var groups totals.WaitGroups
	for _, w := range waits {
		i := groups.Add(w)
		if i == len(all) {
			all = append(all, WaitGroup{})
		}
		all[i].Requests = append(all[i].Requests, w)
	}
	for i, g := range groups.Groups() {
		all[i].PendingGroup = g
	}
	return all
}
