use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use jetjob_protocol::wire::{Cancel, Directive, ExecutorState, Grant, Outcome};
use jetjob_protocol::{Timestamp, WIRE, subjects};
use jetjob_sdk::{CancellationToken, Context, Error, Failure};
use jetjob_testkit::{Messages, Nats, Proxy, eventually};

use crate::owner::{APP, EARLY_MS, Host, Owner, grant, run};

async fn act(ctx: Context) -> Result<String, Failure> {
    match ctx.params() {
        "shard" => Ok(format!("{} on {}", ctx.shard_index(), ctx.executor_name())),
        "give up" => Err(Failure::give_up("hopeless")),
        "later" => Err(Failure::later(Duration::from_secs(9), "busy")),
        "panic" => panic!("at {}", ctx.job()),
        "wait" => {
            ctx.progress(40, "waiting");
            ctx.cancelled().await;
            Err(format!("{:?}", ctx.stop_reason().unwrap()).into())
        }
        "hang" => std::future::pending().await,
        number => Ok(number.parse::<u8>()?.to_string()),
    }
}

#[tokio::test]
async fn an_executor_that_starts_before_any_admin_reports_each_way_a_handler_ends() {
    let (nats, host) = (Nats::start().await, Host::new());
    let proxy = Proxy::start(&nats).await;
    let looked = proxy.count_messages(Messages::to_server(subjects::READ_CLUSTER));
    let executor = run(host.executor(&proxy.url()).handler("act", act));
    looked.wait_for_hits(2).await;
    let owner = Owner::start(&nats).await;
    let params = (0..).zip(["shard", "7", "x", "give up", "later", "panic"]);
    let sharded = |(run, params)| Grant { shard_index: 1, shard_total: 2, ..grant(run, "act", params) };
    owner.offer(params.map(sharded).collect()).await;

    let reports = owner.reports(6).await;
    let seen: Vec<_> = reports.iter().map(|report| (report.outcome, &*report.message, report.shard_ignored)).collect();
    let expected = [
        (Outcome::Succeeded, "1 on one", false),
        (Outcome::Succeeded, "7", true),
        (Outcome::Failed, "invalid digit found in string", true),
        (Outcome::GaveUp, "hopeless", true),
        (Outcome::Later, "busy", true),
        (Outcome::Failed, "the handler panicked: at billing/send", true),
    ];
    assert_eq!((seen, reports[4].after_ms), (expected.to_vec(), Some(9000)));
    executor.stop().await;
    assert_eq!(owner.heartbeat(|beat| beat.state == ExecutorState::Stopped).await.1.holding, []);
    assert_eq!(host.result_files(), 0);
}

#[tokio::test]
async fn kill_timeout_and_shutdown_reach_the_handler_and_malformed_messages_stop_nothing() {
    let (nats, host) = (Nats::start().await, Host::new());
    let owner = Owner::start(&nats).await;
    let executor = run(host.executor(&nats.url()).grace(Duration::ZERO).handler("act", act));
    let (instance, _) = owner.heartbeat(|_| true).await;
    let inbox = format!("{}.{instance}", subjects::inbox_prefix(APP));
    for subject in [
        subjects::trigger(APP),
        subjects::executor(APP, &instance),
        format!("{inbox}.x"),
        format!("{inbox}.start.1.1.1"),
    ] {
        for payload in [&b"\xff"[..], b"", b"{\"trigger\":{}}", b"{\"other\":1}"] {
            owner.client.publish(subject.clone(), payload.into()).await.unwrap();
        }
    }
    let timed = Grant { timeout_ms: Some(50), ..grant(1, "act", "wait") };
    owner.offer(vec![grant(0, "act", "wait"), timed, grant(2, "act", "wait"), grant(3, "act", "hang")]).await;
    let (_, heartbeat) = owner.heartbeat(|beat| beat.progress.len() == 2).await;
    assert_eq!(heartbeat.progress[0].1.percent, 40);
    let kill = Cancel { attempt: heartbeat.progress[0].0, timed_out: false };
    owner.direct(&instance, &Directive::Cancel(vec![kill])).await;
    owner.reports(2).await;
    executor.stop().await;

    let reports = owner.reports(4).await;
    let seen: Vec<_> = reports.iter().map(|report| (report.outcome, &*report.message)).collect();
    let expected = [
        (Outcome::Cancelled, "Killed"),
        (Outcome::TimedOut, "TimedOut"),
        (Outcome::Interrupted, "Interrupted"),
        (Outcome::Interrupted, "the handler was dropped before it returned"),
    ];
    assert_eq!(seen, expected);
}

