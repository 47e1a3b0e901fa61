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
		Memory: &Memory{}, Telemetry: telemetry, Metrics: prometheus.NewRegistry().Handler(),
		Token: token, LastScan: func() *time.Time { return new(time.Now()) },
	}
	a, c := s.Memory.Attachment(), cycletest.Example()
	_, _, _ = a.Header(&cycle.Header{Target: "42-0a", Profile: "toy"}), a.Cycle(c), a.Cycle(cycletest.Damaged())
	a.(cycle.Observer).ObserveCycle(&cycle.Figures{Number: 1805, Counters: c.Counters})
	a.(cycle.Observer).ObserveCycle(&cycle.Figures{Number: 1806})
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
		private, public            int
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
		for want, routes := range map[*int]string{&c.private: "/ /api/v1/targets /api/v1/cycles /api/v1/activities /api/v1/counters", &c.public: "/metrics /healthz /readyz"} {
			for route := range strings.FieldsSeq(routes) {
				if w := ask(h, "GET", "http://"+c.host+route, c.authorization); w.Code != *want || (want == &c.public || *want != 200) && strings.Contains(w.Body.String(), "etl-7") {
					t.Errorf("%+v: %s gave %d", c, route, w.Code)
				}
			}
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
		"GET /api/v1/cycles?target=other":       {404, "no such target", "1803"},
		"GET /api/v1/cycles?limit=0":            {400, "from 1 to 1000", "1803"},
		"GET /api/v1/cycles?limt=1":             {400, "no parameter", "1803"},
		"POST /api/v1/cycles":                   {405, "", "1803"},
		"GET /debug/pprof/":                     {404, "", "heap"},
	} {
		method, route, _ := strings.Cut(call, " ")
		if w := ask(h, method, "http://localhost"+route, ""); w.Code != want.code || !strings.Contains(w.Body.String(), want.has) || strings.Contains(w.Body.String(), want.lacks) {
			t.Errorf("%s gave %d: %.200s", call, w.Code, w.Body)
		}
	}
}

func TestHealth(t *testing.T) {
	s := newServer(t, "")
	for surveyed, want := range map[*time.Time][2]int{nil: {200, 503}, new(time.Now().Add(-time.Minute)): {503, 503}} {
		s.LastScan = func() *time.Time { return surveyed }
		if h := s.handler(true); [2]int{ask(h, "GET", "http://localhost/healthz", "").Code, ask(h, "GET", "http://localhost/readyz", "").Code} != want {
			t.Errorf("surveyed at %v, it is not %v", surveyed, want)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	m, large := &Memory{}, cycletest.Random(1, cycle.MaxSpans)
	for n := range 100 {
		a := m.Attachment()
		_, _, _ = a.Header(&cycle.Header{}), a.Cycle(large), a.Summary(&cycle.Summary{Final: n > 0})
		for range n % 7 {
			_ = a.Cycle(large)
		}
		m.Failed(n+1, "", http.ErrAbortHandler)
	}
	if len(m.targets) != 1+maxEnded || m.targets[0].ended() || m.weight > maxWeight || m.weight != len(m.cycles)*cycle.MaxSpans || len(m.failures) != maxEnded {
		t.Errorf("%d targets, %d failures, and %d cycles that weigh %d", len(m.targets), len(m.failures), len(m.cycles), m.weight)
	}
}
