{{- if and .Values.prometheusOperator.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
{{- $metadata := dict "name" .Release.Name "namespace" .Release.Namespace "labels" .Values.prometheusOperator.labels }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: schedprobe, app.kubernetes.io/instance: {{ quote .Release.Name }}}
  podMetricsEndpoints:
    - port: http
      # The alerts name the instance, and a node's name says more than a pod's address.
      relabelings: [{sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson .Values.dashboard.labels }}
data:
  schedprobe.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
