package oracle

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/record"
	"github.com/schedprobe/schedprobe/internal/session"
)

// A run is a scenario that has been traced.
type run struct {
	*scenario
	truth *truth
	// recording is what the session wrote. results holds what was read back from it.
	recording bytes.Buffer
	results
	// metrics is what Prometheus would scrape at the end, if the scenario has metrics.
	metrics string
}

// results holds all that an output was given.
type results struct {
	cycle.Discard
	header    *cycle.Header
	cycles    []*cycle.Cycle
	async     []*cycle.Async
	summaries []*cycle.Summary
	// writes holds a function for each result, in the order of arrival, that gives it to another output.
	writes []func(cycle.Output) error
}

func (r *results) Header(h *cycle.Header) error {
	r.header = h
	r.writes = append(r.writes, func(o cycle.Output) error { return o.Header(h) })
	return nil
}

func (r *results) Cycle(c *cycle.Cycle) error {
	r.cycles = append(r.cycles, c)
	r.writes = append(r.writes, func(o cycle.Output) error { return o.Cycle(c) })
	return nil
}

func (r *results) Async(a *cycle.Async) error {
	r.async = append(r.async, a)
	r.writes = append(r.writes, func(o cycle.Output) error { return o.Async(a) })
	return nil
}

func (r *results) Summary(s *cycle.Summary) error {
	r.summaries = append(r.summaries, s)
	r.writes = append(r.writes, func(o cycle.Output) error { return o.Summary(s) })
	return nil
}

func (r *results) final() *cycle.Summary { return r.summaries[len(r.summaries)-1] }

// replay gives the results to another output.
func (r *results) replay(to cycle.Output) error {
	for _, write := range r.writes {
		if err := write(to); err != nil {
			return err
		}
	}
	return to.Flush()
}

// trace runs a real session on a scenario, and reads its recording back.
func trace(s *scenario, p *plan.Plan) (*run, error) {
	w := s.newWorld(p)
	defer w.finish()
	r := &run{scenario: s, truth: w.truth}
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	t := &tracer{world: w, afterRead: func() {
		if s.busyAtEnd && s.reachedWorkLimit(w) {
			interrupt()
		}
	}}
	config, err := s.config(p, t)
	if err != nil {
		return nil, err
	}
	writer := record.NewWriter(bufio.NewWriter(&r.recording))
	config.Output = writer
	if s.scraped {
		endpoint, err := addMetrics(&config)
		if err != nil {
			return nil, err
		}
		defer func() { r.metrics = endpoint.scrapeAndClose() }()
	}
	final, err := session.Run(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(config.Output.Summary(final), config.Output.Flush()); err != nil {
		return nil, err
	}
	return r, r.readBack()
}

func (s *scenario) config(p *plan.Plan, t *tracer) (session.Config, error) {
	var limit budget.Limit
	var err error
	if s.budget != "" {
		limit, err = budget.ParseLimit(s.budget)
	}
	return session.Config{
		Settings: session.Settings{
			Budget: limit, Keep: s.keep, Duration: s.duration, Extension: s.extension,
			MaxRate: s.maxRate, Recent: s.recent, SummaryEvery: 4 * time.Second,
		},
		Header: &cycle.Header{
			Schema: cycle.Schema, Target: fmt.Sprint("seed-", s.runSeed), Start: cycle.Time{Time: t.Wall(t.now)},
			Profile: p.Profile.Name, Detail: s.detail, Sites: "auto", Budget: limit.String(), Keep: s.keep,
			Kinds: p.Kinds, Levels: p.Levels(), Vocabulary: p.Profile.Vocabulary, Warnings: p.WarningTexts(),
		},
		Plan: p, HitCost: cycle.HitCost{Emulated: s.calibrated}, Seed: s.runSeed, Tracer: t, Clock: t,
	}, err
}

func (r *run) readBack() error {
	reader := record.Reader{Open: func(*cycle.Header) (cycle.Output, error) { return &r.results, nil }}
	return reader.Read(bytes.NewReader(r.recording.Bytes()))
}
