# Kernels without uprobe_multi need it for short windows, and so for names and reasons.
apiVersion: apps/v1
kind: Deployment
metadata: {name: scheduler}
spec:
  template:
    spec:
      volumes: [{name: schedprobe-tracefs, hostPath: {path: /sys/kernel/tracing}}]
