//! Jobs as code.

use std::process::Command;

use jetjob_api::{Change, Difference, JobView, Planned, Version};
use jetjob_testkit::{Cluster, json, run};
use serde_json::Value;

use crate::support::*;

const REPORT: &str = "\
app: billing
name: report
schedule: {cron: '0 0 2 1 1 ? 2080', tz: Asia/Shanghai}
script: {language: shell, file: ./report.sh}
";

async fn saved(cluster: &Cluster, line: &str) -> Vec<String> {
    let views: Vec<JobView> = document(cluster, line).await;
    views.iter().map(|view| view.job.key().unwrap().to_string()).collect()
}

#[tokio::test]
async fn a_change_is_planned_applied_compared_and_taken_back() {
    let cluster = &one_admin().await;
    cluster.executor("billing", "one").start();
    write(cluster, "jobs/report.yaml", REPORT);
    write(cluster, "jobs/report.sh", "\u{feff}set -e\r\necho one >> ran\r\n");
    let plan = text(cluster, "plan -f jobs").await;
    assert_has(&plan, &["create billing/report", "+echo one", "next: Mon 2080-01-01 02:00:00 +08:00", "1 to create"]);
    assert_eq!(saved(cluster, "job list").await, [""; 0]);
    assert_eq!(text(cluster, "apply -f jobs").await, "billing/report created\n");
    let plan = text(cluster, "plan -f jobs --exit-code").await;
    assert_eq!(plan, "0 to create, 0 to update, 0 to delete, 1 unchanged\n");
    fails(cluster, "job diff billing/report", 3, &["only one version"]).await;

    write(cluster, "jobs/report.yaml", format!("{REPORT}retries: 2\n"));
    write(cluster, "jobs/report.sh", "set -e\necho two >> ran\n");
    let changes = "    retries: 0 -> 2\n    script.source:\n      @@ -1,2 +1,2 @@\n       set -e\n      \
                   -echo one >> ran\n      +echo two >> ran\n";
    let plan = cli(cluster, "plan -f jobs --exit-code").await;
    let summary = "0 to create, 1 to update, 0 to delete, 0 unchanged";
    assert_eq!((plan.code, plan.stdout), (Some(9), format!("update billing/report\n{changes}\n{summary}\n")));
    text(cluster, "apply -f jobs").await;
    text(cluster, "job run billing/report --wait").await;

    let versions: Vec<Version> = document(cluster, "job versions billing/report").await;
    let [second, first] = [0, 1].map(|index| versions[index].revision);
    assert_has(&text(cluster, "job versions billing/report").await, &["root", "retries, script.source"]);
    let diff = text(cluster, "job diff billing/report").await;
    assert_eq!(diff, format!("billing/report from revision {first} to {second}:\n{changes}"));
    let back: Vec<Difference> = document(cluster, &format!("job diff billing/report {second} {first}")).await;
    assert_eq!(back[0], Difference { field: "retries".into(), before: json!(2), after: json!(0) });
    for action in ["diff", "restore"] {
        fails(cluster, &format!("job {action} billing/report 999"), 3, &["999"]).await;
    }
    write(cluster, "paused.yaml", format!("{}paused: true", REPORT.replace("./", "jobs/").replace("2080", "2081")));
    assert_has(&text(cluster, "plan -f paused.yaml").await, &["next: none while it is paused"]);
    fails(cluster, "job versions billing/repotr", 3, &["billing/report"]).await;

    text(cluster, "job delete billing/report").await;
    assert_has(&text(cluster, "job versions billing/report").await, &["(deleted)"]);
    assert_has(&text(cluster, &format!("job restore billing/report {first}")).await, &["restored"]);
    text(cluster, "job run billing/report --wait").await;
    assert_eq!(cluster.lines("ran"), ["two", "one"]);
}

