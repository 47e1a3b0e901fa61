package locate

// A kind says how the usual installers label a scheduler's pods, and what they call its Lease.
type kind struct {
	name string
	// schedulerName is what a pod's spec calls it. It is empty for Kueue, which binds no pods.
	schedulerName string
	selectors     []string
	// lease is empty if the scheduler elects no leader. leaseNamespace is empty if the Lease is in its pods' namespace.
	lease, leaseNamespace string
}

var kinds = []kind{
	{
		name: "kube-scheduler", schedulerName: "default-scheduler",
		selectors: []string{"component=kube-scheduler", "k8s-app=kube-scheduler"},
		lease:     "kube-scheduler", leaseNamespace: "kube-system",
	},
	{name: "volcano", schedulerName: "volcano", selectors: []string{"app=volcano-scheduler"}, lease: "volcano"},
	{name: "yunikorn", schedulerName: "yunikorn", selectors: []string{"component=yunikorn-scheduler"}},
	{
		name: "kueue", selectors: []string{"app.kubernetes.io/name=kueue,control-plane=controller-manager"},
		lease: "c1f6bfd2.kueue.x-k8s.io",
	},
}

// kindOf returns the kind that a name stands for. A scheduler of any other name is looked
// for by a Lease of that name, in any namespace.
func kindOf(name string) kind {
	for _, k := range kinds {
		if name == k.name || name == k.schedulerName {
			return k
		}
	}
	return kind{name: name, lease: name}
}

// profile returns the name of probe's built-in profile for this kind, or "".
func (k kind) profile() string {
	if len(k.selectors) == 0 {
		return ""
	}
	return k.name
}
