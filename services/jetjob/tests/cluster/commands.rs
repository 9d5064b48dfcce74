//! Each command, for people and with `--json`, and its exit codes.

use futures_util::StreamExt;
use jetjob_api::{App, Backfilled, Executor, JobView, LogEntry};
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::{ExecutorState, Heartbeat, LogSource};
use jetjob_testkit::{Cluster, Output, PATIENCE, Process, Run, Status, eventually, free_port, json};
use serde_json::Value;

use crate::ledger::{dues_of, entries, noting};
use crate::support::*;

const NO_RUN: &str = "00000000-0000-4000-8000-000000000000";

async fn cli(cluster: &Cluster, line: &str) -> Output {
    cluster.cli(&line.split(' ').collect::<Vec<_>>()).await
}

async fn text(cluster: &Cluster, line: &str) -> String {
    cli(cluster, line).await.success().stdout
}

async fn document<T: serde::de::DeserializeOwned>(cluster: &Cluster, line: &str) -> T {
    cli(cluster, &format!("{line} --json")).await.success().json()
}

#[tokio::test]
async fn an_executor_takes_labels_from_flags_or_variables() {
    let cluster = empty_cluster().await;
    let executor = format!("executor --nats {} --app billing --allow-scripts", cluster.nats_url());
    for (flags, code, cause) in [
        ("--label gpu", 2, "`gpu`"),
        ("--label a=b --label a=c", 1, "a has two values"),
        ("--reserved", 1, "one label"),
    ] {
        assert_fails(&cli(&cluster, &format!("{executor} {flags}")).await, code, &[cause]);
    }

    let _admin = cluster.admin().args(&["--partitions", "2"]).start().await;
    let client = cluster.nats().client().await;
    let mut beats = client.subscribe("jetjob.heartbeat.billing.*").await.unwrap();
    client.flush().await.unwrap();
    for (name, flags, labels) in
        [("flags", " --label a=b,c=d --label e=f", "a=b,c=d,e=f"), ("variables", "", "g=h,i=j")]
    {
        let mut command = cluster.command(&Vec::from_iter(format!("{executor} --name {name}{flags}").split(' ')));
        command.env("JETJOB_LABELS", "g=h, i=j,").env("JETJOB_RESERVED", "on");
        let _executor = Process::spawn("executor", command);
        let beat = loop {
            let message = tokio::time::timeout(PATIENCE, beats.next()).await.unwrap().unwrap();
            let beat: Heartbeat = serde_json::from_slice(&message.payload).unwrap();
            if beat.name == name {
                break beat;
            }
        };
        assert_eq!((beat.labels.to_string(), beat.reserved), (labels.into(), true));
    }
}

#[tokio::test]
async fn cron_previews_without_an_admin() {
    let cluster = empty_cluster().await;
    let preview =
        async |flags: &[&str], expression| cluster.cli(&[&["cron"], flags, &["--", expression]].concat()).await;
    let flags = ["--tz", "Asia/Shanghai", "--after", "2027-01-15T00:00:00Z", "--count", "2", "--json"];
    for monthly in ["0 0 2 1 * ?", "0 2 1 * *"] {
        let times: Vec<String> = preview(&flags, monthly).await.success().json();
        assert_eq!(times, ["2027-01-31T18:00:00Z", "2027-02-28T18:00:00Z"]);
    }
    assert_has(&preview(&flags[..6], "0 2 1 * *").await.success().stdout, &["Mon 2027-02-01 02:00:00 +08:00"]);
    assert_has(&preview(&[], "0 0 0 30 2 ?").await.stderr, &["never fire"]);
    assert_fails(&preview(&[], "0 0 25 * * ?").await, 2, &["hour `25`"]);
    assert_fails(&preview(&["--tz", "Asia/Shangai"], "@daily").await, 2, &["Asia/Shanghai"]);
    assert_fails(&preview(&["--after", "tomorrow"], "@daily").await, 2, &["RFC 3339"]);
}

