package main

import (
	"cmp"
	"context"
	"errors"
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

// A plane is the three programs. Each would listen on every interface by default.
type plane struct {
	client
	dir            string
	children       []*exec.Cmd
	api, scheduler string // host and port
	started        time.Time
}

func startPlane(ctx context.Context, o options) (p *plane, err error) {
	p = &plane{started: time.Now()}
	if p.dir, err = os.MkdirTemp(o.dir, "kube"); err != nil {
		return p, err
	}
	if p.client, err = newClient(p.dir); err != nil {
		return p, err
	}
	var listeners [5]net.Listener
	for i := range listeners {
		if listeners[i], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return p, err
		}
	}
	go func() { _ = http.Serve(listeners[0], extender(o.extenderDelay)) }()
	free := func(i int) string {
		_ = listeners[i].Close()
		return listeners[i].Addr().String()
	}
	p.api, p.scheduler = free(1), free(2)
	if err := p.startAPI(ctx, o.bin, "http://"+free(3), "http://"+free(4)); err != nil {
		return p, err
	}
	if err := p.populate(ctx, o.nodes); err != nil {
		return p, err
	}
	return p, p.startScheduler(ctx, cmp.Or(o.scheduler, filepath.Join(o.bin, "kube-scheduler")), listeners[0].Addr().String())
}

func (p *plane) file(name string) string { return filepath.Join(p.dir, name) }

func (p *plane) serving(address string) []string {
	_, port, _ := strings.Cut(address, ":")
	return []string{"--bind-address=127.0.0.1", "--secure-port=" + port, "--tls-cert-file=" + p.file(certFile), "--tls-private-key-file=" + p.file(keyFile)}
}

func (p *plane) startAPI(ctx context.Context, bin, etcd, peers string) error {
	err := p.start(filepath.Join(bin, "etcd"), "--data-dir="+p.file("etcd"), "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	if err != nil {
		return err
	}
	err = p.start(filepath.Join(bin, "kube-apiserver"), append(p.serving(p.api),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--etcd-servers="+etcd, "--cert-dir="+p.dir,
		"--token-auth-file="+p.file(tokenFile), "--anonymous-auth=false", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=example", "--service-account-key-file="+p.file(keyFile), "--service-account-signing-key-file="+p.file(keyFile),
		// No controller runs that would make service accounts, or find the nodes ready.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")...)
	if err != nil {
		return err
	}
	return p.await(ctx, "kube-apiserver", "https://"+p.api+"/api/v1/namespaces/default")
}

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "example",
"clusters": [{"name": "example", "cluster": {"server": "https://%s", "certificate-authority": %q}}],
"users": [{"name": "example", "user": {"token": %q}}],
"contexts": [{"name": "example", "context": {"cluster": "example", "user": "example"}}]}`

const schedulerConfig = `{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
"clientConnection": {"kubeconfig": %q, "qps": 5000, "burst": 5000}, "leaderElection": {"leaderElect": false},
"extenders": [{"urlPrefix": "http://%s", "filterVerb": "filter", "nodeCacheCapable": true, "httpTimeout": "1h",
  "managedResources": [{"name": %q, "ignoredByScheduler": true}]}]}`

func (p *plane) startScheduler(ctx context.Context, path, extender string) error {
	err := errors.Join(
		os.WriteFile(p.file("kubeconfig"), fmt.Appendf(nil, kubeconfig, p.api, p.file(certFile), p.token), 0o600),
		os.WriteFile(p.file("scheduler.json"), fmt.Appendf(nil, schedulerConfig, p.file("kubeconfig"), extender, licence), 0o600),
	)
	if err == nil {
		err = p.start(path, append(p.serving(p.scheduler), "--config="+p.file("scheduler.json"), "--authorization-always-allow-paths=/metrics")...)
	}
	if err != nil {
		return err
	}
	return p.await(ctx, filepath.Base(path), "https://"+p.scheduler+"/metrics")
}

func (p *plane) start(path string, args ...string) error {
	log, err := os.Create(p.file(filepath.Base(path) + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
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
	if log, _ := os.ReadFile(p.file(name + ".log")); err != nil {
		return fmt.Errorf("start %s: %w; its log ends:\n%s", name, err, log[max(len(log)-2000, 0):])
	}
	return nil
}

func poll(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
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
