//! Several admins share the work, and any of them may go at any moment.

use jetjob_jetstream::subjects::TICKS_BUCKET;
use jetjob_testkit::{Admin, Cluster, Status};

use crate::ledger::{Tickers, dues_of, noting, sdk_executor};
use crate::support::*;

async fn admins_and_an_executor(count: usize) -> (Cluster, Vec<Admin>) {
    let cluster = empty_cluster().await;
    cluster.executor(APP, "one").start();
    let admins = cluster.start_admins(count).await;
    (cluster, admins)
}

#[tokio::test]
async fn three_admins_give_each_tick_one_run() {
    let (cluster, admins) = admins_and_an_executor(3).await;
    cluster.executor(APP, "two").start();
    // The partitions are still changing hands when the first ticks are due.
    let tickers = Tickers::scripts(&cluster, 5).await;
    wait_for_even_shares(&admins).await;
    tickers.wait_through(next_second() + 2000).await;
    tickers.assert_history(admins[2].api()).await;
}

#[tokio::test]
async fn killing_admins_neither_loses_nor_doubles_a_tick() {
    let (cluster, admins) = admins_and_an_executor(3).await;
    wait_for_even_shares(&admins).await;
    let tickers = Tickers::scripts(&cluster, 4).await;
    tickers.keep_ticking().await;

    for _ in 0..2 {
        owner_of(&admins, "tick-0").await.kill();
        tickers.keep_ticking().await;
    }
    let returning = admins.iter().find(|admin| !admin.is_running()).unwrap();
    returning.restart().await;
    tickers.keep_ticking().await;
    tickers.assert_history(returning.api()).await;
}

#[tokio::test]
async fn an_admin_frozen_and_thawed_fires_nothing_that_the_others_handled() {
    let cluster = empty_cluster().await;
    let admins = cluster.start_admins(3).await;
    let _executor = sdk_executor(&cluster);
    wait_for_even_shares(&admins).await;
    let tickers = Tickers::handlers(&cluster, 200).await;
    tickers.keep_ticking().await;

    // On a tick, when it has decisions in flight.
    let frozen = owner_of(&admins, "tick-0").await;
    sleep_until(next_second() + 10).await;
    frozen.freeze();
    tickers.wait_through(next_second() + 5000).await;
    frozen.thaw();
    frozen.wait_until_ready().await;
    wait_for_even_shares(&admins).await;
    tickers.keep_ticking().await;
    tickers.assert_history(frozen.api()).await;
}

#[tokio::test]
async fn a_daily_job_runs_once_when_its_owner_is_killed_just_before_the_tick_or_at_it() {
    let (cluster, admins) = admins_and_an_executor(3).await;
    for (name, lead) in [("before", 2000), ("at", 0)] {
        wait_for_even_shares(&admins.iter().filter(|admin| admin.is_running()).cloned().collect::<Vec<_>>()).await;
        let (owner, due) = (owner_of(&admins, name).await, soon());
        cluster.api().put_job(with(noting(name), cron_at(due, "%S %M %H * * ?"))).await;
        sleep_until(due - lead).await;
        owner.kill();

        let api = cluster.api();
        let runs = api.wait_for_runs(&key(name), |runs| runs.iter().any(|run| run.status.has_ended())).await;
        assert_eq!((runs.len(), runs[0].status), (1, Status::Succeeded), "{runs:#?}");
        assert_eq!(next_at(&api, name).await, Some(due + 86_400_000));
        assert_eq!(dues_of(&cluster, name), [due]);
    }
    assert_eq!(dues_of(&cluster, "before").len(), 1);
}

#[tokio::test]
async fn admins_started_at_once_make_one_cluster_and_share_it_evenly() {
    let cluster = empty_cluster().await;
    let admins = cluster.start_admins(5).await;
    wait_for_even_shares(&admins).await;
    let info = overview(admins[0].api()).await.info;
    assert_eq!((info.partitions, info.zone.as_str()), (16, "UTC"));
    for admin in &admins {
        assert_eq!(overview(admin.api()).await.info, info);
        assert!(!admin.output().contains("ERROR"), "{}", admin.output());
    }
}

#[tokio::test]
async fn sigterm_hands_the_partitions_over() {
    let (cluster, admins) = admins_and_an_executor(2).await;
    wait_for_even_shares(&admins).await;
    let tickers = Tickers::scripts(&cluster, 4).await;
    tickers.keep_ticking().await;

    assert_eq!(admins[0].stop().await.code(), Some(0));
    wait_for_even_shares(&admins[1..]).await;
    tickers.keep_ticking().await;
    tickers.assert_history(admins[1].api()).await;

    // With nobody left to take them, the claims show that they were given up and not left to expire.
    assert_eq!(admins[1].stop().await.code(), Some(0));
    let claims = async_nats::jetstream::new(cluster.nats().client().await).get_key_value(TICKS_BUCKET).await.unwrap();
    for partition in 0..16 {
        let claim: serde_json::Value =
            serde_json::from_slice(&claims.get(partition.to_string()).await.unwrap().unwrap()).unwrap();
        assert_eq!(claim.get("owner"), Some(&serde_json::Value::Null), "partition {partition}");
    }
}
