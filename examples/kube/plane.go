package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A plane is a control plane: etcd, kube-apiserver and a scheduler. Each is told to
// listen on loopback, since by default it would listen on every interface.
type plane struct {
	client
	dir, schedulerPath           string
	children                     []*exec.Cmd
	api, scheduler               string // host and port
	started                      time.Time
	apiProcess, schedulerProcess *os.Process
}

// startPlane returns a plane with nodes and no scheduler yet. It must be stopped, even if there is an error.
func startPlane(ctx context.Context, o options) (*plane, error) {
	p := &plane{started: time.Now()}
	var err error
	p.dir, err = os.MkdirTemp(o.dir, "kube")
	if err != nil {
		return p, err
	}
	p.client, err = newClient(p.dir)
	if err != nil {
		return p, err
	}
	addresses, err := freeAddresses(4)
	if err != nil {
		return p, err
	}
	p.api, p.scheduler = addresses[0], addresses[1]
	if err := p.startEtcd(o.bin, "http://"+addresses[2], "http://"+addresses[3]); err != nil {
		return p, err
	}
	if err := p.startAPI(ctx, o, "http://"+addresses[2]); err != nil {
		return p, err
	}
	access := fmt.Appendf(nil, kubeconfig, p.api, p.file(certFile), p.token)
	if err := os.WriteFile(p.file("kubeconfig"), access, 0o600); err != nil {
		return p, err
	}
	return p, p.populate(ctx, o.nodes)
}

// freeAddresses returns n different loopback addresses on which nothing listens.
func freeAddresses(n int) (addresses []string, _ error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (p *plane) file(name string) string { return filepath.Join(p.dir, name) }

// servingFlags make a Kubernetes program serve TLS at a loopback address.
func (p *plane) servingFlags(address string) []string {
	_, port, _ := strings.Cut(address, ":")
	return []string{
		"--bind-address=127.0.0.1", "--secure-port=" + port,
		"--tls-cert-file=" + p.file(certFile), "--tls-private-key-file=" + p.file(keyFile),
	}
}

func (p *plane) startEtcd(bin, clients, peers string) error {
	return p.start(filepath.Join(bin, "etcd"), "--data-dir="+p.file("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
}

func (p *plane) startAPI(ctx context.Context, o options, etcd string) error {
	flags := append(p.servingFlags(p.api),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--etcd-servers="+etcd, "--cert-dir="+p.dir,
		"--token-auth-file="+p.file(tokenFile), "--anonymous-auth=false", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=example", "--service-account-key-file="+p.file(keyFile),
		"--service-account-signing-key-file="+p.file(keyFile),
		// No controller runs that would make service accounts, or find the nodes ready.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	if o.groups {
		flags = append(flags, groupsGate, "--runtime-config=scheduling.k8s.io/v1beta1=true")
	}
	if err := p.start(filepath.Join(o.bin, "kube-apiserver"), flags...); err != nil {
		return err
	}
	p.apiProcess = p.children[len(p.children)-1].Process
	return p.await(ctx, "kube-apiserver", "https://"+p.api+"/api/v1/namespaces/default")
}

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "example",
"clusters": [{"name": "example", "cluster": {"server": "https://%s", "certificate-authority": %q}}],
"users": [{"name": "example", "user": {"token": %q}}],
"contexts": [{"name": "example", "context": {"cluster": "example", "user": "example"}}]}`

const schedulerConfig = `{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
"clientConnection": {"kubeconfig": %q, "qps": %d, "burst": %d}, "leaderElection": {"leaderElect": false},
"profiles": [{"schedulerName": "default-scheduler"}, {"schedulerName": "packer",
  "pluginConfig": [{"name": "PodTopologySpread", "args": {"defaultingType": "List"}}]}],
"extenders": [%s]}`

const extenderConfig = `{"urlPrefix": "http://%s", "filterVerb": "filter", "nodeCacheCapable": true,
"httpTimeout": "1h", "managedResources": [{"name": %q, "ignoredByScheduler": true}]}`

func (p *plane) startScheduler(ctx context.Context, o options) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = http.Serve(listener, extender(o.extenderDelay)) }()
	var extenders string
	if o.extenderDelay > 0 {
		extenders = fmt.Sprintf(extenderConfig, listener.Addr(), licence)
	}
	config := fmt.Appendf(nil, schedulerConfig, p.file("kubeconfig"), o.qps, o.qps, extenders)
	if err := os.WriteFile(p.file("scheduler.json"), config, 0o600); err != nil {
		return err
	}
	path := cmp.Or(o.scheduler, filepath.Join(o.bin, "kube-scheduler"))
	flags := append(p.servingFlags(p.scheduler),
		"--config="+p.file("scheduler.json"), "--authorization-always-allow-paths=/metrics,/debug/pprof/heap")
	if o.groups {
		flags = append(flags, groupsGate)
	}
	if err := p.start(path, flags...); err != nil {
		return err
	}
	p.schedulerPath = path
	p.schedulerProcess = p.children[len(p.children)-1].Process
	return p.await(ctx, filepath.Base(path), "https://"+p.scheduler+"/metrics")
}

func (p *plane) start(path string, args ...string) error {
	log, err := os.Create(p.file(filepath.Base(path) + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// Volcano would otherwise put a socket in a directory that all users share.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+p.file("kubeconfig"), "DEBUG_SOCKET_DIR="+p.dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.children = append(p.children, cmd)
	return nil
}

// await returns once a program answers.
func (p *plane) await(ctx context.Context, name, url string) error {
	err := poll(ctx, func() (bool, error) {
		_, err := p.do(ctx, http.MethodGet, url, "")
		return err == nil, nil
	})
	if err != nil {
		log, _ := os.ReadFile(p.file(name + ".log"))
		return fmt.Errorf("start %s: %w; its log ends:\n%s", name, err, log[max(len(log)-2000, 0):])
	}
	return nil
}

// poll calls done until it returns true or an error, for at most a minute.
func poll(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		if ok, err := done(); ok || err != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
	return ctx.Err()
}

func (p *plane) stop() {
	for _, child := range slices.Backward(p.children) {
		_ = child.Process.Kill()
		_ = child.Wait()
	}
	_ = os.RemoveAll(p.dir)
}
