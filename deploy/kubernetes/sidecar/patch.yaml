- {op: add, path: /spec/template/spec/shareProcessNamespace, value: true}
# It goes last, so that kubectl logs still means the scheduler. It has no readiness probe,
# which would take the scheduler out of its Service too.
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: schedprobe
    image: schedprobe
    # The pod is unready while any container is down, so this one stays up even if the agent fails.
    args: [supervise, agent, "--listen=:9464", --log-format=json]
    env:
      - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      - {name: OTEL_RESOURCE_ATTRIBUTES, value: "k8s.pod.name=$(POD),k8s.namespace.name=$(NAMESPACE)"}
    ports: [{name: schedprobe, containerPort: 9464}]
    volumeMounts: [{name: schedprobe-tracefs, mountPath: /sys/kernel/tracing}]
    # Requests equal limits, so a Guaranteed pod stays so. Any other would make it Burstable, and sooner evicted.
    resources:
      requests: {cpu: 250m, memory: 640Mi}
      limits: {cpu: 250m, memory: 640Mi}
    securityContext:
      runAsUser: 0
      runAsNonRoot: false
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      # Some kernels also need SYS_ADMIN: the log tells.
      capabilities: {drop: [ALL], add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYS_NICE]}
      seccompProfile: {type: Unconfined}
      appArmorProfile: {type: Unconfined}
      seLinuxOptions: {type: spc_t}
