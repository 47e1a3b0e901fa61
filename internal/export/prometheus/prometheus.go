// Package prometheus serves the agent's metrics for scraping.
package prometheus

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	client "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	bridge "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/schedprobe/schedprobe/internal/export/otlp"
)

// A Registry holds the metrics of the schedulers that are being traced, and probe's own.
// It implements otlp.Scraper.
type Registry struct {
	own      *client.Registry
	failures client.Counter

	mu sync.Mutex
	// schedulers are keyed by the value of their label.
	schedulers map[string]client.Gatherer
}

// NewRegistry returns a registry with no scheduler.
func NewRegistry() *Registry {
	r := &Registry{own: client.NewRegistry(), schedulers: map[string]client.Gatherer{}}
	r.failures = client.NewCounter(client.CounterOpts{
		Name: "schedprobe_attach_failures_total", Help: "Schedulers that were found but could not be traced",
	})
	targets := client.NewGaugeFunc(
		client.GaugeOpts{Name: "schedprobe_targets", Help: "Schedulers that are being traced"},
		func() float64 { return float64(len(r.schedulerGatherers())) },
	)
	process := collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})
	r.own.MustRegister(r.failures, targets, collectors.NewGoCollector(), process)
	return r
}

// CountFailure counts a scheduler that could not be traced.
func (r *Registry) CountFailure() { r.failures.Inc() }

// AddDelivery adds the metrics that say what became of the cycles for the OTLP receiver.
func (r *Registry) AddDelivery(delivery func() otlp.Delivery) {
	counter := func(name, help string, value func() uint64) {
		options := client.CounterOpts{Name: "schedprobe_export_" + name + "_total", Help: help}
		r.own.MustRegister(client.NewCounterFunc(options, func() float64 { return float64(value()) }))
	}
	counter("delivered_cycles", "Kept cycles that the OTLP receiver accepted",
		func() uint64 { return delivery().Delivered })
	counter("dropped_cycles", "Kept cycles dropped because the queue was full or the OTLP receiver refused them",
		func() uint64 { return delivery().Dropped })
	counter("dropped_parts", "Dropped reports of stuck cycles, and dropped async work of delivered cycles",
		func() uint64 { return delivery().DroppedParts })
	counter("dropped_waits", "Kept waits dropped because the queue was full or the OTLP receiver refused them",
		func() uint64 { return delivery().DroppedWaits })
	counter("rejected_spans", "Spans that the OTLP receiver rejected from exports that it otherwise accepted",
		func() uint64 { return delivery().RejectedSpans })
	r.own.MustRegister(client.NewGaugeFunc(
		client.GaugeOpts{Name: "schedprobe_export_queue_bytes", Help: "Size of the cycles that wait for the receiver"},
		func() float64 { return float64(delivery().QueuedBytes) },
	))
}

// AddScheduler implements otlp.Scraper. The metrics' label is the profile's name, numbered
// if that is taken, so that a restart makes no new series.
func (r *Registry) AddScheduler(profile string) (_ sdkmetric.Reader, remove func(), _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := profile
	for n := 2; r.schedulers[name] != nil; n++ {
		name = fmt.Sprint(profile, "-", n)
	}
	registry := client.NewRegistry()
	labelled := client.WrapRegistererWith(client.Labels{"scheduler": name}, registry)
	reader, err := bridge.New(bridge.WithoutScopeInfo(), bridge.WithRegisterer(labelled))
	if err != nil {
		return nil, nil, err
	}
	r.schedulers[name] = registry
	return reader, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.schedulers, name)
	}, nil
}

func (r *Registry) schedulerGatherers() client.Gatherers {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.schedulers))
}

// Handler serves the metrics. Exemplars need OpenMetrics, which Prometheus asks for.
func (r *Registry) Handler() http.Handler {
	all := client.GathererFunc(func() ([]*dto.MetricFamily, error) {
		return append(r.schedulerGatherers(), r.own).Gather()
	})
	return promhttp.HandlerFor(all, promhttp.HandlerOpts{EnableOpenMetrics: true, MaxRequestsInFlight: 4})
}
