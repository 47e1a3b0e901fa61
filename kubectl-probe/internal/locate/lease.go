package locate

import (
	"context"
	"strings"
	"time"

	coordination "k8s.io/api/coordination/v1"
	core "k8s.io/api/core/v1"
)

// A holder is the leader that a Lease names. Its host is empty if there is no leader.
type holder struct {
	host      string
	hasLapsed bool
}

func (f Finder) holderOf(ctx context.Context, k kind, pods []core.Pod) (holder, error) {
	if k.lease == "" {
		return holder{}, nil
	}
	namespace := k.leaseNamespace
	if namespace == "" && len(pods) > 0 {
		namespace = pods[0].Namespace
	}
	leases, err := f.Client.CoordinationV1().Leases(namespace).List(ctx, named(k.lease))
	if err != nil {
		return holder{}, cannotRead("the Lease of "+k.name, err)
	}
	for _, lease := range leases.Items {
		// A node's own Lease has that node's name.
		if lease.Spec.HolderIdentity != nil && lease.Namespace != core.NamespaceNodeLease {
			// Kubernetes' schedulers, and controller-runtime, call themselves HOSTNAME_UUID.
			host, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
			return holder{host: strings.ToLower(host), hasLapsed: hasLapsed(&lease.Spec)}, nil
		}
	}
	return holder{}, nil
}

func hasLapsed(lease *coordination.LeaseSpec) bool {
	const clockSkew = time.Minute
	if lease.RenewTime == nil || lease.LeaseDurationSeconds == nil {
		return false
	}
	return time.Since(lease.RenewTime.Time) > time.Duration(*lease.LeaseDurationSeconds)*time.Second+clockSkew
}
