groups:
  - name: schedprobe
    rules:
      - alert: SchedulerCycleStuck
        expr: schedprobe_cycle_open_age_seconds > 15
        labels: {severity: critical}
        annotations:
          summary: "A cycle of {{ $labels.scheduler }} on {{ $labels.instance }} has been open for {{ $value | humanizeDuration }}"
          description: The agent's log has its verdict, and /api/v1/targets its stack.
      - alert: SchedulerCyclesSlow
        expr: histogram_quantile(0.99, rate(schedprobe_cycle_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in a hundred cycles of {{ $labels.scheduler }} on {{ $labels.instance }} takes over {{ $value | humanizeDuration }}"
          description: The agent's page has the slow cycles and their verdicts.
      - alert: SchedulerMakesNoProgress
        expr: rate(schedprobe_requests_tried_total[10m]) > 0 and rate(schedprobe_requests_placed_total[10m]) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.scheduler }} on {{ $labels.instance }} tries requests, and places none"
          description: The agent's page has the reasons, under Refusals.
      - alert: SchedulerBindingStuck
        expr: schedprobe_binding_open_age_seconds > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A binding of {{ $labels.scheduler }} on {{ $labels.instance }} has been open for {{ $value | humanizeDuration }}"
          description: The agent's page says whether it waits for the client's rate limit, a permit, a volume, a device or the API server.
      # Gated requests are left out, since someone holds them back on purpose.
      - alert: SchedulerBacklogGrows
        expr: >-
          sum without (stage) (schedprobe_requests_pending{stage!="gated"}) > 100
          and sum without (stage) (deriv(schedprobe_requests_pending{stage!="gated"}[10m])) > 1 / 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} requests wait in {{ $labels.scheduler }} on {{ $labels.instance }}, and more keep coming"
          description: probe pending lists them by reason, and the agent's page has the largest groups.
      - alert: SchedulerBehindOnEvents
        expr: schedprobe_events_lag_seconds > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Events wait for {{ $value | humanizeDuration }} in {{ $labels.channel }} of {{ $labels.scheduler }} on {{ $labels.instance }}"
          description: The agent's page says where their handler spends its time.
      - alert: SchedprobeLosesEvents
        expr: increase(schedprobe_events_lost_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "Some cycles of {{ $labels.scheduler }} on {{ $labels.instance }} are incomplete"
          description: Raise --buffer, or take away the agent's CPU limit.
      - alert: SchedprobeMissesCycles
        expr: rate(schedprobe_armed_seconds_total{tier="cycle"}[10m]) / ignoring (tier) rate(schedprobe_attached_seconds_total[10m]) < 0.95
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "Cycles of {{ $labels.scheduler }} on {{ $labels.instance }} are counted only {{ $value | humanizePercentage }} of the time"
          description: The budget cannot pay for timing every cycle. Raise --budget.
      - alert: SchedprobeDropsCycles
        expr: increase(schedprobe_export_dropped_cycles_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "Cycles from {{ $labels.instance }} do not reach the OTLP receiver"
          description: The agent's log says why.
      - alert: SchedprobeCannotAttach
        expr: increase(schedprobe_attach_failures_total[15m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A scheduler on {{ $labels.instance }} is not traced"
          description: The agent's log has the cause and the fix.
