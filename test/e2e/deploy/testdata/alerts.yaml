rule_files: [../../../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'schedprobe_cycle_open_age_seconds{instance="bad"}', values: 0+60x40}
      - {series: 'schedprobe_cycle_open_age_seconds{instance="good"}', values: 1+0x40}
      - {series: 'schedprobe_cycle_duration_seconds_bucket{instance="bad",le="0.5"}', values: 0+90x40}
      - {series: 'schedprobe_cycle_duration_seconds_bucket{instance="bad",le="1"}', values: 0+100x40}
      - {series: 'schedprobe_cycle_duration_seconds_bucket{instance="bad",le="+Inf"}', values: 0+100x40}
      - {series: 'schedprobe_cycle_duration_seconds_bucket{instance="good",le="0.5"}', values: 0+100x40}
      - {series: 'schedprobe_cycle_duration_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x40}
      - {series: 'schedprobe_requests_tried_total{instance="bad"}', values: 0+9x40}
      - {series: 'schedprobe_requests_placed_total{instance="bad"}', values: 5+0x40}
      - {series: 'schedprobe_requests_tried_total{instance="good"}', values: 0+9x40}
      - {series: 'schedprobe_requests_placed_total{instance="good"}', values: 0+1x40}
      - {series: 'schedprobe_requests_tried_total{instance="idle"}', values: 5+0x40}
      - {series: 'schedprobe_requests_placed_total{instance="idle"}', values: 5+0x40}
      - {series: 'schedprobe_binding_open_age_seconds{instance="bad"}', values: 0+60x40}
      - {series: 'schedprobe_binding_open_age_seconds{instance="good"}', values: 5+0x40}
      - {series: 'schedprobe_requests_pending{instance="bad",stage="parked"}', values: 0+20x40}
      - {series: 'schedprobe_requests_pending{instance="good",stage="parked"}', values: 500+0x40}
      - {series: 'schedprobe_requests_pending{instance="good",stage="gated"}', values: 0+20x40}
      - {series: 'schedprobe_events_lag_seconds{instance="bad"}', values: 0+5x40}
      - {series: 'schedprobe_events_lag_seconds{instance="good"}', values: 1+0x40}
      - {series: 'schedprobe_events_lost_total{instance="bad"}', values: 0+1x40}
      - {series: 'schedprobe_events_lost_total{instance="good"}', values: 7+0x40}
      - {series: 'schedprobe_export_dropped_cycles_total{instance="bad"}', values: 0+1x40}
      - {series: 'schedprobe_attach_failures_total{instance="bad"}', values: 0+1x40}
      - {series: 'schedprobe_armed_seconds_total{instance="bad",tier="cycle"}', values: 0+30x40}
      - {series: 'schedprobe_attached_seconds_total{instance="bad"}', values: 0+60x40}
      - {series: 'schedprobe_armed_seconds_total{instance="good",tier="cycle"}', values: 0+60x40}
      - {series: 'schedprobe_armed_seconds_total{instance="good",tier="node"}', values: 0+1x40}
      - {series: 'schedprobe_attached_seconds_total{instance="good"}', values: 0+60x40}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{instance="bad"}', value: 10}]
