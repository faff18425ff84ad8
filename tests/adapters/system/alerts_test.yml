# For `promtool test rules`. Each sick pool raises its own alert, and the healthy ones raise none.
rule_files: [../../../adapters/prometheus/alerts.yml]
tests:
  - interval: 15s
    input_series:
      - {series: 'millrace_queue_size{pool="stuck"}', values: 5x60}
      - {series: 'millrace_pending_handlers{pool="stuck"}', values: 0x60}
      - {series: 'millrace_tasks_completed_total{pool="stuck"}', values: 70x60}
      - {series: 'millrace_handlers_completed_total{pool="stuck"}', values: 0x60}

      - {series: 'millrace_queue_size{pool="idle"}', values: 0x60}
      - {series: 'millrace_queue_capacity{pool="idle"}', values: 0x60}
      - {series: 'millrace_pending_handlers{pool="idle"}', values: 0x60}
      - {series: 'millrace_tasks_completed_total{pool="idle"}', values: 70x60}
      - {series: 'millrace_handlers_completed_total{pool="idle"}', values: 0x60}

      - {series: 'millrace_queue_size{pool="busy"}', values: 5x60}
      - {series: 'millrace_queue_capacity{pool="busy"}', values: 100x60}
      - {series: 'millrace_pending_handlers{pool="busy"}', values: 5x60}
      - {series: 'millrace_tasks_completed_total{pool="busy"}', values: 0+100x60}
      - {series: 'millrace_handlers_completed_total{pool="busy"}', values: 0x60}
      - {series: 'millrace_tasks_accepted_total{pool="busy"}', values: 0+100x60}
      - {series: 'millrace_tasks_rejected_total{pool="busy"}', values: 0+10x60}
      - {series: 'millrace_tasks_ran_in_caller_total{pool="busy"}', values: 0+10x60}
      - {series: 'millrace_tasks_evicted_total{pool="busy"}', values: 0x60}
      - {series: 'millrace_tasks_expired_total{pool="busy"}', values: 0x60}

      - {series: 'millrace_tasks_accepted_total{pool="refusing"}', values: 0+100x60}
      - {series: 'millrace_tasks_rejected_total{pool="refusing"}', values: 0+10x60}
      - {series: 'millrace_tasks_ran_in_caller_total{pool="refusing"}', values: 0x60}
      - {series: 'millrace_tasks_evicted_total{pool="refusing"}', values: 0x60}
      - {series: 'millrace_tasks_expired_total{pool="refusing"}', values: 0x60}

      - {series: 'millrace_queue_size{pool="full"}', values: 90x60}
      - {series: 'millrace_queue_capacity{pool="full"}', values: 100x60}

      - {series: 'millrace_pending_handlers{pool="flooded"}', values: 200000x60}

      - {series: 'millrace_queue_wait_seconds_bucket{pool="slow",le="1.048576"}', values: 0+90x60}
      - {series: 'millrace_queue_wait_seconds_bucket{pool="slow",le="2.097152"}', values: 0+100x60}
      - {series: 'millrace_queue_wait_seconds_bucket{pool="slow",le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="MillraceBacklogStalled",pool="stuck"}', value: 1}
          - {labels: '{alertname="MillraceRefusingTasks",pool="refusing"}', value: 1}
          - {labels: '{alertname="MillraceQueueNearlyFull",pool="full"}', value: 1}
          - {labels: '{alertname="MillraceHandlerBacklog",pool="flooded"}', value: 1}
          - {labels: '{alertname="MillraceLongQueueWait",pool="slow"}', value: 1}

  - name: Signals that could mislead
    interval: 15s
    input_series:
      - {series: 'millrace_queue_size{pool="hand-off"}', values: 0x60}
      - {series: 'millrace_pending_handlers{pool="hand-off"}', values: 0x60}
      - {series: 'millrace_waiting_producers{pool="hand-off"}', values: 50x60}
      - {series: 'millrace_tasks_completed_total{pool="hand-off"}', values: 70x60}
      - {series: 'millrace_handlers_completed_total{pool="hand-off"}', values: 0x60}

      - {series: 'millrace_queue_size{pool="paced"}', values: 0x60}
      - {series: 'millrace_pending_handlers{pool="paced"}', values: 0x60}
      - {series: 'millrace_waiting_producers{pool="paced"}', values: 50x60}
      - {series: 'millrace_tasks_completed_total{pool="paced"}', values: 0+100x60}
      - {series: 'millrace_handlers_completed_total{pool="paced"}', values: 0x60}

      - {series: 'millrace_tasks_accepted_total{pool="strand"}', values: 0x60}
      - {series: 'millrace_tasks_rejected_total{pool="strand"}', values: 0+1x60}
      - {series: 'millrace_strand_accepted_total{pool="strand"}', values: 0+100000x60}
      - {series: 'millrace_tasks_ran_in_caller_total{pool="strand"}', values: 0x60}
      - {series: 'millrace_tasks_evicted_total{pool="strand"}', values: 0x60}
      - {series: 'millrace_tasks_expired_total{pool="strand"}', values: 0x60}

      - {series: 'millrace_tasks_accepted_total{pool="full strand"}', values: 0x60}
      - {series: 'millrace_tasks_rejected_total{pool="full strand"}', values: 0+10x60}
      - {series: 'millrace_strand_accepted_total{pool="full strand"}', values: 0+100x60}
      - {series: 'millrace_handlers_completed_total{pool="full strand"}', values: 0+100000x60}
      - {series: 'millrace_tasks_ran_in_caller_total{pool="full strand"}', values: 0x60}
      - {series: 'millrace_tasks_evicted_total{pool="full strand"}', values: 0x60}
      - {series: 'millrace_tasks_expired_total{pool="full strand"}', values: 0x60}

      - {series: 'millrace_tasks_accepted_total{pool="late"}', values: 0+100x60}
      - {series: 'millrace_tasks_rejected_total{pool="late"}', values: 0x60}
      - {series: 'millrace_tasks_timed_out_total{pool="late"}', values: 0+5x60}

      - {series: 'millrace_tasks_accepted_total{pool="seldom late"}', values: 0+1000x60}
      - {series: 'millrace_tasks_rejected_total{pool="seldom late"}', values: 0x60}
      - {series: 'millrace_tasks_timed_out_total{pool="seldom late"}', values: 0+1x60}

      - {series: 'millrace_queue_wait_seconds_bucket{pool="0.53 s",le="0.524288"}', values: 0x60}
      - {series: 'millrace_queue_wait_seconds_bucket{pool="0.53 s",le="1.048576"}', values: 0+100x60}
      - {series: 'millrace_queue_wait_seconds_bucket{pool="0.53 s",le="2.097152"}', values: 0+100x60}
      - {series: 'millrace_queue_wait_seconds_bucket{pool="0.53 s",le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="MillraceBacklogStalled",pool="hand-off"}', value: 1}
          - {labels: '{alertname="MillraceRefusingTasks",pool="full strand"}', value: 1}
          - {labels: '{alertname="MillraceTasksTimingOut",pool="late"}', value: 1}
