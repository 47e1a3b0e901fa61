package deploy

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// One agent, started first, follows a YuniKorn and a kube-scheduler, and Prometheus scrapes it.
func TestInACluster(t *testing.T) {
	a := rig.StartAgent(t, rig.AgentCommand("--stuck", "2s"))
	p := startPrometheus(t, a.Address)
	k := rig.Kube(t, *plane, *plane, 50)
	y := rig.YuniKorn(t, "--load", "mixed")
	a.AwaitTarget(k.Scheduler, "tracing")
	a.AwaitTarget(y.PID(), "tracing")
	y.Do("resume")
	k.Ask("pods 200")

	t.Run("manifests", func(t *testing.T) { checkManifests(t, k) })
	t.Run("both are counted", func(t *testing.T) {
		want := fmt.Sprintf(`sum(schedprobe_cycles_total{scheduler="kube-scheduler"}) == %d`, k.Do("counts").Cycles)
		p.await(t, want)
	})
	t.Run("metrics are clean, and have no names", func(t *testing.T) {
		text := a.Get("/metrics")
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = strings.NewReader(text)
		if said := rig.Printed(t, check); said != "" {
			t.Error(said)
		}
		for _, name := range []string{"etl-7", "app-1", "web-1", "node-1", "root.batch"} {
			if strings.Contains(text, name) {
				t.Errorf("%s is in a series", name)
			}
		}
	})
	t.Run("every panel has data", func(t *testing.T) {
		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		rig.Must(t, json.Unmarshal([]byte(read(t, rig.Source("deploy/monitoring/dashboard.json"))), &dashboard))
		if len(dashboard.Panels) == 0 {
			t.Fatal("there is no panel")
		}
		// Pods must keep arriving, since a quantile of no waits is NaN.
		k.Do("resume")
		defer k.Do("pause")
		variables := strings.NewReplacer("$scheduler", "yunikorn|kube-scheduler", "$__rate_interval", "1m")
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				p.await(t, variables.Replace(target.Expr))
			}
		}
	})
	t.Run("a hang fires the alert", func(t *testing.T) {
		const firing = `ALERTS{alertname="SchedulerCycleStuck", alertstate="firing", scheduler="yunikorn"}`
		// SchedulerMakesNoProgress may be pending, since the first two scrapes may have no placement between them.
		const early = `ALERTS unless ALERTS{alertname="SchedulerMakesNoProgress", alertstate="pending"}`
		if p.has(t, early) {
			t.Fatalf("an alert comes before the hang: %s", p.query(t, early))
		}
		y.Ask("slow-manager 1h")
		p.await(t, firing)
		stuck := a.AwaitTarget(y.PID(), "tracing").Stuck
		if stuck == nil || !strings.Contains(a.Stderr.String(), "notifyRMNewAllocation") {
			t.Errorf("the agent does not say where:\n%s", &a.Stderr)
		}
	})
}

func TestEachAlertFires(t *testing.T) {
	rig.Printed(t, exec.Command("promtool", "test", "rules", "testdata/alerts.yaml"))
}

const prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: a, static_configs: [{targets: [%q]}]}]
`

// A prometheus is the address of a running Prometheus server.
type prometheus string

func startPrometheus(t *testing.T, agent string) prometheus {
	dir, address := t.TempDir(), rig.FreeAddress(t)
	config := fmt.Sprintf(prometheusConfig, rig.Source("deploy/monitoring/alerts.yaml"), agent)
	rig.Must(t, os.WriteFile(dir+"/config.yaml", []byte(config), 0o600))
	p := rig.Start(t, exec.Command("prometheus",
		"--config.file", dir+"/config.yaml", "--storage.tsdb.path", dir, "--web.listen-address", address))
	p.Await(&p.Stderr, "Server is ready")
	return prometheus(address)
}

func (p prometheus) query(t *testing.T, query string) string {
	return rig.Get(t, "http://"+string(p)+"/api/v1/query?query="+url.QueryEscape(query))
}

// has reports whether a query gives a number.
func (p prometheus) has(t *testing.T, query string) bool {
	answer := p.query(t, query)
	return strings.Contains(answer, `"value":`) && !strings.Contains(answer, `"NaN"`)
}

func (p prometheus) await(t *testing.T, query string) {
	rig.Until(t, query, func() bool { return p.has(t, query) })
}

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: yunikorn-scheduler}
spec:
  selector: {matchLabels: {app: yunikorn}}
  template: {metadata: {labels: {app: yunikorn}}, spec: {containers: [{name: scheduler, image: scheduler}]}}
`

// checkManifests checks that the API server accepts the manifests. There is no kubelet, so no pod runs.
func checkManifests(t *testing.T, k *rig.Scheduler) {
	var own struct{ Kubeconfig string }
	rig.Must(t, json.Unmarshal(k.Ask("counts"), &own))
	dir := t.TempDir()
	kubectl := func(args ...string) string {
		t.Helper()
		common := []string{"--kubeconfig", own.Kubeconfig, "--cache-dir", dir + "/cache", "--warnings-as-errors"}
		return rig.Printed(t, exec.Command("kubectl", append(common, args...)...))
	}
	kubectl("apply", "--validate=strict", "-k", rig.Source("deploy/kubernetes/daemonset"))

	rig.Must(t, os.CopyFS(filepath.Join(dir, "sidecar"), os.DirFS(rig.Source("deploy/kubernetes/sidecar"))))
	rig.Must(t, os.WriteFile(dir+"/scheduler.yaml", []byte(deployment), 0o600))
	const kustomization = "resources: [scheduler.yaml]\ncomponents: [sidecar]\n"
	rig.Must(t, os.WriteFile(dir+"/kustomization.yaml", []byte(kustomization), 0o600))
	kubectl("apply", "--validate=strict", "-k", dir)
	const fields = "jsonpath={..shareProcessNamespace} {..containers[*].name}"
	if got := kubectl("get", "deployment", "yunikorn-scheduler", "-o", fields); got != "true scheduler schedprobe" {
		t.Errorf("the Deployment has %q", got)
	}

	container := kubectl("get", "pod", "web-1", "-o", "jsonpath={..containers[0].name}")
	kubectl("debug", "web-1", "--image=schedprobe", "--target="+container, "--profile=general",
		"--custom="+rig.Source("deploy/kubernetes/debug.json"), "--", "probe", "top")
	got := kubectl("get", "pod", "web-1", "-o", "jsonpath={..ephemeralContainers..add}")
	got += kubectl("get", "daemonset", "-n", "schedprobe", "-o", "jsonpath={..add}")
	for _, name := range []string{"BPF", "PERFMON", "SYS_PTRACE", "DAC_READ_SEARCH"} {
		if strings.Count(got, `"`+name+`"`) != 2 {
			t.Errorf("the capabilities are %s", got)
		}
	}
}
