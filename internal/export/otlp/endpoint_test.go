package otlp

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestFindEndpoints(t *testing.T) {
	const prefix = "OTEL_EXPORTER_OTLP_"
	for _, c := range []struct{ flag, variables, want string }{
		{"", "", "<nil> <nil>"},
		{
			"http://localhost:1/base/", prefix + "ENDPOINT=http://localhost:2",
			"http://localhost:1/base/v1/traces http://localhost:1/base/v1/metrics",
		},
		{
			"", prefix + "ENDPOINT=http://localhost:2 " + prefix + "TRACES_ENDPOINT=http://localhost:3/x",
			"http://localhost:3/x http://localhost:2/v1/metrics",
		},
		{
			"", prefix + "ENDPOINT=http://localhost:2 " + prefix + "METRICS_PROTOCOL=GRPC",
			"http://localhost:2/v1/traces http://localhost:2",
		},
		{"http://localhost:1", "OTEL_METRICS_EXPORTER=none", "http://localhost:1/v1/traces <nil>"},
		{"", prefix + "ENDPOINT=http://localhost:2 OTEL_SDK_DISABLED=true", "<nil> <nil>"},
		{"", prefix + "ENDPOINT=localhost:2", "read " + prefix + "ENDPOINT"},
		{
			"", prefix + "ENDPOINT=localhost:2 " + prefix + "PROTOCOL=grpc " + prefix + "TRACES_INSECURE=true",
			"http://localhost:2 https://localhost:2",
		},
		{"http://localhost:1", prefix + "PROTOCOL=http/json", "read " + prefix + "PROTOCOL"},
	} {
		t.Run(c.flag+" "+c.variables, func(t *testing.T) {
			for _, v := range os.Environ() {
				if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "OTEL_") {
					t.Setenv(name, "")
				}
			}
			for v := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(v, "=")
				t.Setenv(name, value)
			}
			var flags Endpoint
			flags.URL, _ = ParseEndpoint(c.flag) // nil for no flag
			e, err := FindEndpoints(flags)
			got := fmt.Sprint(e.Traces.URL, " ", e.Metrics.URL)
			if err != nil {
				got, _, _ = strings.Cut(err.Error(), ":")
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
