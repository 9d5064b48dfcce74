//! An executor's kill ends everything under a `jobId`.

use std::collections::HashSet;

use jetjob_messages::Code;
use jetjob_testkit::{Proxy, Status, eventually, json};

use crate::fake::Dialect;
use crate::site::Site;

#[tokio::test]
async fn a_kill_hits_no_run_beside_it_and_none_after_it() {
    let (site, _bridge, fake) = Site::small().await;
    site.job("billing/work", json!({"overlap": "parallel"})).await;
    let mut job_ids = HashSet::new();
    for params in ["a", "b", "c", "d"] {
        let (id, run) = (site.run("billing/work", params).await, fake.started(params).await);
        job_ids.insert(run["jobId"].as_i64().unwrap());
        fake.finish(&run, 200, "").await;
        site.api.wait_for_status(id, Status::Succeeded).await;
    }
    assert!(job_ids.len() < 4, "each new jobId costs a Java executor a thread");

    let (victim, beside) = (site.run("billing/work", "victim").await, site.run("billing/work", "beside").await);
    let (_, beside_run) = (fake.started("victim").await, fake.started("beside").await);
    site.kill(&victim).await;
    site.api.wait_for_status(victim, Status::Cancelled).await;
    assert!(fake.is_running(&beside_run));

    // This one ends by itself while its kill is on the way.
    fake.books().held_kills = Some(Vec::new());
    site.kill(&beside).await;
    let late = eventually("the kill", async || fake.books().held_kills.as_ref()?.first().cloned()).await;
    fake.finish(&beside_run, 200, "").await;
    site.api.wait_for_run(beside, |run| run.attempts[0].status == Status::Succeeded).await;
    site.wait_for_no_records().await;
    let mut later = Vec::new();
    for params in ["e", "f", "g", "h"] {
        site.run("billing/work", params).await;
        later.push(fake.started(params).await);
    }
    fake.kill(&late);
    assert!(later.iter().all(|run| fake.is_running(run)));
}

#[tokio::test]
async fn a_bridge_that_loses_nats_kills_only_what_asks_for_that() {
    let site = Site::start().await;
    let proxy = Proxy::start(site.cluster.nats()).await;
    let bridge = site.bridge_on(&proxy.url(), &[]).await;
    let fake = site.fake(Dialect::Java24, "billing", &[&bridge]).await;
    site.job("billing/leased", json!({"on_disconnect": "cancel", "lost_after": "9s"})).await;
    site.job("billing/free", json!({"lost_after": "1h"})).await;
    let (leased, free) = (site.run("billing/leased", "leased").await, site.run("billing/free", "free").await);
    let (leased_run, free_run) = (fake.started("leased").await, fake.started("free").await);

    proxy.cut();
    eventually("the kill", async || (!fake.is_running(&leased_run)).then_some(())).await;
    assert!(fake.is_running(&free_run));
    proxy.heal();
    let run = site.api.wait_for_run(leased, |run| run.attempts[0].status == Status::Failed).await;
    assert_eq!(run.attempts[0].reason.as_ref().unwrap().code, Code::Disconnected);
    fake.finish(&free_run, 200, "").await;
    site.api.wait_for_status(free, Status::Succeeded).await;
}
