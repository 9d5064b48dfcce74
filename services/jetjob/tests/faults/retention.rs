//! Busy jobs beside a rare one, with days scaled down to seconds.

use async_nats::jetstream;
use jetjob_protocol::Timestamp;
use jetjob_protocol::run::Status;
use jetjob_protocol::subjects::JOURNAL_STREAM;
use jetjob_sdk::{CancellationToken, Executor, NatsOptions};
use jetjob_testkit::{Cluster, eventually, json};
use serde_json::Value;

use crate::site::{FEW_PARTITIONS, JETJOB, Site, script};

#[tokio::test]
async fn old_records_go_but_not_unfinished_runs_nor_a_rare_jobs_last_result() {
    let site = Site(Cluster::new(JETJOB).await);
    let admin = site.admin().args(&FEW_PARTITIONS).args(&["--retention", "4s"]).start().await;
    site.executor("site", "one").start();
    let busy = Executor::new("busy", NatsOptions::at(&site.nats_url())).data_dir(site.path("busy"));
    let busy = tokio::spawn(busy.handler("nothing", async |_| Ok(())).run(CancellationToken::new()));

    site.save(script("monthly", "echo statements sent", json!({"schedule": {"every": "30d"}}))).await;
    let monthly = site.api().run_now("site/monthly").await;
    site.api().wait_for_status(&monthly, Status::Succeeded).await;
    let held = site.start_held_run().await;
    for number in 0..10 {
        let name = format!("job-{number}");
        site.api()
            .put_job(json!({"app": "busy", "name": name, "handler": "nothing", "schedule": {"every": "1s"}}))
            .await;
    }
    site.api().wait_for_runs("busy/job-9", |runs| runs.iter().any(|run| run.status == Status::Succeeded)).await;

    // Twice over, all that was stored at one moment has to go.
    let jetstream = jetstream::new(site.nats().client().await);
    let journal = async || jetstream.get_stream(JOURNAL_STREAM).await.unwrap().cached_info().state.clone();
    for _ in 0..2 {
        let (last, now) = (journal().await.last_sequence, Timestamp::now());
        eventually("the journal to be trimmed", async || (journal().await.first_sequence > last).then_some(())).await;
        site.api().wait_for_runs("busy/job-0", |runs| runs.last().is_some_and(|run| run.created_at > now)).await;
    }
    eventually("one snapshot to be left of each partition", async || {
        let chunks = json!({"subjects_filter": "$O.jetjob_snapshots.C.>"});
        let info: Value = jetstream.request("STREAM.INFO.OBJ_jetjob_snapshots", &chunks).await.unwrap();
        (info["state"]["subjects"].as_object()?.len() == 2).then_some(())
    })
    .await;

    // With its index deleted, the admin has only the trimmed journal and the snapshots to go by.
    for is_wiped in [false, true] {
        if is_wiped {
            admin.wipe();
            admin.restart().await;
        }
        site.api().wait_for_status(&held, Status::Running).await;
        let runs = site.api().wait_for_runs("site/monthly", |runs| !runs.is_empty()).await;
        assert_eq!((runs[0].id.to_string(), runs[0].status), (monthly.clone(), Status::Succeeded));
        // A snapshot keeps how a run ended, but not its attempts.
        assert!(is_wiped || runs[0].attempts[0].message == "statements sent", "{runs:#?}");
    }
    site.finish_held_run().await;
    site.assert_held_run_succeeds_once(&held).await;
    busy.abort();
}
