//! Busy jobs beside a rare one, with days scaled down to seconds.

use async_nats::jetstream;
use jetjob_api::Status;
use jetjob_jetstream::subjects::JOURNAL_STREAM;
use jetjob_protocol::Timestamp;
use jetjob_sdk::{CancellationToken, Executor, NatsOptions};
use jetjob_testkit::{Api, Cluster, eventually, json};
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

/// The subjects of a stream, and the names of its consumers.
async fn contents(jetstream: &jetstream::Context, stream: &str) -> String {
    let info: Value =
        jetstream.request(format!("STREAM.INFO.{stream}"), &json!({"subjects_filter": ">"})).await.unwrap();
    let names: Value = jetstream.request(format!("CONSUMER.NAMES.{stream}"), &json!({})).await.unwrap();
    format!("{} {}", info["state"]["subjects"], names["consumers"])
}

#[tokio::test]
async fn what_was_deleted_is_purged_and_what_was_made_again_is_not() {
    let site = Site(Cluster::new(JETJOB).await);
    let start = || site.admin().args(&FEW_PARTITIONS).args(&["--retention", "4s"]).start();
    let (api, away) = (start().await.api().clone(), start().await);
    site.executor("site", "one").start();
    let leaving = site.executor("gone", "two").start();
    site.start_ticking().await;
    let job = json!({"app": "gone", "name": "job", "script": {"language": "shell", "source": "echo hello"}});
    api.put_job(job.clone()).await;
    api.wait_for_status(api.run_now("gone/job").await, Status::Succeeded).await;
    api.post("/api/v1/tokens", json!({"name": "gone", "roles": {"*": "viewer"}})).await.success();
    let listed = async |api: &Api| api.get("/api/v1/jobs?app=gone").await.body["items"].as_array().map(Vec::len);
    eventually("the other admin to know the job", async || (listed(away.api()).await == Some(1)).then_some(())).await;
    away.stop().await;
    leaving.stop().await;

    let jetstream = jetstream::new(site.nats().client().await);
    let streams = ["KV_jetjob_jobs", "KV_jetjob_meta", "JETJOB_TRIGGERS"];
    for stream in streams {
        assert!(contents(&jetstream, stream).await.contains("gone"), "{stream}");
    }
    for path in [&Api::job_path("gone/job"), "/api/v1/tokens/gone", &Api::job_path("site/tick")] {
        api.delete(path).await.success();
    }
    site.start_ticking().await;
    // Its triggers are dropped after a minute, so only the consumer's name is looked for there.
    for (stream, name) in streams.into_iter().zip(["gone", "gone", "\"gone\""]).chain([("JETJOB_LOGS", "gone")]) {
        eventually(stream, async || {
            // A bucket keeps its last message, whatever that is.
            api.put("/api/v1/apps/site/quotas", json!({"jobs": 100})).await.success();
            (!contents(&jetstream, stream).await.contains(name)).then_some(())
        })
        .await;
    }
    assert!(contents(&jetstream, "JETJOB_TRIGGERS").await.contains("\"site\""));
    let versions = api.get(&format!("{}/versions", Api::job_path("site/tick"))).await.success();
    assert_eq!(versions.body["items"].as_array().unwrap().len(), 3);

    // It saw neither the deletion nor the purge.
    away.restart().await;
    eventually("its index to drop the job", async || (listed(away.api()).await == Some(0)).then_some(())).await;
    let applied = away.api().post("/api/v1/apply", json!({"jobs": [job]})).await.success();
    assert_eq!(applied.body[0]["change"], "created");

    api.delete(&Api::job_path("site/tick")).await.success();
    site.save(script("other", "true", json!({}))).await;
    eventually("a purge", async || (!contents(&jetstream, streams[0]).await.contains("tick")).then_some(())).await;
    site.start_ticking().await;
    site.wait_for_tick(Timestamp::now()).await;
    assert!(site.ticks().is_sorted_by(|earlier, later| earlier < later), "{:?}", site.ticks());
}

#[tokio::test]
async fn an_admin_without_options_keeps_as_much_as_the_cluster_does() {
    let site = Site(Cluster::new(JETJOB).await);
    let limits = ["--retention", "400d", "--log-megabytes", "2000", "--journal-megabytes", "9000"];
    site.admin().args(&FEW_PARTITIONS).args(&limits).start().await;
    let jetstream = jetstream::new(site.nats().client().await);
    for (args, days) in [(&[][..], 400), (&["--retention", "100d"], 100)] {
        let admin = site.admin().args(args).start().await;
        let logs: Value = jetstream.request("STREAM.INFO.JETJOB_LOGS", &json!({})).await.unwrap();
        assert_eq!(logs["config"]["max_age"], days * 86_400_000_000_000_u64);
        assert_eq!(logs["config"]["max_bytes"], 2000 << 20);
        assert_eq!(logs["config"]["metadata"]["jetjob_journal_megabytes"], "9000");
        let saved = admin.api().put_job(script("rare", "true", json!({"schedule": {"every": "500d"}}))).await;
        assert!(saved.text.contains(&format!("history is kept for {days}d")), "{}", saved.text);
    }
}
