# This directory is the chart. Its templates read the manifests and the monitoring files beside it, so each has one source.
apiVersion: v2
name: schedprobe
description: An agent that traces each cycle of a running Kubernetes scheduler
# make dist sets both.
version: 0.0.0
appVersion: latest
kubeVersion: ">=1.30.0-0"
