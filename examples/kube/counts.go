package main

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// counts are totals since the start, from the scheduler's own metrics. A batch scheduler has only its cycles.
type counts struct {
	PID        int     `json:"pid"`
	Kubeconfig string  `json:"kubeconfig"`
	Seconds    float64 `json:"seconds"`
	// Cycles is the sum of the next three.
	Cycles        uint64 `json:"cycles"`
	Allocations   uint64 `json:"allocations"`
	Unschedulable uint64 `json:"unschedulable"`
	Errors        uint64 `json:"errors"`
	Bindings      uint64 `json:"bindings"`
	// CycleSeconds is the time in the scheduling algorithm.
	CycleSeconds float64 `json:"cycleSeconds"`
	// Pending has the length of each queue. Waits and WaitSeconds are those of the pods that were bound.
	Pending     map[string]uint64 `json:"pending"`
	Waits       uint64            `json:"waits"`
	WaitSeconds float64           `json:"waitSeconds"`
	// LastPod is the namespace and name of the pod that was added last.
	LastPod string `json:"lastPod,omitempty"`
	// OtherPID is that of the scheduler which standby or orphan has started.
	OtherPID int `json:"otherPid,omitempty"`
	// Pods is given only in answer to list.
	Pods map[string]pod `json:"pods,omitempty"`
}

const bindingsSeries = `scheduler_framework_extension_point_duration_seconds_count` +
	`{extension_point="Bind",profile="default-scheduler",status="Success"}`

// metrics holds the value of each series.
type metrics map[string]float64

func (p *plane) scrape(ctx context.Context, scheme string) (metrics, error) {
	text, err := p.do(ctx, http.MethodGet, scheme+"://"+p.scheduler+"/metrics", "")
	values := metrics{}
	for line := range strings.Lines(string(text)) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			values[line[:space]], _ = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
		}
	}
	return values, err
}

// sum adds up the series of a metric.
func (m metrics) sum(metric string) (total float64) {
	for series, value := range m {
		if name, _, _ := strings.Cut(series, "{"); name == metric {
			total += value
		}
	}
	return total
}

func (p *plane) counts(ctx context.Context) (counts, error) {
	values, err := p.scrape(ctx, "https")
	attempts := func(result string) uint64 {
		return uint64(values[`scheduler_schedule_attempts_total{profile="default-scheduler",result="`+result+`"}`])
	}
	c := counts{
		PID:           p.schedulerProcess.Pid,
		Kubeconfig:    p.file("kubeconfig"),
		Seconds:       time.Since(p.started).Seconds(),
		Allocations:   attempts("scheduled"),
		Unschedulable: attempts("unschedulable"),
		Errors:        attempts("error"),
		Bindings:      uint64(values[bindingsSeries]),
		CycleSeconds:  values["scheduler_scheduling_algorithm_duration_seconds_sum"],
	}
	c.Pending = map[string]uint64{}
	for _, queue := range []string{"active", "backoff", "unschedulable", "gated"} {
		c.Pending[queue] = uint64(values[`scheduler_pending_pods{queue="`+queue+`"}`])
	}
	c.Waits = uint64(values.sum("scheduler_pod_scheduling_sli_duration_seconds_count"))
	c.WaitSeconds = values.sum("scheduler_pod_scheduling_sli_duration_seconds_sum")
	c.Cycles = c.Allocations + c.Unschedulable + c.Errors
	return c, err
}