#[tokio::test]
async fn pruning_deletes_only_when_asked_and_only_in_the_apps_named() {
    let cluster = &one_admin().await;
    let job = |app, name| json!({"app": app, "name": name, "handler": "h"});
    let all = json!([job("billing", "kept"), job("billing", "old"), job("mail", "old"), job("shop", "old")]);
    write(cluster, "all.json", all.to_string());
    write(cluster, "kept.json", job("billing", "kept").to_string());
    write(cluster, "bad.yaml", "app: billing\nname: late\nhandler: h\nschedule: {cron: \"0 0 30 2 *\"}");
    text(cluster, "apply -f all.json").await;
    assert_eq!(saved(cluster, "job list --search OLD").await, ["billing/old", "mail/old", "shop/old"]);

    let plan = text(cluster, "plan -f kept.json --prune").await;
    assert_has(&plan, &["delete billing/old", "1 to delete, 1 unchanged"]);
    let plan: Vec<Planned> = document(cluster, "JETJOB_APPLY_PRUNE=mail,shop plan -f kept.json").await;
    let changes: Vec<_> = plan.iter().map(|planned| (planned.job.as_str(), planned.change)).collect();
    assert_eq!(changes[1..], [("mail/old", Change::Deleted), ("shop/old", Change::Deleted)]);
    // What an unset shell variable leaves must not pass for the bare flag.
    for line in ["apply -f kept.json --prune=", "JETJOB_APPLY_PRUNE= apply -f kept.json"] {
        fails(cluster, line, 2, &["--prune"]).await;
    }
    for step in ["plan", "apply"] {
        fails(cluster, &format!("{step} -f kept.json bad.yaml --prune"), 2, &["bad.yaml:4: schedule.cron"]).await;
    }
    text(cluster, "apply -f kept.json --prune --check").await;
    text(cluster, "apply -f kept.json").await;
    assert_eq!(saved(cluster, "job list").await.len(), 4);

    let pruned = cli(cluster, "apply -f kept.json --prune=mail").await.success();
    assert_eq!(pruned.stdout, "billing/kept unchanged\nmail/old deleted\n");
    assert_has(&pruned.stderr, &["apps to prune: mail\n"]);
    text(cluster, "apply --prune -f kept.json").await;
    assert_eq!(saved(cluster, "job list").await, ["billing/kept", "shop/old"]);
}

#[tokio::test]
async fn what_is_exported_plans_as_no_change() {
    let cluster = &one_admin().await;
    let awkward =
        ["007", "null", " a: b # c ", "one\n  two\n\n", "---\n账单\t😀", "\u{1b}[2J\r\n", "a\u{202e}b", "a\rb"];
    let mut jobs = vec![json!({"app": "mail", "name": "send", "handler": "h", "retries": 0, "route": "round"})];
    jobs.push(json!({"app": "mail", "name": "Send", "handler": "h", "alerts": [], "paused": true}));
    for (index, text) in awkward.iter().enumerate() {
        let script = json!({"language": "python", "source": text});
        jobs.push(json!({"app": "billing", "name": index.to_string(), "params": text, "script": script}));
    }
    cluster.api().post("/api/v1/apply", json!({"jobs": jobs})).await.success();

    assert_eq!(text(cluster, "export mail/send").await, "app: mail\nname: send\nhandler: h\nroute: round\n");
    write(cluster, "all.yaml", text(cluster, "export").await);
    write(cluster, "all.json", text(cluster, "export --json").await);
    assert_has(&text(cluster, "export --dir jobs").await, &["jobs/billing/3.py", "jobs/mail/send~2.yaml"]);
    for files in ["all.yaml", "all.json", "jobs"] {
        assert_has(&text(cluster, &format!("plan -f {files} --prune --exit-code")).await, &["10 unchanged"]);
    }
    write(cluster, "shown.yaml", text(cluster, "job show billing/6").await);
    text(cluster, "plan -f shown.yaml --exit-code").await;
    assert_eq!(document::<Vec<Value>>(cluster, "export mail").await.len(), 2);
    fails(cluster, "export biling", 3, &["did you mean billing?"]).await;

    text(cluster, "export --dir jobs").await;
    write(cluster, "jobs/billing/3.py", "my edit\n");
    fails(cluster, "export --dir jobs", 4, &["jobs/billing/3.py", "--overwrite"]).await;
    assert_eq!(cluster.lines("jobs/billing/3.py"), ["my edit"]);
    text(cluster, "export --dir jobs --overwrite").await;
    assert_eq!(cluster.lines("jobs/billing/3.py"), ["one", "  two", ""]);
}