#[tokio::test]
async fn many_runs_start_once_each_though_messages_are_lost_and_doubled() {
    const RUNS: u64 = 3000;
    let (nats, host) = (Nats::start().await, Host::new());
    let (owner, proxy) = (Owner::start(&nats).await, Proxy::start(&nats).await);
    let faults = [
        proxy.drop_messages(Messages::replies_to("jetjob.start.").first(2)),
        proxy.drop_messages(Messages::replies_to("jetjob.callback.").first(2)),
        proxy.double_messages(Messages::to_server("jetjob.start.")),
        proxy.double_messages(Messages::to_client("jetjob.executor.")),
    ];
    let starts: Arc<Vec<AtomicU64>> = Arc::new((0..RUNS).map(|_| AtomicU64::new(0)).collect());
    let counted = starts.clone();
    let executor = run(host.executor(&proxy.url()).concurrency(200).handler("count", move |ctx: Context| {
        counted[ctx.fencing_token() as usize].fetch_add(1, Ordering::Relaxed);
        async { Ok(()) }
    }));
    let (instance, _) = owner.heartbeat(|_| true).await;
    owner.direct(&instance, &owner.trigger((0..RUNS).map(|run| grant(run, "count", "")).collect())).await;
    assert_eq!(owner.reports(RUNS as usize).await.len(), RUNS as usize);
    executor.stop().await;
    assert!(starts.iter().all(|count| count.load(Ordering::Relaxed) == 1));
    assert!(faults.iter().all(|fault| fault.hits() > 0));
    assert!(owner.callbacks().await.len() < RUNS as usize / 10, "results travel in lists");
}

#[tokio::test]
async fn a_printer_that_waits_for_the_log_loses_nothing_of_more_than_the_buffer_holds() {
    const LINES: usize = 2200;
    let (nats, host) = (Nats::start().await, Host::new());
    let owner = Owner::start(&nats).await;
    let line = |number: usize| format!("{number}{}", "x".repeat(16_000));
    let executor =
        run(host.executor(&nats.url()).log_limit(usize::MAX).handler("print", move |ctx: Context| async move {
            for number in 0..LINES {
                ctx.log_ready().await;
                ctx.log(line(number));
            }
            Ok(())
        }));
    owner.offer(vec![grant(0, "print", "")]).await;
    owner.reports(1).await;
    executor.stop().await;
    assert!(owner.log().await.into_iter().map(|stored| stored.text).eq((0..LINES).map(line)));
}

#[tokio::test]
async fn heartbeats_go_on_while_a_handler_blocks_the_only_thread() {
    let (nats, host) = (Nats::start().await, Host::new());
    let owner = Owner::start(&nats).await;
    let (release, shutdown) = (Arc::new(Barrier::new(2)), CancellationToken::new());
    let blocked = release.clone();
    let executor = host.executor(&nats.url()).handler("block", move |ctx: Context| {
        ctx.progress(1, "blocking");
        blocked.wait();
        async { Ok(()) }
    });
    let running = executor.run(shutdown.clone());
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let thread = std::thread::spawn(move || runtime.block_on(running));
    owner.offer(vec![grant(0, "block", "")]).await;
    owner.heartbeat(|beat| !beat.progress.is_empty()).await;
    release.wait();
    assert_eq!(owner.reports(1).await[0].outcome, Outcome::Succeeded);
    shutdown.cancel();
    eventually("the executor to stop", async || thread.is_finished().then_some(())).await;
    thread.join().unwrap().unwrap();
}

#[tokio::test]
async fn a_newer_cluster_and_a_data_directory_in_use_are_refused() {
    let (nats, host) = (Nats::start().await, Host::new());
    let proxy = Proxy::start(&nats).await;
    let looked = proxy.count_messages(Messages::to_server(subjects::READ_CLUSTER));
    let waiting = run(host.executor(&proxy.url()));
    looked.wait_for_hits(1).await;
    let second = host.executor(&nats.url()).run(CancellationToken::new()).await;
    assert!(matches!(second, Err(Error::DataDirTaken(_))), "{second:?}");
    waiting.stop().await;

    let _owner = Owner::start_with_format(&nats, WIRE + 1).await;
    let third = host.executor(&nats.url()).run(CancellationToken::new()).await;
    assert!(matches!(third, Err(Error::NewerCluster(_))), "{third:?}");
}

#[tokio::test]
async fn a_grant_that_comes_early_waits_as_long_as_the_owner_says_although_the_clocks_are_a_day_apart() {
    let (nats, host) = (Nats::start().await, Host::new());
    let owner = Owner::start(&nats).await;
    let now = async |_: Context| Ok::<_, Failure>(Timestamp::now().to_string());
    let _executor = run(host.executor(&nats.url()).handler("early", now));
    for (number, apart) in [-86_400_000, 86_400_000].into_iter().enumerate() {
        let offered_at = Timestamp::now();
        owner.offer(vec![Grant { scheduled_at: Some(offered_at + apart), ..grant(number as u64, "early", "") }]).await;
        let started_at: Timestamp = owner.reports(number + 1).await[number].message.parse().unwrap();
        assert!(started_at - offered_at >= EARLY_MS - 2, "{offered_at} to {started_at}");
    }
}
