apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: schedprobe
resources: [namespace.yaml, priorityclass.yaml, daemonset.yaml]
images:
  - {name: schedprobe, newName: schedprobe, newTag: latest} # where you pushed it
configMapGenerator:
  - name: schedprobe
    literals:
      - SCHEDPROBE_LOG_FORMAT=json
      # - SCHEDPROBE_OTLP_ENDPOINT=http://collector.monitoring:4318
