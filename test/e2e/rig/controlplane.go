package rig

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Users of a ControlPlane. The operator is in the group of deploy/kubernetes/plugin-rbac.yaml, and the visitor in none.
const (
	Admin    = "admin"
	Operator = "operator"
	Visitor  = "visitor"
)

// A ControlPlane is etcd and an API server with RBAC, on loopback. It has no node and no scheduler.
type ControlPlane struct {
	t                 T
	bin, dir, address string
	// secret is the random part of the tokens. A user's token is the user's name followed by secret.
	secret string
}

// StartControlPlane starts etcd and kube-apiserver from the directory plane/bin. kubectl must be on the PATH.
func StartControlPlane(t T, plane string) *ControlPlane {
	t.Helper()
	c := &ControlPlane{
		t: t, bin: filepath.Join(plane, "bin"), dir: TempDir(t), address: FreeAddress(t), secret: rand.Text(),
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	Must(t, err)
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	keyFile := c.write("key.pem", pem.EncodeToMemory(block))
	const users = "admin%[1]s,admin,1,system:masters\noperator%[1]s,operator,2,schedprobe-users\n" +
		"visitor%[1]s,visitor,3\n"
	tokens := c.write("tokens.csv", fmt.Appendf(nil, users, c.secret))
	for _, user := range []string{Admin, Operator, Visitor} {
		c.write(user, c.KubeconfigFor(user, "127.0.0.1"))
	}

	clients, peers := "http://"+FreeAddress(t), "http://"+FreeAddress(t)
	c.start("etcd", "--data-dir="+c.dir+"/etcd", "--unsafe-no-fsync", "--listen-client-urls="+clients,
		"--advertise-client-urls="+clients, "--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers,
		"--initial-cluster=default="+peers)
	api := c.start("kube-apiserver", "--bind-address=127.0.0.1", "--secure-port="+c.port(), "--cert-dir="+c.dir,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--etcd-servers="+clients,
		"--token-auth-file="+tokens, "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/24",
		"--service-account-issuer=test", "--service-account-key-file="+keyFile,
		"--service-account-signing-key-file="+keyFile, "--disable-admission-plugins=ServiceAccount",
		"--kubelet-preferred-address-types=InternalIP", "--allow-privileged")
	api.Until("the API server", func() bool {
		return c.Command(Admin, "kubectl", "get", "--raw=/readyz").Run() == nil &&
			c.Command(Admin, "kubectl", "get", "namespace", "default", "kube-system").Run() == nil
	})
	return c
}

func (c *ControlPlane) port() string { return c.address[strings.LastIndex(c.address, ":")+1:] }

func (c *ControlPlane) write(name string, content []byte) (path string) {
	path = filepath.Join(c.dir, name)
	Must(c.t, os.WriteFile(path, content, 0o600))
	return path
}

func (c *ControlPlane) start(program string, args ...string) *Process {
	return Start(c.t, exec.Command(filepath.Join(c.bin, program), args...))
}

// StartControllers adds the controllers that make a DaemonSet's and a Deployment's pods.
func (c *ControlPlane) StartControllers() {
	c.start("kube-controller-manager", "--kubeconfig="+filepath.Join(c.dir, Admin), "--secure-port=0",
		"--leader-elect=false", "--node-monitor-grace-period=10m",
		"--controllers=daemonset,deployment,replicaset,garbagecollector,nodelifecycle")
}

// KubeconfigFor returns a user's kubeconfig. host is the address at which that user reaches this machine's loopback.
func (c *ControlPlane) KubeconfigFor(user, host string) []byte {
	const format = `{"apiVersion": "v1", "kind": "Config", "current-context": "test",
"clusters": [{"name": "test", "cluster": {"server": "https://%s:%s", "insecure-skip-tls-verify": true}}],
"users": [{"name": "test", "user": {"token": %q}}],
"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`
	return fmt.Appendf(nil, format, host, c.port(), user+c.secret)
}

// Command returns a command that reaches the API server as the given user. Its PATH has the programs that Main built.
func (c *ControlPlane) Command(user, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{
		"KUBECONFIG=" + filepath.Join(c.dir, user), "HOME=" + c.dir, "PATH=" + Bin("") + ":" + os.Getenv("PATH"),
	}
	return cmd
}

// Kubectl runs kubectl as the admin, and returns what it printed.
func (c *ControlPlane) Kubectl(t T, args ...string) string {
	t.Helper()
	return Printed(t, c.Command(Admin, "kubectl", args...))
}

// Apply creates or changes the objects of some YAML.
func (c *ControlPlane) Apply(t T, objects string, flags ...string) {
	t.Helper()
	cmd := c.Command(Admin, "kubectl", append([]string{"apply", "-f", "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(objects)
	Printed(t, cmd)
}

// Printed runs a command, and returns its stdout and stderr together. It fails unless the command succeeds.
func Printed(t T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatal(fmt.Sprintf("%s: %v\n%s", cmd, err, out))
	}
	return string(out)
}
