# Each key is a flag of probe agent: see probe agent --help.
listen: localhost:9464
# otlp-endpoint: http://localhost:4318
# slow: 100ms
# match:
#   - level=app,name=etl-7
