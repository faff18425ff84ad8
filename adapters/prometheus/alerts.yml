# Alert rules for Millrace pools. Name this file under rule_files in prometheus.yml, and fit the thresholds
# to your service.
groups:
  - name: millrace
    rules:
      - alert: MillraceBacklogStalled
        expr: >
          (min_over_time((millrace_queue_size + millrace_pending_handlers)[2m:15s]) > 0
            or min_over_time(millrace_waiting_producers[2m]) > 0)
          and increase(millrace_tasks_completed_total[2m]) + increase(millrace_handlers_completed_total[2m]) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Work waits in pool {{ $labels.pool }}, and nothing finishes.

      # A bounded strand's refusals count as rejected, so what it admits counts as offered. For a program that
      # does not export that count, handlers stand in for it.
      - alert: MillraceRefusingTasks
        expr: >
          (rate(millrace_tasks_rejected_total[5m]) - rate(millrace_tasks_ran_in_caller_total[5m])
            + rate(millrace_tasks_evicted_total[5m]) + rate(millrace_tasks_expired_total[5m]))
          / (rate(millrace_tasks_accepted_total[5m]) + rate(millrace_tasks_rejected_total[5m])
            + (rate(millrace_strand_accepted_total[5m]) or rate(millrace_handlers_completed_total[5m])
              or 0 * millrace_tasks_accepted_total)) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} refuses or drops {{ $value | humanizePercentage }} of its tasks.

      - alert: MillraceTasksTimingOut
        expr: >
          rate(millrace_tasks_timed_out_total[5m])
          / (rate(millrace_tasks_accepted_total[5m]) + rate(millrace_tasks_rejected_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: In pool {{ $labels.pool }}, {{ $value | humanizePercentage }} of the tasks time out.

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
          summary: Handlers pile up in pool {{ $labels.pool }}, and their queue has no bound.

      # Needs pool_options::timing. It counts the waits above the bucket of 1.048576 s, since a quantile would
      # spread shorter waits over the whole of that bucket.
      - alert: MillraceLongQueueWait
        expr: >
          1 - rate(millrace_queue_wait_seconds_bucket{le=~"1[.]04857[0-9]*"}[5m])
          / ignoring (le) rate(millrace_queue_wait_seconds_bucket{le="+Inf"}[5m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of the tasks of pool {{ $labels.pool }} wait over a second.

      # The next four are one alert, with a cause each. None of them fires only because a task runs seldom.
      - alert: MillracePeriodicTaskNotSucceeding
        expr: millrace_periodic_ended_by_error > 0
        for: 1m
        labels: {severity: critical, cause: ended}
        annotations:
          summary: An error ended periodic task {{ $labels.task }} of pool {{ $labels.pool }}.

      - alert: MillracePeriodicTaskNotSucceeding
        expr: >
          millrace_periodic_failures_in_a_row > 0
          and changes(millrace_periodic_last_success_timestamp_seconds[5m]) == 0
        for: 10m
        labels: {severity: warning, cause: failing}
        annotations:
          summary: Periodic task {{ $labels.task }} of pool {{ $labels.pool }} threw, and has not succeeded since.

      - alert: MillracePeriodicTaskNotSucceeding
        expr: >
          millrace_periodic_overdue_seconds > 600
          and changes(millrace_periodic_runs_total[10m]) == 0
        for: 1m
        labels: {severity: warning, cause: overdue}
        annotations:
          summary: Periodic task {{ $labels.task }} of pool {{ $labels.pool }} is due, and does not start.

      # A long run is healthy until it has cost a task two periods. A trigger has no period, so there the run
      # must have lasted 6 hours, unless the task used to run more often than every 15 minutes.
      - alert: MillracePeriodicTaskNotSucceeding
        expr: >
          millrace_periodic_running > 0
          and changes(millrace_periodic_last_success_timestamp_seconds[5m]) == 0
          and (
            time() - millrace_periodic_last_success_timestamp_seconds > 2 * (millrace_periodic_period_seconds > 0)
              and time() - millrace_periodic_scheduled_timestamp_seconds > 2 * millrace_periodic_period_seconds
            or millrace_periodic_period_seconds == 0 and (
              max_over_time(increase(millrace_periodic_runs_total[1h])[7h:15m]) > 4
              or min_over_time(millrace_periodic_running[6h]) > 0 and millrace_periodic_running offset 6h > 0))
        for: 15m
        labels: {severity: warning, cause: hung}
        annotations:
          summary: A run of periodic task {{ $labels.task }} of pool {{ $labels.pool }} does not end.