#[tokio::test]
async fn validate_schema_and_completions_need_no_admin() {
    let cluster = &no_admin().await;
    write(cluster, "jobs/report.yaml", format!("{REPORT}retires: 1\n"));
    let places = ["jobs/report.yaml:4: script.file: jobs/report.sh cannot be read", "jobs/report.yaml:5: retires"];
    fails(cluster, "validate -f jobs", 2, &[places[0], places[1], "2 mistakes"]).await;
    write(cluster, "jobs/report.yaml", REPORT);
    write(cluster, "jobs/report.sh", "echo beside");
    write(cluster, "report.sh", "echo here");
    assert_eq!(text(cluster, "validate -f jobs").await, "billing/report is valid\n");
    for (files, source) in [("jobs", "echo beside"), ("- <jobs/report.yaml", "echo here")] {
        assert_eq!(document::<Value>(cluster, &format!("validate -f {files}")).await[0]["script"]["source"], source);
    }

    assert!(text(cluster, "schema").await == include_str!("../../../../docs/job.schema.json"), "the file is stale");

    write(cluster, "complete.bash", text(cluster, "completions bash").await);
    let tab =
        "source complete.bash; COMP_WORDS=(jetjob job ver); COMP_CWORD=2; _jetjob jetjob ver job; echo $COMPREPLY";
    let mut bash = Command::new("bash");
    bash.args(["-c", tab]).current_dir(cluster.path(""));
    assert_eq!(run(bash).await.success().stdout, "versions\n");
    for shell in ["zsh", "fish", "powershell"] {
        assert_has(&text(cluster, &format!("completions {shell}")).await, &["doctor", "prune"]);
    }
}

#[tokio::test]
async fn one_set_of_files_serves_staging_and_production() {
    let cluster = &one_admin().await;
    let jobs = "\
variables: [STAGE, RETRIES, NEXT]
defaults:
  app: billing-${STAGE}
  handler: h
  retries: ${RETRIES:-0}
  schedule: {tz: Asia/Shanghai}
  children: ['${NEXT:-archive}']
jobs:
- {name: report, schedule: {cron: '0 2 * * *'}, params: 'db=${STAGE}'}
- {name: send, schedule: {every: 1h}, children: [report]}
";
    write(cluster, "jobs/billing.yaml", jobs);
    write(cluster, "jobs/production.env", "STAGE=production\nRETRIES=3\nRETRYS=4\n");
    fails(cluster, "plan -f jobs", 2, &["jobs/billing.yaml:3: app: STAGE has no value", "2 mistakes"]).await;
    let mut exported = cluster.command(&["validate", "-f", "jobs"]);
    exported.env("STAGE", "production");
    assert_has(&run(exported).await.stderr, &["STAGE has no value"]);
    fails(cluster, "plan -f jobs --var STAGE=a --var RETRIS=1", 2, &["RETRIS", "did you mean `RETRIES`?"]).await;
    fails(cluster, "plan -f jobs --var STAGE", 2, &["NAME=VALUE"]).await;
    fails(cluster, "plan -f jobs --var-file absent.env", 2, &["absent.env: cannot be read", "1 mistake"]).await;
    // Only an admin sees a cycle.
    fails(cluster, "plan -f jobs --var STAGE=a --var NEXT=send", 2, &["jobs/billing.yaml:7: children"]).await;

    let plan = cli(cluster, "plan -f jobs --var-file jobs/production.env").await.success();
    assert_has(&plan.stdout, &["create billing-production/report", "db=production", "Asia/Shanghai", "2 to create"]);
    assert_has(&plan.stderr, &["warning: jobs/production.env:3: no job file lists RETRYS"]);
    text(cluster, "apply -f jobs --var STAGE=staging --env-file jobs/production.env").await;
    let view: JobView = document(cluster, "job show billing-staging/report").await;
    assert_eq!((view.job.params.as_str(), view.job.retries), ("db=staging", Some(3)));
    assert_has(&text(cluster, "plan -f jobs --var STAGE=staging").await, &["retries: 3 -> 0", "2 to update"]);
}
