package api

import (
	"net/http"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/keep"
	"github.com/schedprobe/schedprobe/internal/view"
)

// A selection is a query with the attachments that it chose.
type selection struct {
	query
	attachments []attachment
	failures    []failure
}

// answer returns a handler that waits for its turn, so that many requests cannot take a whole core.
func (s *Server) answer(write func(http.ResponseWriter, *selection) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q, err := parseQuery(r.URL.RawQuery)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		select {
		case s.answerSlots <- struct{}{}:
			defer func() { <-s.answerSlots }()
		case <-r.Context().Done():
			return
		}
		all, failures := s.Store.snapshot()
		chosen := slices.DeleteFunc(all, func(a attachment) bool { return !q.chooses(a.header) })
		if q.target != "" && len(chosen) == 0 {
			http.Error(w, "there is no such target: /api/v1/targets lists the targets", http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = write(w, &selection{q, chosen, failures}) // It fails only if the client has gone.
	}
}

// replay gives the chosen part of an attachment to an output that does not fail.
func (s *selection) replay(a *attachment, to cycle.Output) {
	to = keep.NewFilter(s.keep, nil, to)
	_ = to.Header(a.header)
	for _, c := range a.cycles {
		_ = to.Cycle(c)
	}
	if a.stuck != nil {
		_ = to.Stuck(a.stuck)
	}
	for _, w := range a.waits {
		_ = to.Wait(w)
	}
	if a.listing != nil {
		_ = to.Listing(a.listing)
	}
	for _, summary := range a.summaries {
		_ = to.Summary(summary)
	}
}

func (s *Server) targets(w http.ResponseWriter, chosen *selection) error {
	type targetJSON struct {
		Target string `json:"target"`
		State  string `json:"state"`
		*cycle.Header
		Summary *cycle.Summary `json:"summary"`
		Stuck   *cycle.Stuck   `json:"stuck"`
	}
	answer := struct {
		Targets  []targetJSON  `json:"targets"`
		Failures []failure     `json:"failures"`
		Export   otlp.Delivery `json:"export"`
	}{[]targetJSON{}, chosen.failures, s.Telemetry.Delivery()}
	for _, a := range chosen.attachments {
		t := targetJSON{a.header.Target, "tracing", a.header, a.summary(), a.stuck}
		if a.ended() {
			t.State = "ended"
		}
		answer.Targets = append(answer.Targets, t)
	}
	return cycle.NewEncoder(w).Encode(answer)
}

// A targetCycle is a cycle with its attachment.
type targetCycle struct {
	Target string `json:"target"`
	*cycle.Cycle
	header *cycle.Header
}

// A collector is an output that lists cycles.
type collector struct {
	cycle.Discard
	header *cycle.Header
	cycles []targetCycle
}

func (c *collector) Header(h *cycle.Header) error {
	c.header = h
	return nil
}

func (c *collector) Cycle(kept *cycle.Cycle) error {
	c.cycles = append(c.cycles, targetCycle{c.header.Target, kept, c.header})
	return nil
}

// latest returns the chosen cycles, the latest first.
func (s *selection) latest() []targetCycle {
	all := &collector{cycles: []targetCycle{}}
	for _, a := range s.attachments {
		s.replay(&a, all)
	}
	slices.SortFunc(all.cycles, func(a, b targetCycle) int { return b.Start.Compare(a.Start.Time) })
	return all.cycles[:min(len(all.cycles), s.limit)]
}

func cycles(w http.ResponseWriter, chosen *selection) error {
	return cycle.NewEncoder(w).Encode(map[string][]targetCycle{"cycles": chosen.latest()})
}

func activities(w http.ResponseWriter, chosen *selection) error {
	all := []export.Activities{}
	for _, c := range chosen.latest() {
		all = append(all, export.ActivitiesOf(c.header, c.Cycle))
	}
	return cycle.NewEncoder(w).Encode(map[string][]export.Activities{"activities": all})
}

// current returns the attachments that speak for the present: those that go on, and one that was asked for by its id.
func (s *selection) current() []attachment {
	isPast := func(a attachment) bool { return a.ended() && s.target != a.header.Target }
	return slices.DeleteFunc(slices.Clone(s.attachments), isPast)
}

func counters(w http.ResponseWriter, chosen *selection) error {
	type iteration struct {
		Target string `json:"target"`
		export.Iteration
		Estimated bool `json:"estimated"`
	}
	all := []iteration{}
	for _, a := range chosen.current() {
		if c := a.latest; c != nil {
			estimated := len(c.Estimated) > 0
			all = append(all, iteration{a.header.Target, export.IterationOf(c.Number, c.Counters), estimated})
		}
	}
	return cycle.NewEncoder(w).Encode(map[string][]iteration{"counters": all})
}

func findings(w http.ResponseWriter, chosen *selection) error {
	reports := view.Reports{Live: true}
	for _, a := range slices.Backward(chosen.current()) {
		chosen.replay(&a, reports.Attachment())
	}
	return reports.WriteJSON(w)
}

func page(w http.ResponseWriter, chosen *selection) error {
	p := view.Page{Live: true}
	for _, a := range slices.Backward(chosen.attachments) {
		chosen.replay(&a, p.Attachment())
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	return p.Write(w)
}
