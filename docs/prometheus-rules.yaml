# Example alert rules. They assume that Prometheus scrapes every admin, as the job `jetjob`.
groups:
  - name: jetjob
    rules:
      - alert: JetjobDown
        expr: absent(jetjob_ready{job="jetjob"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No jetjob admin can work, so nothing fires."}
      - alert: JetjobPartitionsUnowned
        expr: sum(jetjob_partitions_owned) < max(jetjob_partitions)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Some jobs have no admin. Run `jetjob doctor`."}
      - alert: JetjobNoExecutor
        expr: sum by (app) (jetjob_runs_waiting) > 0 unless max by (app) (jetjob_executors{state="online"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Runs of {{ $labels.app }} wait, and it has no executor."}
      - alert: JetjobRunsGoWrong
        expr: sum by (app, status) (increase(jetjob_runs_total{status=~"failed|timed_out|lost|skipped"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Runs of {{ $labels.app }} ended as {{ $labels.status }}."}
      - alert: JetjobRunsLate
        expr: histogram_quantile(0.99, sum by (app, le) (rate(jetjob_run_lateness_seconds_bucket[10m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Runs of {{ $labels.app }} start more than 30 s late."}
      - alert: JetjobIndexBehind
        expr: jetjob_index_lag_entries > 10000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Lists, alerts and run metrics of {{ $labels.instance }} are late."}
      - alert: JetjobClockSkewed
        expr: jetjob_clock_skewed == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The clock of {{ $labels.instance }} disagrees with NATS's."}