#[tokio::test]
async fn jobs_are_listed_shown_paused_resumed_and_deleted() {
    let (cluster, api) = small_cluster().await;
    assert_has(&cli(&cluster, "job list").await.success().stderr, &["no jobs"]);
    let settings =
        json!({"description": "每月\u{1b}[2J", "schedule": {"cron": "0 0 2 1 1 ? 2080", "tz": "Asia/Shanghai"}});
    api.put_job(with(noting("statements"), settings)).await;
    api.put_job(json!({"app": "mail", "name": "send", "handler": "send"})).await;

    assert_has(&text(&cluster, "job list").await, &["billing/statements", "2079-12-31T18:00:00Z", "idle", "mail/send"]);
    let listed: Vec<JobView> = document(&cluster, "job list --app mail").await;
    assert_eq!(listed.iter().map(|view| view.job.name.as_str()).collect::<Vec<_>>(), ["send"]);
    let shown = text(&cluster, "job show billing/statements").await;
    assert!(shown.contains("# next: 2079-12-31T18:00:00Z") && !shown.contains('\u{1b}'), "{shown}");

    write(&cluster, "shown.yaml", shown);
    assert_eq!(text(&cluster, "apply -f shown.yaml").await, "billing/statements unchanged\n");
    write(&cluster, "listed.json", text(&cluster, "job list --json").await);
    assert_eq!(text(&cluster, "apply -f listed.json").await, "billing/statements unchanged\nmail/send unchanged\n");

    assert_eq!(text(&cluster, "job pause billing/statements").await, "billing/statements paused\n");
    let paused: JobView = document(&cluster, "job show billing/statements").await;
    assert_eq!((paused.job.paused, paused.state.unwrap().next_at), (true, None));
    let resumed: JobView = document(&cluster, "job resume billing/statements").await;
    assert!(!resumed.job.paused && resumed.state.unwrap().next_at.is_some());

    for action in ["show", "run", "pause", "resume", "delete"] {
        assert_fails(&cli(&cluster, &format!("job {action} billing/statments")).await, 3, &["billing/statements"]);
    }
    assert_fails(&cli(&cluster, "job show statements").await, 2, &["APP/NAME"]);
    assert_eq!(text(&cluster, "job delete billing/statements").await, "billing/statements deleted\n");
    assert_eq!(document::<Value>(&cluster, "job delete mail/send").await, json!({"deleted": "mail/send"}));
    assert_eq!(document::<Value>(&cluster, "job list").await, json!([]));
}

#[tokio::test]
async fn runs_are_started_awaited_listed_and_shown() {
    let (cluster, api) = small_cluster().await;
    api.put_job(script("exit", "echo \"asked for $1\"; echo complaint >&2; exit $1")).await;

    let good: Run = document(&cluster, "job run billing/exit --params 0 --executor one --note because --wait").await;
    assert_eq!((good.status, good.attempts[0].message.as_str()), (Status::Succeeded, "asked for 0"));
    let failed = cli(&cluster, "job run billing/exit --params 3 --wait --json").await;
    let bad: Run = failed.json();
    assert_eq!((failed.code, bad.status), (Some(7), Status::Failed));
    assert_has(&failed.stderr, &[&format!("jetjob run logs {}", bad.id)]);

    assert_eq!(document::<Vec<Run>>(&cluster, "run list billing/exit").await, [bad.clone(), good.clone()]);
    assert_eq!(document::<Vec<Run>>(&cluster, "run list --status succeeded").await, std::slice::from_ref(&good));
    assert_eq!(document::<Vec<Run>>(&cluster, "run list billing --limit 1").await, std::slice::from_ref(&bad));
    assert_has(&text(&cluster, "run list").await, &[&good.id.to_string(), "succeeded", "failed", "complaint"]);
    assert_has(&cli(&cluster, "run list billing/exti").await.success().stderr, &["no runs", "billing/exit"]);
    assert_eq!(document::<Run>(&cluster, &format!("run show {}", good.id)).await, good);
    assert_has(
        &text(&cluster, &format!("run show {}", good.id)).await,
        &["because", "by_hand", "asked for 0", "one ("],
    );

    let log = text(&cluster, &format!("run logs {} --json", bad.id)).await;
    let log: Vec<LogEntry> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut log: Vec<_> = log.iter().map(|entry| (entry.text.as_str(), entry.source)).collect();
    log.sort_by_key(|(text, _)| *text);
    assert_eq!(log, [("asked for 3", LogSource::Stdout), ("complaint", LogSource::Stderr)]);

    for action in ["show", "logs", "kill"] {
        assert_fails(&cli(&cluster, &format!("run {action} {NO_RUN}")).await, 3, &[NO_RUN]);
        assert_fails(&cli(&cluster, &format!("run {action} 17")).await, 2, &["17"]);
    }
    assert_fails(&cli(&cluster, &format!("run kill {}", good.id)).await, 4, &["ended"]);
    assert_fails(&cli(&cluster, "run list --status broken").await, 2, &["failed"]);
}

#[tokio::test]
async fn a_log_is_followed_until_the_run_ends() {
    let (cluster, api) = small_cluster().await;
    api.put_job(script("talks", &format!("echo first; {HOLD}; printf 'last\\033[2J'"))).await;
    let run: Run = document(&cluster, "job run billing/talks").await;
    let follower = Process::spawn("the follower", cluster.command(&["run", "logs", "-f", &run.id.to_string()]));
    follower.wait_for_output("first").await;
    assert_eq!(text(&cluster, &format!("run logs {}", run.id)).await, "first\n");
    assert!(follower.is_running());

    release(&cluster);
    assert!(follower.wait_for_exit().await.success());
    assert_eq!(follower.output(), "first\nlast\\u001b[2J\n");
}

