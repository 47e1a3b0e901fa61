apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: schedprobe
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: schedprobe}
  template:
    metadata:
      labels: {app.kubernetes.io/name: schedprobe}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      # The scheduler's node may have any taint.
      tolerations: [{operator: Exists}]
      priorityClassName: schedprobe
      terminationGracePeriodSeconds: 10
      # Kernels without uprobe_multi need it for short windows, and so for names and reasons.
      volumes: [{name: tracefs, hostPath: {path: /sys/kernel/tracing}}]
      containers:
        - name: agent
          image: schedprobe
          args: [agent, "--listen=:9464"]
          envFrom: [{configMapRef: {name: schedprobe}}]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: OTEL_RESOURCE_ATTRIBUTES, value: "k8s.node.name=$(NODE),host.name=$(NODE)"}
          ports: [{name: http, containerPort: 9464}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20}
          readinessProbe: {httpGet: {path: /readyz, port: http}}
          volumeMounts: [{name: tracefs, mountPath: /sys/kernel/tracing}]
          # No CPU limit: an agent that is throttled loses its probes, and so misses cycles.
          # The memory limit holds eight schedulers, a full OTLP queue and the reading of one more binary.
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # Some kernels also need SYS_ADMIN: the log tells.
            capabilities: {drop: [ALL], add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYS_NICE]}
            # Default profiles may refuse bpf, perf_event_open, or a look at another container.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
