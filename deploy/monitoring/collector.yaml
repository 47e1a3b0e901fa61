# An OpenTelemetry Collector between the agents and their back ends. If Prometheus scrapes the
# agents itself, give them OTEL_METRICS_EXPORTER=none.
receivers:
  otlp:
    protocols:
      http: {endpoint: "${env:LISTEN_HOST:-localhost}:4318"}
      grpc: {endpoint: "${env:LISTEN_HOST:-localhost}:4317"}
processors:
  # What it refuses, an agent keeps and sends again.
  memory_limiter: {check_interval: 1s, limit_mib: 400}
exporters:
  # Such as http://tempo:4317. Only an address that begins with https:// gets TLS.
  otlp_grpc:
    endpoint: ${env:TRACES_BACKEND}
    tls: {insecure: true}
  # The default is a Prometheus that has --web.enable-otlp-receiver.
  otlp_http:
    endpoint: ${env:METRICS_BACKEND:-http://localhost:9090/api/v1/otlp}
service:
  pipelines:
    traces: {receivers: [otlp], processors: [memory_limiter], exporters: [otlp_grpc]}
    metrics: {receivers: [otlp], processors: [memory_limiter], exporters: [otlp_http]}
