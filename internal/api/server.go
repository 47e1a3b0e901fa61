package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
)

// A Server serves the agent's routes, all of which only read.
type Server struct {
	Store     *Store
	Telemetry *otlp.Telemetry
	// Metrics serves /metrics.
	Metrics http.Handler
	// LastScan returns when the agent last looked for schedulers; nil before the first time.
	LastScan func() *time.Time
	// Token, if set, is asked of whoever wants names of workloads.
	Token string
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	Log *slog.Logger

	loopback bool
	// answerSlots bounds the answers that are made at once.
	answerSlots chan struct{}
}

const (
	maxConnections = 64
	maxAnswers     = 2
	maxHeader      = 16 << 10
	// An agent that has not looked for schedulers for this long is not healthy.
	maxScanAge = 30 * time.Second
)

// Start serves in the background, and returns the address that it got.
func (s *Server) Start(address string) (net.Addr, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		const fix = "set --listen to a free address of this host, such as localhost:9465, or to off"
		return nil, &diag.Error{Step: "listen", Cause: err, Fix: fix}
	}
	got := listener.Addr().(*net.TCPAddr)
	listener = netutil.LimitListener(listener, maxConnections)
	if s.TLS != nil {
		listener = tls.NewListener(listener, s.TLS)
	}
	server := &http.Server{
		Handler:        s.handler(got.IP.IsLoopback()),
		MaxHeaderBytes: maxHeader,
		ErrorLog:       slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
		ReadTimeout:    5 * time.Second,
		WriteTimeout:   30 * time.Second,
		IdleTimeout:    90 * time.Second,
	}
	go func() { _ = server.Serve(listener) }() // Serve retries temporary errors itself.
	return got, nil
}

func (s *Server) handler(loopback bool) http.Handler {
	s.loopback = loopback
	s.answerSlots = make(chan struct{}, maxAnswers)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.Metrics)
	mux.Handle("GET /healthz", s.health(true))
	mux.Handle("GET /readyz", s.health(false))
	mux.Handle("GET /api/v1/targets", s.requireToken(s.answer(s.targets)))
	mux.Handle("GET /api/v1/cycles", s.requireToken(s.answer(cycles)))
	mux.Handle("GET /api/v1/activities", s.requireToken(s.answer(activities)))
	mux.Handle("GET /api/v1/counters", s.requireToken(s.answer(counters)))
	mux.Handle("GET /api/v1/findings", s.requireToken(s.answer(findings)))
	mux.Handle("GET /{$}", s.requireToken(s.answer(page)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case loopback && !isLocal(r.Host):
			// Otherwise any web page could reach it, under a name that the page points here.
			const text = "the agent listens on loopback, so the Host header must be localhost or a loopback address"
			http.Error(w, text, http.StatusForbidden)
		case r.ContentLength != 0 && r.Method == http.MethodGet:
			http.Error(w, "send the request without a body", http.StatusRequestEntityTooLarge)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func isLocal(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// health answers whether the agent still scans for schedulers.
func (s *Server) health(okWhileStarting bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		at := s.LastScan()
		switch {
		case at == nil && !okWhileStarting:
			http.Error(w, "starting", http.StatusServiceUnavailable)
		case at != nil && time.Since(*at) > maxScanAge:
			http.Error(w, "the agent has stopped scanning for schedulers", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	}
}

// requireToken guards a route that has names of workloads. A browser gives the token as a password.
func (s *Server) requireToken(next http.Handler) http.HandlerFunc {
	want := sha256.Sum256([]byte(s.Token))
	return func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			_, token, _ = r.BasicAuth()
		}
		got := sha256.Sum256([]byte(token))
		switch {
		case s.Token == "" && !s.loopback:
			const text = "this route needs a token because the agent listens on more than loopback, " +
				"but no token is set: start the agent with --token-file"
			http.Error(w, text, http.StatusForbidden)
		case s.Token != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			w.Header()["Www-Authenticate"] = []string{`Basic realm="schedprobe"`, `Bearer realm="schedprobe"`}
			const text = "the token is missing or wrong: send it as a bearer token, or as the basic auth password"
			http.Error(w, text, http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	}
}
