use jetjob_protocol::subjects;
use jetjob_protocol::wire::{Grant, Outcome};
use jetjob_sdk::{CancellationToken, Context, Failure};
use jetjob_testkit::{Messages, Nats, Proxy, eventually};

use crate::owner::{Host, Owner, Running, grant, run};

/// An executor behind a proxy, with a handler that has started and ends when `finish` is cancelled.
struct Scene {
    nats: Nats,
    host: Host,
    owner: Owner,
    proxy: Proxy,
    finish: CancellationToken,
}

async fn scene(lease_ms: Option<i64>) -> (Scene, Running) {
    let (nats, host) = (Nats::start().await, Host::new());
    let (owner, proxy) = (Owner::start(&nats).await, Proxy::start(&nats).await);
    let finish = CancellationToken::new();
    let finished = finish.clone();
    let executor = run(host.executor(&proxy.url()).handler("wait", move |ctx| wait(ctx, finished.clone())));
    owner.offer(vec![Grant { lease_ms, ..grant(0, "wait", "") }]).await;
    eventually("the handler to start", async || owner.log().await.pop()).await;
    (Scene { nats, host, owner, proxy, finish }, executor)
}

async fn wait(ctx: Context, finished: CancellationToken) -> Result<String, Failure> {
    ctx.log("started");
    finished.run_until_cancelled(ctx.cancelled()).await.map_or(Ok(()), |()| Err("stopped"))?;
    ctx.log("finished");
    Ok("done".into())
}

impl Scene {
    async fn wait_for_files(&self, count: usize) {
        eventually("result files", async || (self.host.result_files() == count).then_some(())).await;
    }
}

#[tokio::test]
async fn a_run_that_ends_during_an_outage_delivers_its_result_and_log_afterwards() {
    let (scene, executor) = scene(None).await;
    scene.proxy.cut();
    scene.finish.cancel();
    scene.wait_for_files(1).await;
    scene.proxy.heal();
    assert_eq!(scene.owner.reports(1).await[0].message, "done");
    scene.wait_for_files(0).await;
    scene.owner.offer(vec![grant(1, "wait", "")]).await;
    scene.owner.reports(2).await;
    executor.stop().await;
    let log: Vec<_> = scene.owner.log().await.into_iter().map(|line| line.text).collect();
    assert_eq!(log, ["started", "finished", "started", "finished"]);
}

#[tokio::test]
async fn a_successor_sends_what_was_left_under_the_old_instance() {
    let (scene, executor) = scene(None).await;
    let (old, _) = scene.owner.heartbeat(|_| true).await;
    scene.proxy.cut();
    scene.finish.cancel();
    executor.stop().await;
    assert_eq!((scene.host.result_files(), scene.owner.callbacks().await), (1, vec![]));

    let successor = run(scene.host.executor(&scene.nats.url()));
    let (new, heartbeat) = scene.owner.heartbeat(|beat| !beat.replaces.is_empty()).await;
    let [callback] = scene.owner.callbacks().await.try_into().unwrap();
    assert_eq!((&*callback.executor, &*callback.results[0].message), (&*old, "done"));
    assert_eq!(heartbeat.replaces, [&*old]);
    assert_ne!(new, old);
    successor.stop().await;
    assert_eq!(scene.host.result_files(), 0);
}

#[tokio::test]
async fn another_cluster_is_refused_and_gets_no_result() {
    let (scene, executor) = scene(None).await;
    let other = Nats::start().await;
    let stranger = Owner::start(&other).await;
    scene.proxy.redirect(&other);
    let checks = scene.proxy.count_messages(Messages::to_server(subjects::READ_CLUSTER));
    checks.wait_for_hits(2).await;
    let sent = scene.proxy.count_messages(Messages::to_server("jetjob."));
    scene.finish.cancel();
    scene.wait_for_files(1).await;
    checks.wait_for_hits(checks.hits() + 6).await;
    assert_eq!((sent.hits(), stranger.callbacks().await), (0, vec![]));
    scene.proxy.redirect(&scene.nats);
    assert_eq!(scene.owner.reports(1).await[0].outcome, Outcome::Succeeded);
    executor.stop().await;
}

#[tokio::test]
async fn a_silent_link_ends_a_leased_handler() {
    let (scene, executor) = scene(Some(6000)).await;
    scene.proxy.black_hole();
    scene.wait_for_files(1).await;
    scene.proxy.heal();
    assert_eq!(scene.owner.reports(1).await[0].outcome, Outcome::Disconnected);
    executor.stop().await;
}
