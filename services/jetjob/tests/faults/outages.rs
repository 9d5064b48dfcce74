//! NATS fails over, goes away, or fills up.

use std::time::Duration;

use jetjob_api::Status;
use jetjob_jetstream::subjects::JOURNAL_STREAM;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Admin, Api, Cluster, Messages, Nats, NatsCluster, NatsConfig, Proxy, json};

use crate::site::{FEW_PARTITIONS, JETJOB, Site, assert_never_said, script, wait_until_unready};

#[tokio::test]
async fn scheduling_survives_the_death_of_a_leader_and_then_of_every_node() {
    let site = Site(Cluster::on_nats_cluster(JETJOB, NatsCluster::start().await));
    let admins = [site.admin().args(&FEW_PARTITIONS).start().await, site.admin().start().await];
    site.executor("site", "one").start();
    site.start_ticking().await;
    let held = site.start_held_run().await;

    site.nats_cluster().leader_of(JOURNAL_STREAM).await.kill();
    site.wait_for_tick(Timestamp::now()).await;
    site.save(script("acknowledged", "true", json!({"description": "saved on two nodes"}))).await;

    site.nats_cluster().nodes.iter().for_each(Nats::kill);
    site.finish_held_run().await;
    for node in &site.nats_cluster().nodes {
        node.restart().await;
    }
    site.wait_for_tick(Timestamp::now()).await;
    for admin in &admins {
        admin.wait_until_ready().await;
    }
    site.assert_held_run_succeeds_once(&held).await;
    site.assert_every_tick_counts_once().await;
    let saved = site.api().get(&Api::job_path("site/acknowledged")).await.success();
    assert_eq!(saved.body["description"], "saved on two nodes");
    for admin in &admins {
        assert_never_said(admin, "new generation");
        assert_never_said(admin, "refusing this NATS");
    }
}

async fn assert_writes_fail_openly(admin: &Admin) {
    let path = Api::job_path("site/refused");
    let saving = admin.api().put(&path, script("refused", "true", json!({}))).await;
    let running = admin.api().post("/api/v1/apps/site/jobs/held/runs", json!({})).await;
    for answer in [saving, running] {
        assert_eq!(answer.status, 503, "{}", answer.text);
        assert!(answer.text.contains("NATS") || answer.text.contains("JetStream"), "{}", answer.text);
    }
}

#[tokio::test]
async fn while_nats_is_away_health_and_writes_fail_and_afterwards_nothing_needs_a_restart() {
    let site = Site(Cluster::new(JETJOB).await);
    let admin = site.admin().args(&FEW_PARTITIONS).start().await;
    let executor = site.executor("site", "one").start();
    site.start_ticking().await;
    let held = site.start_held_run().await;

    site.nats().kill();
    wait_until_unready(&admin, "not connected to NATS").await;
    assert_eq!(admin.api().get("/healthz").await.status, 200);
    site.finish_held_run().await;
    assert_writes_fail_openly(&admin).await;
    let before = [admin.rss(), executor.rss()];
    // Longer than an owner waits for the journal before it lets go of a partition.
    let away = tokio::time::sleep(Duration::from_secs(18));
    let (path, large) = (Api::job_path("site/large"), script("large", &"#".repeat(200_000), json!({})));
    for _ in 0..200 {
        assert_eq!(admin.api().put(&path, large.clone()).await.status, 503);
    }
    away.await;
    for (before, after) in before.into_iter().zip([admin.rss(), executor.rss()]) {
        assert!(after < before + 30_000_000, "memory grew from {before} to {after} bytes");
    }

    site.nats().restart().await;
    admin.wait_until_ready().await;
    site.assert_held_run_succeeds_once(&held).await;
    site.assert_every_tick_counts_once().await;
    assert_eq!(admin.api().get(&path).await.status, 404, "a refused write took effect later");
}

fn account(max_file: &str) -> String {
    format!("accounts {{ A {{ jetstream {{ max_file: {max_file} }}, users: [{{user: a}}] }} }}\nno_auth_user: a")
}

#[tokio::test]
async fn a_full_store_refuses_openly_and_loses_nothing() {
    let nats = Nats::start_with(NatsConfig { extra: account("-1"), ..NatsConfig::default() }).await;
    let site = Site(Cluster::on(JETJOB, nats));
    let admin = site.admin().args(&FEW_PARTITIONS).start().await;
    site.executor("site", "one").start();
    site.start_ticking().await;
    let held = site.start_held_run().await;

    site.nats().reload(&account("1"));
    wait_until_unready(&admin, "limits exceeded").await;
    admin.wait_for_output("limits exceeded").await;
    site.finish_held_run().await;
    assert_writes_fail_openly(&admin).await;

    site.nats().reload(&account("-1"));
    admin.wait_until_ready().await;
    site.assert_held_run_succeeds_once(&held).await;
    site.assert_every_tick_counts_once().await;
}

#[tokio::test]
async fn runs_start_while_the_queue_of_triggers_delivers_nothing() {
    let site = Site(Cluster::new(JETJOB).await);
    site.admin().args(&FEW_PARTITIONS).start().await;
    let proxy = Proxy::start(site.nats()).await;
    let pulls = proxy.drop_messages(Messages::to_server("$JS.API.CONSUMER.MSG.NEXT."));
    site.executor("site", "one").through(&proxy).start();
    site.start_ticking().await;
    site.assert_every_tick_counts_once().await;
    assert!(pulls.hits() > 0);
}

#[tokio::test]
async fn jobs_go_on_when_every_answer_of_nats_takes_over_a_second() {
    let site = Site(Cluster::new(JETJOB).await);
    let proxy = Proxy::start(site.nats()).await;
    site.admin().args(&FEW_PARTITIONS).through(&proxy).start().await;
    site.executor("site", "one").start();
    site.save(script("late", "true", json!({}))).await;
    proxy.slow(Duration::from_millis(550));
    site.api().run_now("site/late").await;
    site.api().wait_for_runs("site/late", |runs| runs.iter().any(|run| run.status == Status::Succeeded)).await;
    assert!(proxy.slowed() > 0);
}
