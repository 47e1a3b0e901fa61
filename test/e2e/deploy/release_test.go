package deploy

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// release runs a script of make dist or make image. It must make exactly one file in dir that has the given suffix,
// and release returns that file's path.
func release(t *testing.T, dir, script, suffix string, args ...string) string {
	t.Helper()
	cmd := exec.Command(rig.Source("scripts/"+script), append([]string{dir}, args...)...)
	cmd.Env = append(os.Environ(), "IMAGE=localhost/released")
	rig.Printed(t, cmd)
	made, err := filepath.Glob(dir + "/*" + suffix)
	if err != nil || len(made) != 1 {
		t.Fatalf("%s has made %q: %v", script, made, err)
	}
	return made[0]
}

func releasedImage(t *testing.T) string {
	version := strings.TrimSpace(rig.Printed(t, exec.Command(rig.Source("scripts/version"))))
	return "localhost/released:" + strings.ReplaceAll(version, "+", "-")
}

func TestImage(t *testing.T) {
	arches := []string{runtime.GOARCH}
	if rig.Effort(1, 2) == 2 {
		arches = []string{"amd64", "arm64"}
	}
	image := release(t, t.TempDir(), "dist-image", "_image.tar", arches...)
	if read(t, image) != read(t, release(t, t.TempDir(), "dist-image", "_image.tar", arches...)) {
		t.Error("two builds differ")
	}
	for _, arch := range arches {
		dir := t.TempDir()
		rig.Printed(t, exec.Command("skopeo", "--insecure-policy", "--override-arch", arch,
			"copy", "oci-archive:"+image, "dir:"+dir))
		const unpack = `cd "$0"; layer=$(ls -S | head -n 1); mkdir root; tar -C root -xf "$layer"
			grep -q 'BEGIN CERTIFICATE' root/etc/ssl/certs/ca-certificates.crt; go version -m root/usr/bin/probe`
		if built := rig.Printed(t, exec.Command("sh", "-ec", unpack, dir)); !strings.Contains(built, "GOARCH="+arch) {
			t.Errorf("for %s it has:\n%s", arch, built)
		}
	}
}

func TestKrewManifestLeadsToThePlugin(t *testing.T) {
	dir := t.TempDir()
	var manifest struct {
		Spec struct {
			Platforms []struct{ URI, SHA256, Bin string }
		}
	}
	text := read(t, release(t, dir, "dist-plugin", "probe.yaml", "linux/"+runtime.GOARCH))
	rig.Must(t, yaml.Unmarshal([]byte(text), &manifest))
	platform := manifest.Spec.Platforms[0]
	address, err := url.Parse(platform.URI)
	rig.Must(t, err)
	archive := filepath.Join(dir, path.Base(address.Path))
	if sum := fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, archive)))); sum != platform.SHA256 {
		t.Errorf("the archive's sum is %s:\n%s", sum, text)
	}
	rig.Printed(t, exec.Command("tar", "-C", dir, "-xf", archive))
	if !strings.Contains(read(t, dir+"/THIRD-PARTY-NOTICES"), "k8s.io/client-go") {
		t.Error("its notices lack client-go")
	}
	help := rig.Printed(t, exec.Command(filepath.Join(dir, platform.Bin), "why", "--help"))
	if !strings.Contains(help, releasedImage(t)) {
		t.Errorf("it does not know its image:\n%s", help)
	}
}

func TestReleaseWorkflow(t *testing.T) {
	rig.Printed(t, exec.Command("actionlint", rig.Source(".github/workflows/release.yaml")))
}

func TestChart(t *testing.T) {
	chart := release(t, t.TempDir(), "dist-chart", ".tgz")
	rig.Printed(t, exec.Command("helm", "lint", "--strict", chart))

	c := rig.StartControlPlane(t, *plane)
	values := filepath.Join(t.TempDir(), "values.yaml")
	const settings = "settings: {match: [level=app, name=$(NODE)], max-rate: 1000000, budget: off}\nsysAdmin: true\n"
	rig.Must(t, os.WriteFile(values, []byte(settings), 0o600))
	rig.Printed(t, c.Command(rig.Admin, "helm", "install", "agent", chart, "-n", "kube-system", "--values", values))
	got := c.Kubectl(t, "get", "daemonset", "agent", "-n", "kube-system",
		"-o", "jsonpath={.spec.template.spec} {..annotations.schedprobe/settings}")
	for _, want := range []string{
		releasedImage(t), `"SYS_ADMIN"`, `"priorityClassName":"agent"`,
		`{"budget":"off","log-format":"json","match":["level=app","name=$(NODE)"],"max-rate":1000000}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing from %s", want, got)
		}
	}
	dashboard := c.Kubectl(t, "get", "configmap", "-n", "kube-system", "-l", "grafana_dashboard",
		"-o", `jsonpath={..schedprobe\.json}`)
	if dashboard != read(t, rig.Source("deploy/monitoring/dashboard.json")) {
		t.Errorf("the dashboard is %s", dashboard)
	}

	var rule struct{ Spec yaml.Node }
	rendered := rig.Printed(t, exec.Command("helm", "template", chart, "--api-versions", "monitoring.coreos.com/v1",
		"--show-only", "templates/monitoring.yaml"))
	for document := range strings.SplitSeq(rendered, "\n---\n") {
		if strings.Contains(document, "kind: PrometheusRule") {
			rig.Must(t, yaml.Unmarshal([]byte(document), &rule))
		}
	}
	rules, err := yaml.Marshal(&rule.Spec)
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(values, rules, 0o600))
	alerts := strings.Count(read(t, rig.Source("deploy/monitoring/alerts.yaml")), "- alert:")
	said := rig.Printed(t, exec.Command("promtool", "check", "rules", values))
	if !strings.Contains(said, fmt.Sprint(alerts, " rules")) {
		t.Error(said)
	}
}
