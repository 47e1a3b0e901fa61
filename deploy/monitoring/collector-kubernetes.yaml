# Give this as a second --config, after collector.yaml, to add the scheduler's pod to its traces and metrics.
# The Collector needs the rights to get, list and watch pods.
processors:
  k8s_attributes:
    auth_type: ${env:KUBERNETES_AUTH:-serviceAccount}
    wait_for_metadata: true
    # The connection's address would be the agent's pod, and a static pod's cgroup does not hold its UID.
    pod_association:
      - sources: [{from: resource_attribute, name: container.id}]
    extract:
      metadata: [k8s.namespace.name, k8s.pod.name, k8s.pod.uid, k8s.node.name, k8s.container.name, container.id]
service:
  pipelines:
    traces: {processors: [memory_limiter, k8s_attributes]}
    metrics: {processors: [memory_limiter, k8s_attributes]}
