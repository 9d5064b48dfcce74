use jetjob_protocol::limits::{CONCURRENCY, RESULT_BYTES};

use super::*;

#[test]
fn a_list_is_resent_unchanged_while_later_results_gather() {
    let mut bench = Bench::new(3);
    bench.start(0..3);
    bench.succeed(0..1);
    let sent = |bench: &mut Bench| take!(bench, Callback { id, callback, ticket, .. } => (id, callback, ticket));
    let [(first_id, first, ticket)] = sent(&mut bench).try_into().unwrap();
    bench.succeed(1..3);
    bench.core.handle_ack(ticket, 0, 0);
    bench.pass(500);
    let [(again_id, again, _)] = sent(&mut bench).try_into().unwrap();
    assert_eq!((&again_id, again), (&first_id, first));
    bench.ack(ticket);
    let [(next_id, next, _)] = sent(&mut bench).try_into().unwrap();
    assert_ne!(next_id, first_id);
    assert_eq!(next.results.len(), 2);
    let heartbeat = bench.next_heartbeat();
    assert_eq!((heartbeat.holding, heartbeat.free), (ids(1..3), 3));
}

#[test]
fn an_ack_from_an_earlier_connection_does_not_count() {
    let mut bench = Bench::new(1);
    bench.start(0..1);
    bench.succeed(0..1);
    let ticket = take!(bench, Callback { ticket, .. } => ticket)[0];
    bench.core.handle_disconnected();
    bench.ack(ticket);
    bench.core.handle_connected(0);
    bench.ack(ticket);
    assert_eq!(bench.outcomes(), [(0, Outcome::Succeeded)]);
}

#[test]
fn only_results_that_linger_are_saved_and_a_file_goes_with_its_last_result() {
    let mut bench = Bench::new(3);
    bench.start(0..2);
    bench.start(1_000_000..1_000_001);
    bench.succeed(0..1);
    bench.reports();
    bench.pass(1000);
    bench.succeed(1..2);
    bench.succeed(1_000_000..1_000_001);
    bench.pass(199);
    assert_eq!(take!(bench, Save { .. } => ()), []);
    bench.pass(1);
    let [(file, 2)] = take!(bench, Save { file, results } => (file, results.len()))[..] else { panic!() };
    let tickets = take!(bench, Callback { ticket, .. } => ticket);
    bench.ack(tickets[0]);
    assert!(take!(bench, Forget { .. } => ()).is_empty());
    bench.ack(tickets[1]);
    assert_eq!(take!(bench, Forget { file } => file), [file]);
}

#[test]
fn huge_messages_are_cut_and_their_lists_fit_a_nats_message() {
    let mut bench = Bench::new(50);
    bench.start(0..50);
    (0..50).for_each(|run| bench.end(run, Ending::Failed("\u{1}".repeat(20_000))));
    let mut reported = 0;
    while let Some((callback, ticket)) = take!(bench, Callback { callback, ticket, .. } => (callback, ticket)).pop() {
        assert!(serde_json::to_vec(&callback).unwrap().len() < 400 * 1024);
        for report in callback.results {
            assert!(report.message.len() <= RESULT_BYTES && report.message.ends_with("[cut from 20000 bytes]"));
            reported += 1;
        }
        bench.ack(ticket);
    }
    assert_eq!(reported, 50);
}

#[test]
fn it_takes_no_work_while_too_many_results_are_unsent() {
    let (mut bench, full) = (Bench::new(CONCURRENCY), UNSENT_RESULTS as u64);
    bench.start(0..full);
    bench.succeed(0..full);
    bench.pull(full..full + 1);
    assert_eq!(bench.request().0.hand_back, [id(full)]);
    assert_eq!(bench.reports().len(), UNSENT_RESULTS);
    bench.start(full..full + 1);
}

#[test]
fn the_largest_heartbeat_fits_a_nats_message_and_progress_takes_turns() {
    let handlers = (0..HANDLER_LIST_BYTES / 258).map(|n| format!("{n:0255}").into()).chain(["work".into()]).collect();
    let predecessors = (0..200).map(|n| Predecessor { instance: format!("{n:064}").into(), results: vec![] });
    let config = Config { handlers, name: "\"".repeat(255).into(), ..config(CONCURRENCY) };
    let mut bench = Bench::with(config, predecessors.collect());
    bench.core.declare(vec!["x".repeat(jetjob_protocol::limits::DECLARED_BYTES).into()]);
    bench.start(0..9_999);
    bench.succeed(0..9_999);
    bench.start(10_000..20_000);
    (10_000..20_000).for_each(|run| bench.core.handle_progress(id(run), 200, "x".repeat(1000)));
    let (mut heartbeat, next) = (bench.next_heartbeat(), bench.next_heartbeat());
    assert_eq!((heartbeat.holding.len(), heartbeat.progress[0].1.percent), (19_999, 100));
    assert_eq!(next.progress[0].0.run, heartbeat.progress.last().unwrap().0.run + 1);

    let longest = AttemptId { partition: 255, run: 10_u64.pow(14), shard: u16::MAX, serial: u32::MAX };
    heartbeat.holding.fill(longest);
    heartbeat.progress.iter_mut().for_each(|(attempt, _)| *attempt = longest);
    let bytes = serde_json::to_vec(&heartbeat).unwrap().len();
    assert!(bytes + 200 < 1024 * 1024, "{bytes}");
}

#[test]
fn a_successor_names_its_predecessor_only_after_sending_its_results() {
    let mut old = Bench::new(1);
    old.start(0..1);
    old.succeed(0..1);
    old.pass(200);
    let results = take!(old, Save { results, .. } => results).concat();
    let left = Predecessor { instance: "i1".into(), results };
    let mut bench = Bench::with(Config { instance: "i2".into(), ..config(1) }, vec![left]);
    let heartbeat = bench.next_heartbeat();
    assert_eq!((heartbeat.replaces, heartbeat.holding), (vec![], vec![]));
    assert!(!bench.seen.iter().any(|output| matches!(output, Output::ForgetPredecessors | Output::Save { .. })));
    let (callback, ticket) = take!(bench, Callback { callback, ticket, .. } => (callback, ticket)).remove(0);
    assert_eq!((callback.executor.as_str(), callback.results[0].attempt), ("i1", id(0)));
    bench.ack(ticket);
    assert_eq!(bench.heartbeats()[0].replaces, ["i1"]);
    assert!(bench.seen.contains(&Output::ForgetPredecessors));
}
