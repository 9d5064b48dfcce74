# Example alert rules. They assume that Prometheus scrapes every admin, as the job `jetjob`.
# If the target has an `app` label of its own, Prometheus renames jetjob's to `exported_app`: label_replace undoes that.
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
        expr: >
          sum by (app) (label_replace(jetjob_runs_waiting, "app", "$1", "exported_app", "(.+)")) > 0
          unless max by (app) (label_replace(jetjob_executors{state="online"}, "app", "$1", "exported_app", "(.+)")) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Runs of {{ $labels.app }} wait, and it has no executor."}
      - alert: JetjobRunsGoWrong
        # increase() misses what a counter had at its first scrape, or at the first after an admin's restart.
        expr: >
          sum by (app, status) (label_replace(
            increase(jetjob_runs_total{status=~"failed|timed_out|lost|skipped"}[15m]) > 0
            or jetjob_runs_total{status=~"failed|timed_out|lost|skipped"} unless jetjob_runs_total offset 15m
            or jetjob_runs_total{status=~"failed|timed_out|lost|skipped"}
              and on (job, instance) time() - jetjob_start_time_seconds < 900,
            "app", "$1", "exported_app", "(.+)")) > 0
        labels: {severity: warning}
        annotations: {summary: "Runs of {{ $labels.app }} ended as {{ $labels.status }}."}
      - alert: JetjobRunsLate
        expr: >
          histogram_quantile(0.99, sum by (app, le) (
            label_replace(rate(jetjob_run_lateness_seconds_bucket[10m]), "app", "$1", "exported_app", "(.+)"))) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Runs of {{ $labels.app }} start more than 30 s late."}
      - alert: JetjobChannelsFailing
        expr: max(jetjob_channels_failing) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "jetjob's own alerts do not arrive. Run `jetjob doctor`."}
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
