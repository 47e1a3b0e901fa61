package record

import (
	"errors"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	// partRequests is how many requests one line of a listing holds.
	partRequests = 250
	// maxListed is twice what a listing can have.
	maxListed = 200_000
	// maxSteps is ten times what a timeline can have.
	maxSteps = 1000
	// maxWait is longer than any cluster has run.
	maxWait = 100 * 365 * 24 * time.Hour
)

// A listingPart is one line of a listing. Each part has some of the requests, and all of the other keys.
type listingPart struct {
	cycle.Listing
	// Part counts from 0, up to Parts.
	Part  int `json:"part"`
	Parts int `json:"parts"`
}

type listingLine struct {
	label
	*listingPart
}

// Listing writes as many pending lines as a listing needs.
func (w *Writer) Listing(l *cycle.Listing) error {
	part := listingPart{Listing: *l, Parts: max((len(l.Requests)+partRequests-1)/partRequests, 1)}
	for ; part.Part < part.Parts; part.Part++ {
		rest := l.Requests[part.Part*partRequests:]
		part.Requests = rest[:min(len(rest), partRequests)]
		if err := w.encoder.Encode(listingLine{label{"pending", w.target}, &part}); err != nil {
			return err
		}
	}
	return nil
}

// addPart puts a listing together, and passes it on with its last part.
func (a *attachment) addPart(p *listingPart) error {
	if a.listing == nil || !a.listing.Time.Equal(p.Time.Time) || p.Part == 0 {
		a.listing = new(p.Listing)
		a.parts = 0
		a.listing.Requests = nil
	}
	if len(a.listing.Requests) < maxListed {
		a.listing.Requests = append(a.listing.Requests, p.Requests...)
		a.parts++
	}
	if p.Part < p.Parts-1 {
		return nil
	}
	l := a.listing
	a.listing = nil
	l.Gaps |= cycle.NotReadable.If(a.parts < p.Parts)
	return a.Listing(l)
}

// checkWaits refuses waits that the outputs could not handle.
func checkWaits(waits ...*cycle.Wait) error {
	isLength := func(d time.Duration) bool { return d >= 0 && d <= maxWait }
	for _, w := range waits {
		if w == nil || !isLength(w.Waited) || len(w.Timeline) > maxSteps {
			return errors.New("a request is missing, or its wait is out of range")
		}
		for _, step := range w.Timeline {
			isMissing := step.Duration == nil && step.Stage == cycle.StageRetries
			isOutOfRange := step.Duration != nil && !isLength(*step.Duration)
			if isMissing || isOutOfRange {
				return errors.New("the length of a step is missing, or out of range")
			}
		}
	}
	return nil
}
