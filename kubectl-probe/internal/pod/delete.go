package pod

import (
	"context"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Delete deletes a pod. A running pod gets its grace period, in which probe removes its probes.
func Delete(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
	pods := client.CoreV1().Pods(namespace)
	var options meta.DeleteOptions
	// A graceful deletion waits for the kubelet, which may be why the pod has not started.
	if pod, err := pods.Get(ctx, name, meta.GetOptions{}); err == nil && pod.Status.Phase == core.PodPending {
		options.GracePeriodSeconds = new(int64(0))
	}
	return pods.Delete(ctx, name, options)
}

// DeleteLeftovers deletes the pods that ended by themselves because an earlier run lost its connection.
func DeleteLeftovers(ctx context.Context, client kubernetes.Interface, namespace string) {
	pods := client.CoreV1().Pods(namespace)
	list, err := pods.List(ctx, meta.ListOptions{LabelSelector: nameLabel + "=" + appName})
	if err != nil {
		return // The next run tries again.
	}
	for _, pod := range list.Items {
		if isLeftOver(&pod) {
			_ = pods.Delete(ctx, pod.Name, meta.DeleteOptions{})
		}
	}
}

func isLeftOver(pod *core.Pod) bool {
	for _, c := range pod.Status.ContainerStatuses {
		// The container's status shows its exit sooner than the pod's phase does.
		if c.State.Terminated != nil && c.State.Terminated.ExitCode == 0 {
			return true
		}
	}
	// Someone may be about to read why a recent pod has failed.
	return pod.Status.Phase == core.PodFailed && time.Since(pod.CreationTimestamp.Time) > StartTimeout
}
