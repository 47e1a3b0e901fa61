package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var protocols = []string{"http/protobuf", "grpc"}

// startWithoutReceiver starts an agent, and a scheduler that it traces, with no receiver yet.
func startWithoutReceiver(t *testing.T, protocol, flags string) (_ rig.Agent, _ *rig.Scheduler, address string) {
	address = rig.FreeAddress(t)
	cmd := rig.AgentCommand(append(strings.Fields(flags), "--all", "--budget", "off", "--format", "json",
		"--otlp-endpoint", "http://"+address, "--otlp-protocol", protocol)...)
	timeout := rig.Paced(time.Duration(rig.Effort(2, 40)) * 250 * time.Millisecond)
	cmd.Env = []string{fmt.Sprint("OTEL_EXPORTER_OTLP_TIMEOUT=", timeout.Milliseconds())}
	a := rig.StartAgent(t, cmd)
	s := rig.YuniKorn(t, "--load", "mixed", "--apps", "2")
	a.AwaitTarget(s.PID(), "tracing")
	return a, s, address
}

func TestOutageLosesNoCycle(t *testing.T) {
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			a, s, address := startWithoutReceiver(t, protocol, "--max-rate 100")
			s.Run(20, time.Duration(rig.Effort(3, 60))*time.Second)
			s.Kill() // Its cycles must be delivered even after it has ended.
			a.AwaitTarget(s.PID(), "ended")
			c := startCollector(t, protocol, address)
			a.Await(&a.Stderr, "takes data again")
			r := a.Stop()
			c.checkTraces(t, &r)
			t.Logf("%d cycles were kept, and all arrived", len(r.Cycles))
		})
	}
}

func TestFullQueueDropsWholeCyclesAndTheQuickestFirst(t *testing.T) {
	a, s, address := startWithoutReceiver(t, "grpc", "--max-rate 1000 --otlp-queue 1")
	slow := rig.Paced(200 * time.Millisecond)
	s.Ask(fmt.Sprint("slow-manager ", slow))
	s.Do("resume")
	rig.Until(t, "drops", func() bool { return a.Metric("schedprobe_export_dropped_cycles_total") > 10 })
	s.Do("pause")
	c := startCollector(t, "grpc", address)
	rig.Until(t, "an exemplar", func() bool { return a.Metric("schedprobe_export_delivered_cycles_total") > 0 })
	r := a.Stop()

	arrived := map[pcommon.TraceID]bool{}
	for _, span := range c.spans() {
		arrived[span.TraceID()] = true
	}
	var delivered []*cycle.Cycle
	for _, kept := range r.Cycles {
		if arrived[pcommon.TraceID(kept.TraceID)] {
			delivered = append(delivered, kept)
		} else if kept.Duration > slow {
			t.Errorf("cycle %d of %v was dropped", kept.Number, kept.Duration)
		}
	}
	c.checkTraces(t, &rig.Recording{Cycles: delivered})
	logged := fmt.Sprintf("delivered=%d dropped=%d ", len(delivered), r.Summary.Dropped)
	addsUp := uint64(len(delivered))+r.Summary.Dropped == r.Summary.Kept
	if !addsUp || !strings.Contains(a.Stderr.String(), logged) {
		t.Errorf("%d arrived and %d were dropped, of %d:\n%s",
			len(delivered), r.Summary.Dropped, r.Summary.Kept, &a.Stderr)
	}
	exemplars := c.exemplars()
	for _, id := range exemplars {
		if !arrived[id] {
			t.Errorf("the exemplar %s leads nowhere", id)
		}
	}
	if len(exemplars) == 0 {
		t.Error("there is no exemplar")
	}
}

func TestReceiverThatHangsCannotHoldUpTheExit(t *testing.T) {
	for _, protocol := range protocols {
		silent, err := net.Listen("tcp", "127.0.0.1:0") // The kernel accepts connections, but nobody answers them.
		rig.Must(t, err)
		defer silent.Close()
		a := rig.StartAgent(t, rig.AgentCommand("--all", "--format", "json",
			"--otlp-endpoint", "http://"+silent.Addr().String(), "--otlp-protocol", protocol))
		s := rig.YuniKorn(t, "--load", "idle")
		a.AwaitTarget(s.PID(), "tracing")
		s.Run(3, 0)
		start := time.Now()
		a.Signal(syscall.SIGTERM)
		a.Succeed()
		t.Logf("%s: it exited in %v", protocol, time.Since(start))
		r, said := rig.Parse(t, a.Stdout.String()), a.Stderr.String()
		droppedAll := fmt.Sprintf("stopped delivered=0 dropped=%d ", len(r.Cycles))
		if !strings.Contains(said, droppedAll) || strings.Contains(said, "exiting before") {
			t.Errorf("of %d cycles:\n%s", len(r.Cycles), said)
		}
		s.Kill()
	}
}

// writeCertificate writes a self-signed certificate for 127.0.0.1 and its key, and returns their paths.
// Both the client and the server can use it.
func writeCertificate(t *testing.T) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	rig.Must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	rig.Must(t, err)
	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "pem")
		rig.Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	return write("CERTIFICATE", signed), write("PRIVATE KEY", secret)
}

func TestMutualTLSAndCompression(t *testing.T) {
	certificate, key := writeCertificate(t)
	s := rig.YuniKorn(t, "--load", "mixed")
	s.Do("resume")
	for _, protocol := range protocols {
		c := startCollector(t, protocol, "",
			"tls::cert_file", certificate, "tls::key_file", key, "tls::client_ca_file", certificate)
		trace := func(variables ...string) rig.Probe {
			cmd := rig.TraceCommand(s.PID(), "--all", "--count", "3", "--budget", "off", "--format", "json",
				"--otlp-protocol", protocol, "--otlp-endpoint", "https://"+c.address)
			cmd.Env = append(variables,
				"OTEL_EXPORTER_OTLP_CERTIFICATE="+certificate, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
			return rig.Attach(t, cmd)
		}
		anonymous := trace()
		code := anonymous.Wait()
		if code != 1 || c.traces.SpanCount() > 0 {
			t.Errorf("%s, without a certificate:\n%s", protocol, &anonymous.Stderr)
		}
		p := trace("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE="+certificate, "OTEL_EXPORTER_OTLP_CLIENT_KEY="+key)
		p.Succeed()
		c.checkTraces(t, new(rig.Parse(t, p.Stdout.String())))
	}
}

func TestAgentServesHTTPSWithAToken(t *testing.T) {
	certificate, key := writeCertificate(t)
	const token = "0123456789abcdef"
	file := filepath.Join(t.TempDir(), "token")
	rig.Must(t, os.WriteFile(file, []byte("\uFEFF"+token+"\r\n"), 0o600))
	a := rig.StartAgent(t, rig.AgentCommand("--tls-cert", certificate, "--tls-key", key, "--token-file", file))
	roots := x509.NewCertPool()
	text, err := os.ReadFile(certificate)
	rig.Must(t, err)
	roots.AppendCertsFromPEM(text)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for user, want := range map[string]int{"": http.StatusUnauthorized, "anyone:" + token + "@": http.StatusOK} {
		response, err := client.Get("https://" + user + a.Address + "/")
		rig.Must(t, err)
		_ = response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%q got %s", user, response.Status)
		}
	}
}
