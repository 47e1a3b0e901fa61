package export

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// Prometheus holds the metrics of the attachments that are under way, and probe's own.
type Prometheus struct {
	own      *prometheus.Registry
	failures prometheus.Counter

	mu sync.Mutex
	// schedulers are by the value of their label.
	schedulers map[string]prometheus.Gatherer
}

// NewPrometheus returns one with no attachment.
func NewPrometheus() *Prometheus {
	p := &Prometheus{own: prometheus.NewRegistry(), schedulers: map[string]prometheus.Gatherer{}}
	p.failures = prometheus.NewCounter(prometheus.CounterOpts{Name: "schedprobe_attach_failures_total", Help: "Schedulers that were found, and could not be traced"})
	targets := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "schedprobe_targets", Help: "Schedulers that are being traced"}, func() float64 { return float64(len(p.gatherers()) - 1) })
	p.own.MustRegister(p.failures, targets, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return p
}

// CountFailure counts a scheduler that could not be traced.
func (p *Prometheus) CountFailure() { p.failures.Inc() }

func (p *Prometheus) watch(t *Telemetry) {
	counter := func(name, help string, of func(Delivery) uint64) prometheus.Collector {
		return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "schedprobe_export_" + name + "_total", Help: help}, func() float64 { return float64(of(t.Delivery())) })
	}
	p.own.MustRegister(
		counter("delivered_cycles", "Kept cycles that the OTLP receiver took", func(d Delivery) uint64 { return d.Delivered }),
		counter("dropped_cycles", "Kept cycles that found the queue full, or that the receiver refused", func(d Delivery) uint64 { return d.Dropped }),
		counter("dropped_parts", "Reports of stuck cycles, and async work of delivered ones, that were dropped", func(d Delivery) uint64 { return d.DroppedParts }),
		counter("rejected_spans", "Spans that the receiver rejected of requests that it took", func(d Delivery) uint64 { return d.RejectedSpans }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "schedprobe_export_queue_bytes", Help: "Size of the cycles that wait for the receiver"},
			func() float64 { return float64(t.Delivery().QueuedBytes) }),
	)
}

// list returns a reader whose metrics are served until unlist is called. Their label is the
// profile's name, numbered if that is taken, so that a restart makes no new series.
func (p *Prometheus) list(profile string) (_ sdkmetric.Reader, unlist func(), _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	name, registry := profile, prometheus.NewRegistry()
	for n := 2; p.schedulers[name] != nil; n++ {
		name = fmt.Sprint(profile, "-", n)
	}
	reader, err := otelprometheus.New(otelprometheus.WithoutScopeInfo(), otelprometheus.WithRegisterer(prometheus.WrapRegistererWith(prometheus.Labels{"scheduler": name}, registry)))
	if err != nil {
		return nil, nil, err
	}
	p.schedulers[name] = registry
	return reader, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.schedulers, name)
	}, nil
}

func (p *Prometheus) gatherers() prometheus.Gatherers {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.AppendSeq(prometheus.Gatherers{p.own}, maps.Values(p.schedulers))
}

// Handler serves the metrics. Exemplars need OpenMetrics, which Prometheus asks for.
func (p *Prometheus) Handler() http.Handler {
	all := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return p.gatherers().Gather() })
	return promhttp.HandlerFor(all, promhttp.HandlerOpts{EnableOpenMetrics: true, MaxRequestsInFlight: 4})
}
