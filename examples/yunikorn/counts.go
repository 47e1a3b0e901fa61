package main

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// counts are totals since the start. Cycles, their time and allocations come
// from the scheduler's own metrics; predicate calls are counted as it makes them.
type counts struct {
	Event          string  `json:"event"`
	PID            int     `json:"pid"`
	Seconds        float64 `json:"seconds"`
	Cycles         uint64  `json:"cycles"`
	CycleSeconds   float64 `json:"cycleSeconds"`
	Allocations    uint64  `json:"allocations"`
	PredicateCalls uint64  `json:"predicateCalls"`
}

var started = time.Now()

func (s *shim) counts(event string) (counts, error) {
	families, err := prometheus.DefaultGatherer.Gather()
	if err != nil {
		return counts{}, fmt.Errorf("read the scheduler's metrics: %w", err)
	}
	c := counts{
		Event: event, PID: os.Getpid(), Seconds: time.Since(started).Seconds(),
		PredicateCalls: s.predicateCalls.Load(),
	}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			switch family.GetName() {
			case "yunikorn_scheduler_scheduling_cycle_milliseconds": // in seconds, despite its name
				c.Cycles, c.CycleSeconds = m.GetHistogram().GetSampleCount(), m.GetHistogram().GetSampleSum()
			case "yunikorn_scheduler_container_allocation_attempt_total":
				if m.GetLabel()[0].GetValue() == "allocated" {
					c.Allocations = uint64(m.GetCounter().GetValue())
				}
			}
		}
	}
	return c, nil
}
