apiVersion: apps/v1
kind: Deployment
metadata: {name: second-scheduler}
spec:
  selector: {matchLabels: {app: second}}
  template:
    metadata:
      labels: {app: second}
    spec:
      tolerations: [{operator: Exists}]
      volumes:
        - {name: access, hostPath: {path: /etc/kubernetes}}
        - {name: settings, configMap: {name: second-scheduler}}
      containers:
        - name: scheduler
          image: localhost/kube-scheduler:test
          args: [--config=/settings/scheduler.yaml, --secure-port=0]
          securityContext: {runAsUser: 1000}
          resources: {limits: {cpu: "1", memory: 512Mi}}
          volumeMounts: [{name: access, mountPath: /etc/kubernetes}, {name: settings, mountPath: /settings}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: second-scheduler}
data:
  scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection: {kubeconfig: /etc/kubernetes/kubeconfig}
    leaderElection: {resourceName: second, leaseDuration: 5m, renewDeadline: 4m, retryPeriod: 10s}
    profiles: [{schedulerName: second}]
