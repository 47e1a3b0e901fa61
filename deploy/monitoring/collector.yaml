# An OpenTelemetry Collector between the agents and a tracing back end. Prometheus
# scrapes the agents itself, so give them OTEL_METRICS_EXPORTER=none.
receivers:
  otlp:
    protocols:
      http: {endpoint: "${env:LISTEN_HOST:-localhost}:4318"}
      grpc: {endpoint: "${env:LISTEN_HOST:-localhost}:4317"}
processors:
  # What it refuses, an agent keeps and sends again.
  memory_limiter: {check_interval: 1s, limit_mib: 400}
exporters:
  otlp:
    endpoint: ${env:TRACES_BACKEND}
service:
  pipelines:
    traces: {receivers: [otlp], processors: [memory_limiter], exporters: [otlp]}
