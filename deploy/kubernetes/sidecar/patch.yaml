- {op: add, path: /spec/template/spec/shareProcessNamespace, value: true}
# It goes last, so that kubectl logs still means the scheduler. It has no readiness probe,
# which would take the scheduler out of its Service too.
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: schedprobe
    image: schedprobe
    args: [agent, "--listen=:9464", --log-format=json]
    env:
      - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      - {name: OTEL_RESOURCE_ATTRIBUTES, value: "k8s.pod.name=$(POD),k8s.namespace.name=$(NAMESPACE)"}
    ports: [{name: schedprobe, containerPort: 9464}]
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 512Mi}
    securityContext:
      runAsUser: 0
      runAsNonRoot: false
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      # Some kernels also need SYS_ADMIN: probe doctor tells.
      capabilities: {drop: [ALL], add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH]}
      seccompProfile: {type: Unconfined}
