package node

import (
	"compress/gzip"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // The Collector compresses what it sends.

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func (n *node) testChart(t *testing.T) {
	b := startBackEnds(t)
	config := rig.Source("deploy/monitoring/collector")
	cmd := n.Command(rig.Admin, rig.Bin("collector"), "--config", config+".yaml", "--config", config+"-kubernetes.yaml")
	cmd.Env = append(cmd.Env, "KUBERNETES_AUTH=kubeConfig", "LISTEN_HOST=127.0.0.1",
		"TRACES_BACKEND=http://"+b.traceAddress)
	collector := rig.Start(t, cmd)
	collector.Await(&collector.Stderr, "Everything is ready")

	helm := func(args ...string) {
		rig.Printed(t, n.Command(rig.Admin, "helm", append(args, "--namespace", "kube-system")...))
	}
	helm("install", "agent", rig.Source("deploy"), "--set", "image.repository="+imageName, "--set", "image.tag="+n.tag,
		"--set", "settings.otlp-endpoint=http://"+hostAddress+":4318")
	t.Cleanup(func() { helm("uninstall", "agent", "--wait", "--cascade", "foreground") })
	logs := []string{"logs", "-n", "kube-system", "-l", "app.kubernetes.io/instance=agent", "--tail=-1"}
	t.Log(n.await(t, "CAP_SYS_ADMIN", logs...))

	helm("upgrade", "agent", rig.Source("deploy"), "--reuse-values", "--set", "sysAdmin=true", "--wait")
	t.Log(n.await(t, "tracing pid", logs...))
	n.addPod(t, "seen-by-chart", "default-scheduler", tooMuchCPU)
	uid := n.Kubectl(t, "get", "pod", "-n", "kube-system", schedulerPod, "-o", "jsonpath={.metadata.uid}")
	for _, signal := range []*rig.Text{&b.traces, &b.metrics} {
		got := pollFor(t, "service.name=kube-scheduler", signal.String)
		wantAll(t, got, "k8s.pod.name="+schedulerPod+" ", "k8s.pod.uid="+uid, "k8s.node.name="+nodeName)
	}
	if said := collector.Stderr.String(); strings.Contains(said, "deprecated") {
		t.Error(said)
	}
}

// backEnds are fakes of a tracing back end and of Prometheus. Each writes a line for each resource that it gets.
type backEnds struct {
	ptraceotlp.UnimplementedGRPCServer
	traceAddress    string
	traces, metrics rig.Text
}

func startBackEnds(t *testing.T) *backEnds {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	b := &backEnds{traceAddress: listener.Addr().String()}
	traces := grpc.NewServer()
	ptraceotlp.RegisterGRPCServer(traces, b)
	go func() { _ = traces.Serve(listener) }()
	t.Cleanup(traces.Stop)
	serve(t, "127.0.0.1:9090", b.receiveMetrics)
	return b
}

func serve(t *testing.T, address string, handler http.HandlerFunc) {
	listener, err := net.Listen("tcp", address)
	rig.Must(t, err)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}

func (b *backEnds) Export(_ context.Context, r ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	for _, spans := range r.Traces().ResourceSpans().All() {
		describe(&b.traces, spans.Resource())
	}
	return ptraceotlp.NewExportResponse(), nil
}

func (b *backEnds) receiveMetrics(_ http.ResponseWriter, r *http.Request) {
	unpacked, err := gzip.NewReader(r.Body)
	if err != nil || r.URL.Path != "/api/v1/otlp/v1/metrics" {
		return
	}
	body, _ := io.ReadAll(unpacked)
	request := pmetricotlp.NewExportRequest()
	_ = request.UnmarshalProto(body) // If this fails, the test finds no resource, and fails too.
	for _, metrics := range request.Metrics().ResourceMetrics().All() {
		describe(&b.metrics, metrics.Resource())
	}
}

func describe(to io.Writer, resource pcommon.Resource) {
	var line strings.Builder
	for key, value := range resource.Attributes().All() {
		line.WriteString(key + "=" + value.AsString() + " ")
	}
	_, _ = io.WriteString(to, line.String()+"\n")
}
