# Alert rules for Millrace pools. Name this file under rule_files in prometheus.yml, and fit the thresholds
# to your service.
groups:
  - name: millrace
    rules:
      - alert: MillraceBacklogStalled
        expr: >
          min_over_time((millrace_queue_size + millrace_pending_handlers)[2m:15s]) > 0
          and increase(millrace_tasks_completed_total[2m]) + increase(millrace_handlers_completed_total[2m]) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Work waits in pool {{ $labels.pool }}, and nothing finishes.

      - alert: MillraceRefusingTasks
        expr: >
          (rate(millrace_tasks_rejected_total[5m]) - rate(millrace_tasks_ran_in_caller_total[5m])
            + rate(millrace_tasks_evicted_total[5m]) + rate(millrace_tasks_expired_total[5m]))
          / (rate(millrace_tasks_accepted_total[5m]) + rate(millrace_tasks_rejected_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} refuses or drops {{ $value | humanizePercentage }} of its tasks.

      - alert: MillraceQueueNearlyFull
        expr: millrace_queue_size / (millrace_queue_capacity > 0) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The queue of pool {{ $labels.pool }} is {{ $value | humanizePercentage }} full.

      - alert: MillraceHandlerBacklog
        expr: millrace_pending_handlers > 100000
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Handlers pile up in pool {{ $labels.pool }}, and their lane has no bound.

      # Needs pool_options::timing.
      - alert: MillraceLongQueueWait
        expr: histogram_quantile(0.99, rate(millrace_queue_wait_seconds_bucket[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of the tasks of pool {{ $labels.pool }} wait over a second.
