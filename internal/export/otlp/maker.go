package otlp

import (
	"errors"

	"go.opentelemetry.io/otel/metric"
)

// An instrumentMaker gathers the errors of making instruments.
type instrumentMaker struct {
	meter metric.Meter
	err   error
}

func (m *instrumentMaker) check(err error) { m.err = errors.Join(m.err, err) }

func (m *instrumentMaker) counter(name, unit, about string) metric.Int64Counter {
	c, err := m.meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(about))
	m.check(err)
	return c
}

func (m *instrumentMaker) histogram(name, about string, buckets []float64) metric.Float64Histogram {
	h, err := m.meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(about),
		metric.WithExplicitBucketBoundaries(buckets...))
	m.check(err)
	return h
}

func (m *instrumentMaker) seconds(name, about string) metric.Float64ObservableCounter {
	c, err := m.meter.Float64ObservableCounter(name, metric.WithUnit("s"), metric.WithDescription(about))
	m.check(err)
	return c
}

func (m *instrumentMaker) gauge(name, unit, about string) metric.Int64ObservableGauge {
	g, err := m.meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(about))
	m.check(err)
	return g
}

func (m *instrumentMaker) ageGauge(name, about string) metric.Float64ObservableGauge {
	g, err := m.meter.Float64ObservableGauge(name, metric.WithUnit("s"), metric.WithDescription(about))
	m.check(err)
	return g
}
