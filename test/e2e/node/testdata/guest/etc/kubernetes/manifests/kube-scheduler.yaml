apiVersion: v1
kind: Pod
metadata:
  name: kube-scheduler
  namespace: kube-system
  labels: {component: kube-scheduler, tier: control-plane}
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  securityContext: {seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: settings, hostPath: {path: /etc/kubernetes}}]
  containers:
    - name: kube-scheduler
      image: localhost/kube-scheduler:test
      args: [--config=/etc/kubernetes/scheduler.yaml, --secure-port=0]
      resources: {requests: {cpu: 100m}}
      volumeMounts: [{name: settings, mountPath: /etc/kubernetes, readOnly: true}]
