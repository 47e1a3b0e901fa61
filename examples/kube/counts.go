package main

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// counts are totals since the start, from kube-scheduler's own metrics.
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

func (p *plane) counts(ctx context.Context) (counts, error) {
	text, err := p.do(ctx, http.MethodGet, "https://"+p.scheduler+"/metrics", "")
	values := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		series, value, ok := strings.Cut(strings.TrimSpace(line), " ")
		if ok && strings.HasPrefix(series, "scheduler_") {
			values[series], _ = strconv.ParseFloat(value, 64)
		}
	}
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
	for series, value := range values {
		switch name, _, _ := strings.Cut(series, "{"); name {
		case "scheduler_pod_scheduling_sli_duration_seconds_count":
			c.Waits += uint64(value)
		case "scheduler_pod_scheduling_sli_duration_seconds_sum":
			c.WaitSeconds += value
		}
	}
	c.Cycles = c.Allocations + c.Unschedulable + c.Errors
	return c, err
}
