use futures_util::TryStreamExt;
use jetjob_testkit::{Cluster, Nats, Status, eventually};

use crate::support::*;

async fn wait_for_current_replicas(nats: &Nats, count: usize) {
    let mut jetstream = jetstream(&nats.client().await);
    jetstream.set_timeout(std::time::Duration::from_secs(2));
    eventually(&format!("{count} current replicas of each stream"), async || {
        let streams: Vec<_> = jetstream.streams().try_collect().await.ok()?;
        let groups = streams.iter().filter_map(|stream| stream.cluster.as_ref().filter(|group| group.leader.is_some()));
        let whole = groups.filter(|group| 1 + group.replicas.iter().filter(|replica| replica.current).count() == count);
        (whole.count() == streams.len() && streams.len() >= 16).then_some(())
    })
    .await;
}

async fn assert_nothing_lost(cluster: &Cluster) {
    wait_for_a_new_tick(cluster).await;
    assert_each_tick_ran_once(cluster);
    let last = ticks(cluster).last().unwrap().0;
    let is_earlier = |run: &&jetjob_testkit::Run| run.scheduled_at <= Some(last);
    let have_ended = |runs: &[jetjob_testkit::Run]| {
        runs.iter().any(|run| run.scheduled_at == Some(last))
            && runs.iter().filter(is_earlier).all(|run| run.status.has_ended())
    };
    let runs = cluster.api().wait_for_runs("demo/tick", have_ended).await;
    for run in runs.iter().filter(is_earlier) {
        assert_eq!(run.status, Status::Succeeded, "{run:#?}");
    }
    assert_eq!(runs.iter().filter(is_earlier).count(), ticks(cluster).iter().filter(|(due, _)| *due <= last).count());
}

#[tokio::test]
async fn raising_the_replicas_of_a_live_cluster_lets_it_outlast_the_first_copy() {
    let cluster = Cluster::on_nats_cluster(JETJOB, shipped_cluster(["", "", ""]).await);
    cluster.admin().args(&["--stream-replicas", "1", "--partitions", "2"]).start().await;
    cluster.executor("demo", "one").start();
    cluster.api().put_job(ticking_job(&cluster)).await;
    wait_for_a_new_tick(&cluster).await;
    wait_for_current_replicas(cluster.nats(), 1).await;
    let first_copy = cluster.nats_cluster().leader_of("JETJOB_JOURNAL").await;

    cluster.admin().args(&["--stream-replicas", "3"]).start().await;
    wait_for_current_replicas(cluster.nats(), 3).await;
    first_copy.wipe();
    assert_nothing_lost(&cluster).await;

    first_copy.restart().await;
    wait_for_current_replicas(first_copy, 3).await;
    assert_nothing_lost(&cluster).await;
}

#[tokio::test]
async fn restarting_every_process_in_turn_loses_nothing() {
    let cluster = Cluster::on_nats_cluster(JETJOB, shipped_cluster(["", "", ""]).await);
    let admins = [start_admin(&cluster).await, start_admin(&cluster).await];
    let executors = ["one", "two"].map(|name| cluster.executor("demo", name).start());
    cluster.api().wait_for_executors("demo", 2).await;
    cluster.api().put_job(ticking_job(&cluster)).await;
    wait_for_a_new_tick(&cluster).await;

    for node in &cluster.nats_cluster().nodes {
        node.stop().await;
        node.restart().await;
        wait_for_current_replicas(node, 3).await;
        wait_for_a_new_tick(&cluster).await;
    }
    for admin in &admins {
        assert!(admin.stop().await.success());
        admin.restart().await;
    }
    for executor in &executors {
        assert!(executor.stop().await.success());
        executor.restart();
        wait_for_a_new_tick(&cluster).await;
    }
    assert_nothing_lost(&cluster).await;
}
