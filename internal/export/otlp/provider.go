package otlp

import (
	"context"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
)

// sendMetricsEvery is shorter than the SDK's default of a minute, which a short trace would not reach.
const sendMetricsEvery = 10 * time.Second

// A meterProvider takes one attachment's metrics to the receiver and to the scraper.
type meterProvider struct {
	*sdkmetric.MeterProvider
	stopScraping func()
}

func (t *Telemetry) newMeterProvider(profile string, res *resource.Resource, e *exemplars) (*meterProvider, error) {
	p := &meterProvider{stopScraping: func() {}}
	options := append(e.options(), sdkmetric.WithResource(res))
	if t.config.To.Metrics.URL != nil {
		reader, err := t.newPeriodicReader()
		if err != nil {
			return nil, err
		}
		options = append(options, sdkmetric.WithReader(reader))
	}
	if t.config.Scraper != nil {
		reader, remove, err := t.config.Scraper.AddScheduler(profile)
		if err != nil {
			return nil, err
		}
		p.stopScraping = remove
		options = append(options, sdkmetric.WithReader(reader))
	}
	p.MeterProvider = sdkmetric.NewMeterProvider(options...)
	return p, nil
}

func (t *Telemetry) newPeriodicReader() (sdkmetric.Reader, error) {
	to := t.config.To.Metrics
	exporter, err := to.metricExporter(t.ctx)
	if err != nil {
		return nil, err
	}
	var options []sdkmetric.PeriodicReaderOption
	if getenv("OTEL_METRIC_EXPORT_INTERVAL") == "" {
		options = append(options, sdkmetric.WithInterval(sendMetricsEvery))
	}
	return sdkmetric.NewPeriodicReader(reportingExporter{exporter, to, t.health}, options...), nil
}

// close sends the metrics for the last time.
func (p *meterProvider) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, shutdownTimeout)
	defer cancel()
	p.stopScraping()
	_ = p.Shutdown(ctx) // the user has heard of any error that matters
}

// A reportingExporter gives its errors to the receiverHealth, and not to the SDK's global log.
type reportingExporter struct {
	sdkmetric.Exporter
	to     Endpoint
	health *receiverHealth
}

func (e reportingExporter) Export(ctx context.Context, m *metricdata.ResourceMetrics) error {
	partial, err := export(ctx, metrics, func(ctx context.Context) error { return e.Exporter.Export(ctx, m) })
	if partial != nil {
		e.health.reportRejection(e.to, partial.why)
	}
	e.health.report(metrics, e.to, err)
	return nil
}
