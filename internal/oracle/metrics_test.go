package oracle

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/export/prometheus"
	"github.com/schedprobe/schedprobe/internal/session"
)

// A metricsEndpoint is the agent's /metrics, without a socket.
type metricsEndpoint struct {
	registry  *prometheus.Registry
	telemetry *otlp.Telemetry
	stream    *otlp.Stream
}

// addMetrics makes a session feed one.
func addMetrics(config *session.Config) (_ *metricsEndpoint, err error) {
	e := &metricsEndpoint{registry: prometheus.NewRegistry()}
	e.telemetry, err = otlp.Start(otlp.Config{Scraper: e.registry, Notify: func(diag.Notice) {}})
	if err != nil {
		return nil, err
	}
	e.stream, err = e.telemetry.Attach(config.Header)
	if err != nil {
		return nil, err
	}
	config.Output, config.Observers = cycle.Join(config.Output, e.stream), e.stream.Observers()
	return e, nil
}

func (e *metricsEndpoint) scrapeAndClose() string {
	response := httptest.NewRecorder()
	e.registry.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	e.stream.Close()
	_ = e.telemetry.Close() // It has no receiver that could fail.
	return response.Body.String()
}

// A series is one line of the metrics.
type series struct {
	name, labels string
	value        float64
}

type scrape []series

var seriesLine = regexp.MustCompile(`^schedprobe_(\w+)\{(.*)\} (\S+)`)

func parseMetrics(text string) (all scrape, err error) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, "_bucket{") {
			continue
		}
		if parts := seriesLine.FindStringSubmatch(line); parts != nil {
			value, err := strconv.ParseFloat(parts[3], 64)
			if err != nil {
				return nil, err
			}
			all = append(all, series{parts[1], parts[2], value})
		}
	}
	return all, nil
}

// sum adds up the series of one name that have all of some labels.
func (all scrape) sum(name string, labels ...string) (sum float64) {
	for _, s := range all {
		isMissing := func(label string) bool { return !strings.Contains(s.labels, label) }
		if s.name == name && !slices.ContainsFunc(labels, isMissing) {
			sum += s.value
		}
	}
	return sum
}

func is(key, value string) string { return fmt.Sprintf("%s=%q", key, value) }

// checkMetrics checks that a count is a total unless the metrics themselves show a gap.
func (j *judge) checkMetrics() error {
	if !j.scraped {
		return nil
	}
	m, err := parseMetrics(j.metrics)
	if err != nil {
		return err
	}
	// Placing the probes takes less than this many seconds.
	const arming = 0.002
	paused := m.sum("attached_seconds_total")-m.sum("armed_seconds_total", is("tier", "cycle")) > arming
	cycles := m.sum("cycles_total")
	allCycles := !paused && m.sum("cycles_missed_total") == 0
	count(j.score, "metrics", label{"cycles"}, int(cycles), allCycles, j.all.total(rootKind, "").calls)
	equal(j.score, "metrics", label{"kept"}, int(m.sum("cycles_kept_total")), len(j.cycles))

	allDetail := allCycles && m.sum("cycles_traced_total", is("tier", "node")) == cycles && j.ideal
	if j.ideal {
		equal(j.score, "ideal run", label{"the metrics show no gap"}, allDetail, true)
	}
	for _, c := range cycle.CounterTable {
		name := strings.ReplaceAll(strings.TrimPrefix(c.Metric, "schedprobe."), ".", "_") + "_total"
		shown := m.sum(name, is("estimated", "false"))
		count(j.score, "metrics", label{name}, int(shown), allDetail, j.all.counter(c.Name))
	}
	for _, k := range j.header.Kinds {
		truth := j.all.total(kind{k.Level, k.Phase}, "")
		labels := []string{is("level", k.Level), is("phase", k.Phase)}
		calls := m.sum("span_duration_seconds_count", labels...)
		failures := m.sum("span_duration_seconds_count", append(labels, is("outcome", "failure"))...)
		count(j.score, "metrics", label{k, "calls"}, int(calls), allDetail, truth.calls)
		count(j.score, "metrics", label{k, "failures"}, int(failures), allDetail, truth.failed)
	}
	j.checkPluginMetric(m, allDetail)
	return nil
}

// checkPluginMetric checks the filter that takes 60 ns, which is far less than its probes do.
func (j *judge) checkPluginMetric(m scrape, allDetail bool) {
	about, labels := label{"NodeName"}, []string{is("plugin", "NodeName"), is("phase", "filter")}
	truth := j.all.total(fnFilterPlugin.kind, "NodeName")
	calls := m.sum("plugin_duration_seconds_count", labels...)
	count(j.score, "metrics", about, int(calls), allDetail, truth.calls)
	if allDetail {
		nanoseconds := 1e9 * m.sum("plugin_duration_seconds_sum", labels...)
		// Each call's time is rounded to a nanosecond.
		count(j.score, "metrics", about, int64(nanoseconds), true, truth.time.plus(truthRange{-calls, calls}))
	}
}
