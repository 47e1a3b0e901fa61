apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: schedprobe
description: The agent gets the next room that a node has, and evicts nobody for it, since that could be the scheduler.
value: 1000000
preemptionPolicy: Never
