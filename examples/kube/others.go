package main

import (
	"context"
	"fmt"
	"os"
	"time"
)

// heldLease belongs to a leader that does not exist. A standby honours it for an hour after first seeing it.
const heldLease = `{"metadata": {"name": "kube-scheduler"},
"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600, "renewTime": %q}}`

const otherConfig = `{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
"clientConnection": {"kubeconfig": %q}, "leaderElection": {"leaderElect": true}}`

// startStandby starts another scheduler, which finds the lease taken. It returns its pid.
func (p *plane) startStandby(ctx context.Context) (int, error) {
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")
	const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
	if err := p.ensure(ctx, leases, fmt.Sprintf(heldLease, now)); err != nil {
		return 0, err
	}
	return p.startOther(p.api)
}

// startOrphan starts another scheduler, at whose API server's address nothing listens. It returns its pid.
func (p *plane) startOrphan() (int, error) {
	dead, err := freeAddresses(1)
	if err != nil {
		return 0, err
	}
	return p.startOther(dead[0])
}

func (p *plane) startOther(api string) (int, error) {
	name := p.file(fmt.Sprint("other-", len(p.children)))
	access := fmt.Appendf(nil, kubeconfig, api, p.file(certFile), p.token)
	if err := os.WriteFile(name+".kubeconfig", access, 0o600); err != nil {
		return 0, err
	}
	if err := os.WriteFile(name+".json", fmt.Appendf(nil, otherConfig, name+".kubeconfig"), 0o600); err != nil {
		return 0, err
	}
	if err := p.start(p.schedulerPath, "--config="+name+".json", "--secure-port=0"); err != nil {
		return 0, err
	}
	return p.children[len(p.children)-1].Process.Pid, nil
}
