# For `promtool test rules`. Prometheus renames a metric's `app` to `exported_app` if the target has an `app` too.
rule_files: [../../../../docs/prometheus-rules.yaml]
tests:
  - name: no executor, whether or not the target has an app label
    interval: 1m
    input_series:
      - {series: 'jetjob_runs_waiting{app="jetjob",exported_app="billing"}', values: 1x10}
      - {series: 'jetjob_executors{app="jetjob",exported_app="billing",state="online"}', values: 0x10}
      - {series: 'jetjob_runs_waiting{app="jetjob",exported_app="shop"}', values: 1x10}
      - {series: 'jetjob_executors{app="jetjob",exported_app="shop",state="online"}', values: 2x10}
      - {series: 'jetjob_runs_waiting{app="mail"}', values: 1x10}
    alert_rule_test:
      - alertname: JetjobNoExecutor
        eval_time: 6m
        exp_alerts:
          - exp_labels: {app: billing, severity: critical}
            exp_annotations: {summary: "Runs of billing wait, and it has no executor."}
          - exp_labels: {app: mail, severity: critical}
            exp_annotations: {summary: "Runs of mail wait, and it has no executor."}

  - name: a first failure, of a counter that is new, was 0, or was reset between two scrapes
    interval: 1m
    input_series:
      - {series: 'jetjob_runs_total{instance="a",app="jetjob",exported_app="new",status="failed"}', values: _x29 1x30}
      - {series: 'jetjob_runs_total{instance="a",app="known",status="lost"}', values: 0x29 1x30}
      - {series: 'jetjob_runs_total{instance="a",app="long-ago",status="failed"}', values: 3x60}
      - {series: 'jetjob_runs_total{instance="a",app="fine",status="failed"}', values: _x29 0x30}
      - {series: 'jetjob_start_time_seconds{instance="a"}', values: 0x60}
      - {series: 'jetjob_runs_total{instance="b",app="reset",status="failed"}', values: 1x60}
      - {series: 'jetjob_start_time_seconds{instance="b"}', values: 0x29 1790x30}
    alert_rule_test:
      - alertname: JetjobRunsGoWrong
        eval_time: 31m
        exp_alerts:
          - exp_labels: {app: new, status: failed, severity: warning}
            exp_annotations: {summary: Runs of new ended as failed.}
          - exp_labels: {app: known, status: lost, severity: warning}
            exp_annotations: {summary: Runs of known ended as lost.}
          - exp_labels: {app: reset, status: failed, severity: warning}
            exp_annotations: {summary: Runs of reset ended as failed.}
      - {alertname: JetjobRunsGoWrong, eval_time: 50m, exp_alerts: []}

  - name: one app's lateness is not lost among the others
    interval: 1m
    input_series:
      - {series: 'jetjob_run_lateness_seconds_bucket{app="jetjob",exported_app="late",le="30.0"}', values: 0x30}
      - {series: 'jetjob_run_lateness_seconds_bucket{app="jetjob",exported_app="late",le="300.0"}', values: 0+1x30}
      - {series: 'jetjob_run_lateness_seconds_bucket{app="jetjob",exported_app="late",le="+Inf"}', values: 0+1x30}
      - {series: 'jetjob_run_lateness_seconds_bucket{app="jetjob",exported_app="busy",le="30.0"}', values: 0+900x30}
      - {series: 'jetjob_run_lateness_seconds_bucket{app="jetjob",exported_app="busy",le="300.0"}', values: 0+900x30}
      - {series: 'jetjob_run_lateness_seconds_bucket{app="jetjob",exported_app="busy",le="+Inf"}', values: 0+900x30}
    alert_rule_test:
      - alertname: JetjobRunsLate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {app: late, severity: warning}
            exp_annotations: {summary: Runs of late start more than 30 s late.}
