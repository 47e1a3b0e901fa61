package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/view"
)

// A query chooses among what is remembered.
type query struct {
	target string
	keep   analyze.Rules
	limit  int
}

const defaultLimit = 20

func parseQuery(raw string) (q query, err error) {
	values, err := url.ParseQuery(raw)
	if q.limit = defaultLimit; err != nil {
		return q, err
	}
	for key, all := range values {
		switch text := all[0]; key {
		case "target":
			q.target = text
		case "limit":
			if q.limit, err = strconv.Atoi(text); err != nil || q.limit < 1 || q.limit > maxCycles {
				return q, fmt.Errorf("limit must be a whole number from 1 to %d", maxCycles)
			}
		case "slow":
			q.keep.Slow = new(time.Duration)
			if *q.keep.Slow, err = time.ParseDuration(text); err != nil {
				return q, errors.New("slow must be a length of time with its unit, such as 50ms")
			}
		case "match":
			for _, text := range all {
				m, err := cycle.ParseMatch(text)
				if q.keep.Matches = append(q.keep.Matches, m); err != nil {
					return q, fmt.Errorf("match: %w", err)
				}
			}
		default:
			return q, fmt.Errorf("%q is no parameter: choose target, limit, slow or match", key)
		}
	}
	return q, nil
}

// A recollection is what a query chose.
type recollection struct {
	query
	attachments []attachment
	failures    []failure
}

// answer returns a handler that takes its turn, so that no crowd of requests can take a core.
func (s *Server) answer(write func(http.ResponseWriter, *recollection) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q, err := parseQuery(r.URL.RawQuery)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		select {
		case s.turns <- struct{}{}:
			defer func() { <-s.turns }()
		case <-r.Context().Done():
			return
		}
		chosen := &recollection{query: q}
		chosen.attachments, chosen.failures = s.Memory.recall()
		chosen.attachments = slices.DeleteFunc(chosen.attachments, func(a attachment) bool {
			return !slices.Contains([]string{"", a.header.Target, a.header.Profile, strconv.Itoa(a.header.Process.PID)}, q.target)
		})
		if q.target != "" && len(chosen.attachments) == 0 {
			http.Error(w, "there is no such target: /api/v1/targets lists them", http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = write(w, chosen) // the client has gone
	}
}

func (s *Server) targets(w http.ResponseWriter, r *recollection) error {
	type state struct {
		Target string `json:"target"`
		State  string `json:"state"`
		*cycle.Header
		Summary *cycle.Summary `json:"summary"`
		Stuck   *cycle.Stuck   `json:"stuck"`
	}
	answer := struct {
		Targets  []state       `json:"targets"`
		Failures []failure     `json:"failures"`
		Export   otlp.Delivery `json:"export"`
	}{[]state{}, r.failures, s.Telemetry.Delivery()}
	for _, a := range r.attachments {
		answer.Targets = append(answer.Targets, state{a.header.Target, map[bool]string{false: "tracing", true: "ended"}[a.ended()], a.header, a.summary(), a.stuck})
	}
	return cycle.NewEncoder(w).Encode(answer)
}

type labelled struct {
	Target string `json:"target"`
	*cycle.Cycle
	header *cycle.Header
}

// A collector is an output that lists cycles.
type collector struct {
	cycle.Discard
	header *cycle.Header
	cycles *[]labelled
}

func (c collector) Cycle(kept *cycle.Cycle) error {
	*c.cycles = append(*c.cycles, labelled{c.header.Target, kept, c.header})
	return nil
}

// replay gives an output, which does not fail, the chosen part of an attachment.
func (r *recollection) replay(a *attachment, to cycle.Output) {
	to = analyze.NewFilter(r.keep, nil, to)
	_ = to.Header(a.header)
	for _, c := range a.cycles {
		_ = to.Cycle(c)
	}
	if a.stuck != nil {
		_ = to.Stuck(a.stuck)
	}
	for _, s := range a.summaries {
		if a.forgot { // the recent cycles must not stand for all since the attach
			s = new(*s)
			s.Lengths = nil
		}
		_ = to.Summary(s)
	}
}

// latest returns the chosen cycles, the latest first.
func (r *recollection) latest() []labelled {
	all := []labelled{}
	for _, a := range r.attachments {
		r.replay(&a, collector{header: a.header, cycles: &all})
	}
	slices.SortFunc(all, func(a, b labelled) int { return b.Start.Compare(a.Start.Time) })
	return all[:min(len(all), r.limit)]
}

func cycles(w http.ResponseWriter, r *recollection) error {
	return cycle.NewEncoder(w).Encode(map[string][]labelled{"cycles": r.latest()})
}

func activities(w http.ResponseWriter, r *recollection) error {
	all := []export.Activities{}
	for _, c := range r.latest() {
		all = append(all, export.ActivitiesOf(c.header, c.Cycle))
	}
	return cycle.NewEncoder(w).Encode(map[string][]export.Activities{"activities": all})
}

func counters(w http.ResponseWriter, r *recollection) error {
	type iteration struct {
		Target string `json:"target"`
		export.Iteration
		Estimated bool `json:"estimated"`
	}
	all := []iteration{}
	for _, a := range r.attachments {
		if f := a.latest; f != nil && (!a.ended() || r.target == a.header.Target) {
			all = append(all, iteration{a.header.Target, export.IterationOf(f.Number, f.Counters), f.Estimated})
		}
	}
	return cycle.NewEncoder(w).Encode(map[string][]iteration{"counters": all})
}

func page(w http.ResponseWriter, r *recollection) error {
	var p view.Page
	for _, a := range slices.Backward(r.attachments) {
		r.replay(&a, p.Attachment())
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	return p.Write(w)
}