#[tokio::test]
async fn a_kill_touches_only_the_run_that_it_names() {
    let (cluster, api) = small_cluster().await;
    let job = script("held", &format!("echo $JETJOB_RUN_ID >> held; {HOLD}"));
    api.put_job(with(job, json!({"retries": 2, "retry_backoff": "100ms", "max_waiting": 2}))).await;
    let running = api.run_now(&key("held")).await;
    cluster.wait_for_lines("held", 1).await;
    let (second, third) = (api.run_now(&key("held")).await, api.run_now(&key("held")).await);
    assert_fails(&cli(&cluster, "job run billing/held").await, 4, &["wait"]);

    assert_eq!(document::<Run>(&cluster, &format!("run kill {second}")).await.status, Status::Cancelled);
    assert_has(&text(&cluster, &format!("run kill {running}")).await, &[&running]);
    assert_eq!(api.wait_for_status(&running, Status::Cancelled).await.attempts.len(), 1);
    release(&cluster);
    api.wait_for_status(&third, Status::Succeeded).await;
    assert_eq!(cluster.lines("held"), [running, third]);
}

#[tokio::test]
async fn a_tick_runs_once_by_hand_or_by_backfill_unless_forced() {
    let (cluster, api) = small_cluster().await;
    api.put_job(with(noting("yearly"), json!({"schedule": {"cron": "0 0 0 1 1 ?"}}))).await;
    let by_hand = "job run billing/yearly --scheduled-at 2021-01-01T00:00:00Z --wait";
    text(&cluster, by_hand).await;
    assert_fails(&cli(&cluster, by_hand).await, 4, &["force"]);
    text(&cluster, &format!("{by_hand} --force")).await;

    let backfill = "job backfill billing/yearly --from 2020-01-01T00:00:00Z --to 2022-06-01T00:00:00Z --before-created";
    assert_eq!(
        document::<Backfilled>(&cluster, backfill).await,
        Backfilled { queued: 2, left_out: 1, succeeded: 1, ..Default::default() }
    );
    assert_has(&text(&cluster, backfill).await, &["0 to run, 3 left out"]);
    api.wait_for_runs(&key("yearly"), |runs| runs.iter().filter(|run| run.status.has_ended()).count() == 4).await;
    let years = [2020, 2021, 2021, 2022].map(|year| format!("{year}-01-01T00:00:00Z").parse::<Timestamp>().unwrap());
    assert_eq!(dues_of(&cluster, "yearly"), years);

    let keyed = "job run billing/yearly --idempotency-key deploy-7 --wait";
    assert_eq!(document::<Run>(&cluster, keyed).await, document::<Run>(&cluster, keyed).await);
    assert_eq!(entries(&cluster).len(), 5);
}

#[tokio::test]
async fn apps_are_listed_paused_and_resumed() {
    let (cluster, api) = small_cluster().await;
    api.put_job(with(noting("hourly"), json!({"schedule": {"every": "1h"}}))).await;
    let apps: Vec<App> = document(&cluster, "app list").await;
    assert_eq!(
        apps,
        [App {
            name: APP.into(),
            paused: false,
            jobs: 1,
            executors_online: 1,
            usage: Default::default(),
            quotas: Default::default(),
            warnings: vec![]
        }]
    );

    assert_eq!(text(&cluster, "app pause billing").await, "billing paused\n");
    assert_eq!(next_at(&api, "hourly").await, None);
    assert_has(&text(&cluster, "app list").await, &["billing  paused"]);
    assert_has(&text(&cluster, "job list").await, &["app paused"]);
    assert!(!document::<App>(&cluster, "app resume billing").await.paused);
    assert!(next_at(&api, "hourly").await.is_some());
    assert_fails(&cli(&cluster, "app pause biling").await, 3, &["billing"]);
}

#[tokio::test]
async fn executors_are_listed_drained_and_undrained() {
    let (cluster, api) = small_cluster().await;
    api.put_job(noting("job")).await;
    assert_has(&text(&cluster, "executor list").await, &["billing/one", "online", "64/64", "script:shell"]);
    assert_eq!(document::<Vec<Executor>>(&cluster, "executor list --app mail").await, []);

    assert_has(&text(&cluster, "executor drain billing/one").await, &["billing/one"]);
    eventually("the executor to drain", async || {
        let executors: Vec<Executor> = document(&cluster, "executor list").await;
        (executors[0].state == ExecutorState::Draining).then_some(())
    })
    .await;
    let id = api.run_now(&key("job")).await;
    sleep_until(next_second() + 1000).await;
    assert_eq!(entries(&cluster), []);

    assert_eq!(document::<Vec<Executor>>(&cluster, "executor undrain billing/one").await.len(), 1);
    api.wait_for_status(&id, Status::Succeeded).await;
    assert_fails(&cli(&cluster, "executor drain billing/onee").await, 3, &["did you mean one?"]);
}

#[tokio::test]
async fn every_command_fails_at_once_when_no_admin_answers() {
    let cluster = empty_cluster().await;
    write(&cluster, "job.json", noting("job").to_string());
    let url = format!("http://127.0.0.1:{}", free_port());
    let follow = format!("run logs -f {NO_RUN}");
    for line in
        ["job list", "job run a/b --wait", "run list", &follow, "app list", "executor list", "apply -f job.json"]
    {
        assert_fails(&cli(&cluster, &format!("{line} --url {url}")).await, 6, &["no admin answers at", &url]);
    }
    assert_fails(&cli(&cluster, "job lsit").await, 2, &["'list'"]);
    assert_fails(&cli(&cluster, "executor --app billing --allow-scripts").await, 2, &["--nats"]);
}
