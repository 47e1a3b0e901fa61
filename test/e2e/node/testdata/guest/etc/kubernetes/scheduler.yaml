apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/kubeconfig}
leaderElection: {leaseDuration: 5m, renewDeadline: 4m, retryPeriod: 10s}
# A pod that asks for a licence makes the scheduler wait for this extender.
extenders:
  - urlPrefix: http://10.0.2.2:8888
    filterVerb: filter
    httpTimeout: 1h
    managedResources: [{name: example.com/licence, ignoredByScheduler: true}]
