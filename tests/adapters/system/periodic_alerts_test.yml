# For `promtool test rules`. Each task has a name that says how it behaves. The clock starts at 0, so a negative
# timestamp is in the past.
rule_files: [../../../adapters/prometheus/alerts.yml]
tests:
  - name: Tasks that throw, end or do not start
    interval: 1m
    input_series:
      - {series: 'millrace_periodic_ended_by_error{task="ended"}', values: 0 0 1x30}
      - {series: 'millrace_periodic_ended_by_error{task="scheduled again"}', values: 0 0 1x5 0x30}

      - {series: 'millrace_periodic_failures_in_a_row{task="fails now"}', values: 0 0 0 1+1x30}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="fails now"}', values: 0 60 120x30}
      - {series: 'millrace_periodic_failures_in_a_row{task="never succeeded"}', values: 1+1x30}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="never succeeded"}', values: 0x30}
      - {series: 'millrace_periodic_failures_in_a_row{task="flaky"}', values: 1x30}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="flaky"}', values: 0+60x30}
      - {series: 'millrace_periodic_failures_in_a_row{task="just scheduled"}', values: 0x30}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="just scheduled"}', values: 0x30}

      - {series: 'millrace_periodic_overdue_seconds{task="starved"}', values: 0+60x30}
      - {series: 'millrace_periodic_runs_total{task="starved"}', values: 7x30}
      - {series: 'millrace_periodic_overdue_seconds{task="catching up"}', values: 9000-60x30}
      - {series: 'millrace_periodic_runs_total{task="catching up"}', values: 0+2x30}
    promql_expr_test:
      - expr: count by (task, cause) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{task="ended",cause="ended"}', value: 1}
          - {labels: '{task="fails now",cause="failing"}', value: 1}
          - {labels: '{task="never succeeded",cause="failing"}', value: 1}
          - {labels: '{task="starved",cause="overdue"}', value: 1}

  - name: Runs that hang, and long ones that are healthy
    interval: 1m
    input_series:
      - {series: 'millrace_periodic_running{task="hung"}', values: 0x10 1x590}
      - {series: 'millrace_periodic_period_seconds{task="hung"}', values: 60x600}
      - {series: 'millrace_periodic_scheduled_timestamp_seconds{task="hung"}', values: 0x600}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="hung"}', values: 0+60x10 600x590}

      - {series: 'millrace_periodic_running{task="first run hung"}', values: 1x600}
      - {series: 'millrace_periodic_period_seconds{task="first run hung"}', values: 60x600}
      - {series: 'millrace_periodic_scheduled_timestamp_seconds{task="first run hung"}', values: 0x600}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="first run hung"}', values: 0x600}

      - {series: 'millrace_periodic_running{task="back to back"}', values: 1x600}
      - {series: 'millrace_periodic_period_seconds{task="back to back"}', values: 1x600}
      - {series: 'millrace_periodic_scheduled_timestamp_seconds{task="back to back"}', values: 0x600}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="back to back"}', values: -30+60x600}

      - {series: 'millrace_periodic_running{task="daily, 3 hours"}', values: 1x180 0x420}
      - {series: 'millrace_periodic_period_seconds{task="daily, 3 hours"}', values: 86400x600}
      - {series: 'millrace_periodic_scheduled_timestamp_seconds{task="daily, 3 hours"}', values: -900000x600}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="daily, 3 hours"}', values: -75600x180 10800x420}

      - {series: 'millrace_periodic_running{task="long first run"}', values: 1x180 0x420}
      - {series: 'millrace_periodic_period_seconds{task="long first run"}', values: 86400x600}
      - {series: 'millrace_periodic_scheduled_timestamp_seconds{task="long first run"}', values: 0x600}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="long first run"}', values: -900000x180 10800x420}

      - {series: 'millrace_periodic_running{task="cron, 3 hours"}', values: 1x180 0x420}
      - {series: 'millrace_periodic_period_seconds{task="cron, 3 hours"}', values: 0x600}
      - {series: 'millrace_periodic_runs_total{task="cron, 3 hours"}', values: 9x180 10x420}
      - {series: 'millrace_periodic_scheduled_timestamp_seconds{task="cron, 3 hours"}', values: -900000x600}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="cron, 3 hours"}', values: -250000x180 10800x420}

      - {series: 'millrace_periodic_running{task="nightly cron hung"}', values: 0x10 1x590}
      - {series: 'millrace_periodic_period_seconds{task="nightly cron hung"}', values: 0x600}
      - {series: 'millrace_periodic_runs_total{task="nightly cron hung"}', values: 9x600}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="nightly cron hung"}', values: -80000x600}

      - {series: 'millrace_periodic_running{task="frequent cron hung"}', values: 0x60 1x540}
      - {series: 'millrace_periodic_period_seconds{task="frequent cron hung"}', values: 0x600}
      - {series: 'millrace_periodic_runs_total{task="frequent cron hung"}', values: 0+1x60 60x540}
      - {series: 'millrace_periodic_last_success_timestamp_seconds{task="frequent cron hung"}', values: 0+60x60 3600x540}
    promql_expr_test:
      - expr: count by (task, cause) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{task="hung",cause="hung"}', value: 1}
          - {labels: '{task="first run hung",cause="hung"}', value: 1}
          - {labels: '{task="frequent cron hung",cause="hung"}', value: 1}
      # All that fired at any time.
      - expr: count by (task) (count_over_time(ALERTS{alertstate="firing"}[10h]))
        eval_time: 8h
        exp_samples:
          - {labels: '{task="hung"}', value: 1}
          - {labels: '{task="first run hung"}', value: 1}
          - {labels: '{task="frequent cron hung"}', value: 1}
          - {labels: '{task="nightly cron hung"}', value: 1}
