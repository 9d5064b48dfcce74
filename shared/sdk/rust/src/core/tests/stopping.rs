use super::*;

fn aborts(bench: &mut Bench) -> Vec<AttemptId> {
    take!(bench, Abort(attempt) => attempt)
}

fn with_lease(lease_ms: i64) -> Bench {
    let mut bench = Bench::new(1);
    bench.start_with(0..1, |grant| grant.lease_ms = Some(lease_ms));
    bench
}

#[test]
fn a_handler_that_ignores_its_timeout_is_still_running() {
    let mut bench = Bench::new(1);
    bench.start_with(0..1, |grant| grant.timeout_ms = Some(1000));
    bench.pass(999);
    assert_eq!(bench.stops(), []);
    bench.pass(1);
    bench.cancel(0);
    bench.pass(600_000);
    assert_eq!((bench.stops(), aborts(&mut bench), bench.outcomes()), (vec![(0, Stop::TimedOut)], vec![], vec![]));
    let heartbeat = bench.next_heartbeat();
    assert_eq!((heartbeat.holding, heartbeat.free), (vec![id(0)], 0));
    bench.end(0, Ending::Failed("stopped".into()));
    assert_eq!(bench.outcomes(), [(0, Outcome::TimedOut)]);
}

#[test]
fn after_a_kill_success_stands_and_any_failure_is_a_cancellation() {
    let mut bench = Bench::new(3);
    bench.start(0..3);
    for run in [0, 1, 1] {
        bench.cancel(run);
    }
    assert_eq!(bench.stops(), [(0, Stop::Killed), (1, Stop::Killed)]);
    bench.succeed(0..1);
    for run in [1, 2] {
        bench.end(run, Ending::Later { after_ms: 7, message: "busy".into() });
    }
    let reports: Vec<_> = bench.reports().iter().map(|report| (report.outcome, report.after_ms)).collect();
    assert_eq!(reports, [(Outcome::Succeeded, None), (Outcome::Cancelled, None), (Outcome::Later, Some(7))]);
}

#[test]
fn a_cancel_that_overtakes_the_grant_keeps_the_handler_from_starting() {
    let mut bench = Bench::new(1);
    bench.pull(0..1);
    let (_, ticket) = bench.request();
    bench.cancel(0);
    bench.reply(ticket, granting(&[id(0)]));
    assert_eq!((bench.started(), bench.outcomes()), (vec![], vec![(0, Outcome::HandedBack)]));
}

#[test]
fn a_short_cut_changes_nothing_whenever_it_begins() {
    for begins in (0..2500).step_by(99) {
        let mut bench = with_lease(6000);
        bench.pass(10_000 + begins);
        bench.core.handle_disconnected();
        bench.pass(3000);
        bench.core.handle_connected(bench.now);
        bench.pass(20_000);
        assert_eq!(bench.stops(), [], "{begins}");
    }
}

#[test]
fn a_long_cut_ends_the_handler_inside_its_lease() {
    for (lease, reserve) in [(6000, 2000), (60_000, 5000)] {
        let mut bench = with_lease(lease);
        bench.pass(10_000);
        bench.stores_heartbeats = false;
        bench.pass(lease - reserve - 1);
        assert_eq!(bench.stops(), []);
        bench.pass(1);
        let [(Stop::Disconnected, by)] = take!(bench, Stop { reason, by, .. } => (reason, by))[..] else { panic!() };
        bench.pass(by - bench.now);
        assert_eq!(aborts(&mut bench), []);
        bench.pass(10_000 + lease - 100 - bench.now);
        assert_eq!((aborts(&mut bench), bench.outcomes()), (vec![id(0)], vec![]));
        bench.end(0, Ending::Dropped);
        assert_eq!(bench.outcomes(), [(0, Outcome::Disconnected)]);
    }
}

#[test]
fn a_lease_also_binds_a_handler_that_was_killed() {
    let mut bench = with_lease(6000);
    bench.cancel(0);
    bench.core.handle_disconnected();
    bench.pass(5999);
    assert_eq!(aborts(&mut bench), [id(0)]);
}

#[test]
fn a_lease_that_ended_during_a_pause_is_not_renewed_afterwards() {
    let mut bench = with_lease(6000);
    bench.stores_heartbeats = false;
    bench.pass(3900);
    let ticket = take!(bench, Heartbeat { ticket, .. } => ticket).pop().unwrap();
    bench.now = 6500;
    bench.ack(ticket);
    assert_eq!((bench.stops(), aborts(&mut bench)), (vec![(0, Stop::Disconnected)], vec![id(0)]));
}

#[test]
fn shutdown_finishes_what_it_can_interrupts_the_rest_and_says_stopped() {
    let mut bench = Bench::new(5);
    bench.start(0..3);
    bench.pull(3..4);
    bench.request();
    bench.seen.clear();
    bench.core.handle_shutdown(30_000, 0);
    assert_eq!(bench.heartbeats()[0].state, ExecutorState::Draining);
    assert_eq!(bench.outcomes(), [(3, Outcome::HandedBack)]);
    bench.pass(29_999);
    bench.succeed(0..1);
    assert_eq!((bench.outcomes(), bench.stops()), (vec![(0, Outcome::Succeeded)], vec![]));
    bench.pass(1);
    assert_eq!(bench.stops(), [(1, Stop::Interrupted), (2, Stop::Interrupted)]);
    bench.end(1, Ending::Failed("stopped".into()));
    assert_eq!(bench.outcomes(), [(1, Outcome::Interrupted)]);
    bench.pass(6000);
    assert_eq!(aborts(&mut bench), [id(2)]);
    bench.end(2, Ending::Dropped);
    bench.poll();
    assert!(!bench.core.has_stopped());
    assert_eq!(bench.outcomes(), [(2, Outcome::Interrupted)]);
    let last = bench.heartbeats().pop().unwrap();
    assert_eq!((last.state, last.holding), (ExecutorState::Stopped, vec![]));
    assert_eq!((bench.core.has_stopped(), bench.core.next_wake()), (true, None));
    assert_eq!(bench.seen, []);
}

#[test]
fn shutdown_without_nats_leaves_results_on_disk_and_never_reports_a_handler_that_still_runs() {
    let mut bench = Bench::new(3);
    bench.start(0..3);
    bench.core.handle_disconnected();
    bench.succeed(1..2);
    bench.core.handle_shutdown(i64::MAX, 0);
    bench.core.handle_shutdown(0, 0);
    bench.pass(11_990);
    bench.succeed(0..1);
    bench.pass(10);
    assert!(bench.core.has_stopped());
    assert_eq!(take!(bench, Save { results, .. } => results.len()), [1, 1]);
    assert_eq!(bench.core.running(), 1);
}

#[test]
fn heartbeats_give_the_grace_at_once_and_again_when_it_is_cut() {
    let mut bench = Bench::new(1);
    bench.start(0..1);
    bench.direct(Directive::Drain(true));
    assert_eq!(bench.next_heartbeat().grace_ms, None);
    let mut grace_after = |asked| {
        bench.pass(100);
        bench.core.handle_shutdown(asked, bench.now);
        bench.heartbeats().iter().map(|beat| beat.grace_ms).collect::<Vec<_>>()
    };
    assert_eq!([30_000, 30_000, 0, 0].map(&mut grace_after), [vec![Some(30_000)], vec![], vec![Some(200)], vec![]]);
    bench.pass(10_000);
    let last = bench.heartbeats().pop().unwrap();
    assert_eq!((last.state, last.grace_ms), (ExecutorState::Stopped, Some(200)));
}
