image:
  # Where you pushed the image of make image. The tag is by default the chart's own.
  repository: ""
  tag: ""
  pullSecrets: []

# Flags of probe agent, without their dashes, such as otlp-endpoint: http://collector.monitoring:4318
# Anyone who can read the pods can read these.
settings:
  log-format: json
# More variables, as in a container, such as OTEL_EXPORTER_OTLP_HEADERS from a Secret.
env: []

# Some kernels demand CAP_SYS_ADMIN, as those of Debian and Ubuntu do. The agent's log then says so.
sysAdmin: false

# These are added to the DaemonSet's own. By default the agent runs on every Linux node.
nodeSelector: {}
affinity: {}
resources: {}
# By default the chart makes a class that preempts nobody.
priorityClassName: ""

# The pods have prometheus.io/scrape annotations. Where the Prometheus operator is installed, the
# chart also makes a PodMonitor, and a PrometheusRule with the alerts.
prometheusOperator:
  enabled: true
  # Those by which your Prometheus selects them, such as release: kube-prometheus-stack.
  labels: {}

# A ConfigMap, with the label by which Grafana's sidecar finds dashboards.
dashboard:
  enabled: true
  labels: {grafana_dashboard: "1"}
