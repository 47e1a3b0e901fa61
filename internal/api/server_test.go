package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/export/prometheus"
)

func newServer(t *testing.T, token string) *Server {
	telemetry, err := otlp.Start(otlp.Config{Notify: func(diag.Notice) {}})
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{
		Store: &Store{}, Telemetry: telemetry, Metrics: prometheus.NewRegistry().Handler(),
		Token: token, LastScan: func() *time.Time { return new(time.Now()) },
	}
	a, c := s.Store.Attachment(), cycletest.Example()
	h := &cycle.Header{Target: "42-0a", Profile: "toy", Levels: cycle.Levels{Request: "request", Node: "node"}}
	_, _, _ = a.Header(h), a.Cycle(c), a.Cycle(cycletest.Damaged())
	a.(cycle.Observer).ObserveCycle(&cycle.Stats{Number: 1805, Counters: c.Counters})
	a.(cycle.Observer).ObserveCycle(&cycle.Stats{Number: 1806})
	return s
}

func ask(h http.Handler, method, url, authorization string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, url, nil)
	r.Header.Set("Authorization", authorization)
	h.ServeHTTP(w, r)
	return w
}

func TestWhoMaySeeNames(t *testing.T) {
	for _, c := range []struct {
		loopback                   bool
		token, host, authorization string
		requireToken, public       int
	}{
		{true, "", "localhost:9464", "", 200, 200},
		{true, "", "[::1]:9464", "", 200, 200},
		{true, "", "localhost.example:9464", "", 403, 403},
		{true, "secret", "127.0.0.1", "", 401, 200},
		{false, "", "localhost", "", 403, 200},
		{false, "", "host.example", "Bearer ", 403, 200},
		{false, "secret", "host.example", "Bearer secre", 401, 200},
		{false, "secret", "host.example", "bearer secret", 200, 200},
		{false, "secret", "host.example", "Basic eDpzZWNyZXQ=", 200, 200},
	} {
		h := newServer(t, c.token).handler(c.loopback)
		expect := func(route string, code int, mayHaveNames bool) {
			w := ask(h, "GET", "http://"+c.host+route, c.authorization)
			if w.Code != code || !mayHaveNames && strings.Contains(w.Body.String(), "etl-7") {
				t.Errorf("%+v: %s gave %d", c, route, w.Code)
			}
		}
		expect("/", c.requireToken, c.requireToken == 200)
		for route := range strings.FieldsSeq("targets cycles activities counters findings") {
			expect("/api/v1/"+route, c.requireToken, c.requireToken == 200)
		}
		for route := range strings.FieldsSeq("/metrics /healthz /readyz") {
			expect(route, c.public, false)
		}
	}
}

func TestRoutes(t *testing.T) {
	h := newServer(t, "").handler(true)
	for call, want := range map[string]struct {
		code       int
		has, lacks string
	}{
		"GET /api/v1/cycles?match=name=etl-7":   {200, `"target":"42-0a","number":1803`, "1804"},
		"GET /api/v1/cycles?slow=1s&target=toy": {200, `{"cycles":[]}`, "1803"},
		"GET /api/v1/activities?target=42-0a":   {200, `"finalAllocationState":"ALLOCATED"`, "\x1b"},
		"GET /api/v1/counters":                  {200, `"iterationNumber":1805,"numWorkersToLaunch":6`, "1806"},
		"GET /api/v1/findings":                  {200, `{"findings":[{"kind":"consumer","subject":"etl-7",`, "\x1b"},
		"GET /api/v1/cycles?target=other":       {404, "no such target", "1803"},
		"GET /api/v1/cycles?limit=0":            {400, "from 1 to 1000", "1803"},
		"GET /api/v1/cycles?limt=1":             {400, "unknown parameter", "1803"},
		"POST /api/v1/cycles":                   {405, "", "1803"},
		"GET /debug/pprof/":                     {404, "", "heap"},
	} {
		method, route, _ := strings.Cut(call, " ")
		w := ask(h, method, "http://localhost"+route, "")
		body := w.Body.String()
		if w.Code != want.code || !strings.Contains(body, want.has) || strings.Contains(body, want.lacks) {
			t.Errorf("%s gave %d: %.200s", call, w.Code, w.Body)
		}
	}
}

func TestHealth(t *testing.T) {
	s := newServer(t, "")
	for scanned, want := range map[*time.Time][2]int{nil: {200, 503}, new(time.Now().Add(-time.Minute)): {503, 503}} {
		s.LastScan = func() *time.Time { return scanned }
		code := func(route string) int { return ask(s.handler(true), "GET", "http://localhost"+route, "").Code }
		if got := [2]int{code("/healthz"), code("/readyz")}; got != want {
			t.Errorf("with a scan at %v, it gave %v, want %v", scanned, got, want)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	m, large := &Store{}, cycletest.Random(1, cycle.MaxSpans)
	for n := range 100 {
		a := m.Attachment()
		_, _, _ = a.Header(&cycle.Header{}), a.Cycle(large), a.Summary(&cycle.Summary{Final: n > 0})
		for range n % 7 {
			_ = a.Cycle(large)
		}
		m.Failed(n+1, "", http.ErrAbortHandler)
	}
	if len(m.targets) != 1+maxEnded || m.targets[0].ended() || len(m.failures) != maxEnded {
		t.Errorf("it has %d targets and %d failures", len(m.targets), len(m.failures))
	}
	if m.weight > maxWeight || m.weight != len(m.cycles)*cycle.MaxSpans {
		t.Errorf("its %d cycles weigh %d", len(m.cycles), m.weight)
	}
}

func TestMemoryHoldsOneShortBreakdownOfAnAttachment(t *testing.T) {
	m := &Store{}
	a := m.Attachment()
	_ = a.Header(&cycle.Header{})
	rankings := []cycle.Ranking{{Consumers: make([]cycle.Consumer, 20_000)}}
	given := &cycle.Summary{Breakdown: &cycle.Breakdown{Rankings: rankings}}
	_, _ = a.Summary(given), a.Summary(given)
	held := m.targets[0].summaries
	if held[0].Breakdown != nil || len(held[1].Breakdown.Rankings[0].Consumers) != maxNames {
		t.Error("it holds more")
	}
	if len(given.Breakdown.Rankings[0].Consumers) != 20_000 {
		t.Error("it changed the summary that it was given")
	}
}
