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

// addMetrics returns a new endpoint, and changes config so that the session feeds it.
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
	config.Output = cycle.Join(config.Output, e.stream)
	config.Observers = e.stream.Observers()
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

// sum adds up the series of one name that have all of the given labels.
func (all scrape) sum(name string, labels ...string) (sum float64) {
	for _, s := range all {
		isMissing := func(label string) bool { return !strings.Contains(s.labels, label) }
		if s.name == name && !slices.ContainsFunc(labels, isMissing) {
			sum += s.value
		}
	}
	return sum
}

func labelPair(key, value string) string { return fmt.Sprintf("%s=%q", key, value) }

// checkMetrics checks that a count is a total unless the metrics themselves show a gap.
func (ck *checker) checkMetrics() error {
	if !ck.scraped {
		return nil
	}
	m, err := parseMetrics(ck.metrics)
	if err != nil {
		return err
	}
	// Placing the probes takes less than this many seconds.
	const armingSeconds = 0.002
	unarmedSeconds := m.sum("attached_seconds_total") - m.sum("armed_seconds_total", labelPair("tier", "cycle"))
	paused := unarmedSeconds > armingSeconds
	cycles := m.sum("cycles_total")
	allCycles := !paused && m.sum("cycles_missed_total") == 0
	count(ck.score, "metrics", label{"cycles"}, int(cycles), allCycles, ck.all.total(rootKind, "").calls)
	equal(ck.score, "metrics", label{"kept"}, int(m.sum("cycles_kept_total")), len(ck.cycles))

	allDetail := allCycles && m.sum("cycles_traced_total", labelPair("tier", "node")) == cycles && ck.ideal
	if ck.ideal {
		equal(ck.score, "ideal run", label{"the metrics show no gap"}, allDetail, true)
	}
	for _, c := range cycle.CounterTable {
		name := strings.ReplaceAll(strings.TrimPrefix(c.Metric, "schedprobe."), ".", "_") + "_total"
		shown := m.sum(name, labelPair("estimated", "false"))
		count(ck.score, "metrics", label{name}, int(shown), allDetail, ck.all.counter(c.Name))
	}
	for _, k := range ck.header.Kinds {
		truth := ck.all.total(kind{k.Level, k.Phase}, "")
		labels := []string{labelPair("level", k.Level), labelPair("phase", k.Phase)}
		calls := m.sum("span_duration_seconds_count", labels...)
		failures := m.sum("span_duration_seconds_count", append(labels, labelPair("outcome", "failure"))...)
		count(ck.score, "metrics", label{k, "calls"}, int(calls), allDetail, truth.calls)
		count(ck.score, "metrics", label{k, "failures"}, int(failures), allDetail, truth.failed)
	}
	ck.checkPluginMetric(m, allDetail)
	return nil
}

// checkPluginMetric checks the filter that takes 60 ns, which is far less than its probes do.
func (ck *checker) checkPluginMetric(m scrape, allDetail bool) {
	about := label{"NodeName"}
	labels := []string{labelPair("plugin", "NodeName"), labelPair("phase", "filter")}
	truth := ck.all.total(fnFilterPlugin.kind, "NodeName")
	calls := m.sum("plugin_duration_seconds_count", labels...)
	count(ck.score, "metrics", about, int(calls), allDetail, truth.calls)
	if allDetail {
		nanoseconds := 1e9 * m.sum("plugin_duration_seconds_sum", labels...)
		// Each call's time is rounded to a nanosecond.
		count(ck.score, "metrics", about, int64(nanoseconds), true, truth.time.plus(truthRange{-calls, calls}))
	}
}
