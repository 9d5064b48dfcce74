//! Everything stops, and starts again from its data.

use jetjob_jetstream::subjects::{JOURNAL_STREAM, SNAPSHOTS_BUCKET};
use jetjob_testkit::{Admin, Cluster, Executor, Status, eventually, json};

use crate::ledger::{NOTE, Tickers, dues_of, entries_of, noting};
use crate::support::*;

async fn start_again(cluster: &Cluster, admins: &[Admin], executor: &Executor) {
    executor.restart();
    admins.iter().for_each(Admin::respawn);
    cluster.nats().restart().await;
    for admin in admins {
        admin.wait_until_ready().await;
    }
}

#[tokio::test]
async fn an_orderly_restart_keeps_jobs_runs_and_logs_and_makes_up_the_ticks_between() {
    let cluster = empty_cluster().await;
    let executor = cluster.executor(APP, "one").start();
    let admins = cluster.start_admins(2).await;
    let (api, tickers) = (admins[0].api(), Tickers::scripts(&cluster, 3).await);
    api.put_job(with(script("report", "echo 对账单"), json!({"description": "kept"}))).await;
    let run = api.wait_for_status(api.run_now(&key("report")).await, Status::Succeeded).await;
    let (info, revision) = (overview(api).await.info, api.get(&path("report")).await.body["revision"].clone());
    tickers.keep_ticking().await;

    assert!(executor.stop().await.success());
    for admin in &admins {
        assert!(admin.stop().await.success());
    }
    cluster.nats().stop().await;
    sleep_until(next_second() + 1000).await;
    start_again(&cluster, &admins, &executor).await;

    tickers.keep_ticking().await;
    let job = api.get(&path("report")).await.body;
    assert_eq!((&job["description"], &job["revision"]), (&json!("kept"), &revision));
    assert_eq!(overview(api).await.info, info);
    assert_eq!(api.run(run.id).await.as_ref(), Some(&run));
    assert_eq!(api.logs(run.id).await[0].text, "对账单");
    tickers.assert_history(api).await;
}

#[tokio::test]
async fn after_a_crash_that_takes_the_admins_directories_nats_has_everything() {
    let cluster = empty_cluster().await;
    let executor = cluster.executor(APP, "one").start();
    let admins = cluster.start_admins(2).await;
    let (api, tickers) = (admins[0].api(), Tickers::scripts(&cluster, 3).await);
    api.put_job(script("held", &format!("{NOTE}; {HOLD}; echo finished"))).await;
    let ids = [api.run_now(&key("held")).await, api.run_now(&key("held")).await];
    eventually("the handler to start", async || entries_of(&cluster, "held").pop()).await;
    tickers.keep_ticking().await;

    cluster.nats().kill();
    admins.iter().for_each(Admin::wipe);
    // The first run ends now, and its result has only the executor's disk to wait on.
    executor.terminate();
    executor.wait_for_output("shutting down").await;
    release(&cluster);
    executor.wait_for_exit().await;
    start_again(&cluster, &admins, &executor).await;

    for id in &ids {
        let run = api.wait_for_status(id, Status::Succeeded).await;
        assert_eq!(run.attempts.iter().map(|attempt| &attempt.message).collect::<Vec<_>>(), ["finished"]);
    }
    assert_eq!(entries_of(&cluster, "held").into_iter().map(|entry| entry.run).collect::<Vec<_>>(), ids);
    tickers.keep_ticking().await;
    tickers.assert_history(admins[1].api()).await;
}

#[tokio::test]
async fn a_restart_from_snapshots_of_a_trimmed_journal_repeats_and_forgets_nothing() {
    let cluster = empty_cluster().await;
    let executor = cluster.executor(APP, "one").start();
    let admin = cluster.admin().args(&["--retention", "2s"]).start().await;
    let (api, tickers) = (admin.api(), Tickers::scripts(&cluster, 2).await);
    let due = soon();
    api.put_job(with(noting("monthly"), cron_at(due, "%S %M %H %d * ?"))).await;
    api.put_job(json!({"app": "unserved", "name": "waits", "script": noting("")["script"]})).await;
    let waiting = api.run_now("unserved/waits").await;
    let monthly = api.wait_for_runs(&key("monthly"), |runs| runs.iter().any(|run| run.status.has_ended())).await;

    let store = async_nats::jetstream::new(cluster.nats().client().await);
    let state = async |stream: &str| store.get_stream(stream).await.unwrap().cached_info().state.clone();
    let written = state(JOURNAL_STREAM).await.last_sequence;
    let is_trimmed = async || (state(JOURNAL_STREAM).await.first_sequence > written).then_some(());
    eventually("all of that to be trimmed from the journal", is_trimmed).await;
    assert!(state(&format!("OBJ_{SNAPSHOTS_BUCKET}")).await.messages > 0);

    executor.stop().await;
    admin.wipe();
    cluster.nats().kill();
    start_again(&cluster, std::slice::from_ref(&admin), &executor).await;
    tickers.keep_ticking().await;

    let kept = api.wait_for_runs(&key("monthly"), |runs| !runs.is_empty()).await;
    assert_eq!((kept[0].id, kept[0].status, kept[0].ended_at), (monthly[0].id, Status::Succeeded, monthly[0].ended_at));
    let again = api.post(&format!("{}/runs", path("monthly")), json!({"scheduled_at": due})).await;
    assert_eq!((again.status, &again.body["code"]), (409, &json!("already_ran")));
    assert_eq!(dues_of(&cluster, "monthly"), [due]);

    api.wait_for_status(&waiting, Status::Waiting).await;
    cluster.executor("unserved", "late").start();
    api.wait_for_status(&waiting, Status::Succeeded).await;
    assert_eq!(entries_of(&cluster, "waits").len(), 1);
    let noted = entries_of(&cluster, "tick-0");
    assert!(noted.is_sorted_by(|a, b| a.fencing_token < b.fencing_token), "{noted:#?}");
    assert!(!admin.output().contains("ERROR"), "{}", admin.output());
}
