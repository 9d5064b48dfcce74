use jetjob_protocol::wire::GRANT_FRESH_FOR_MS;

use super::*;
use crate::core::asks::GIVE_UP_AFTER_MS;
use crate::core::backlog::BACKLOG_ITEMS;

#[test]
fn it_asks_for_what_it_has_a_slot_and_a_handler_for_and_hands_back_the_rest() {
    let mut bench = Bench::new(2);
    let mut offered = trigger(0..4);
    offered.offers[0].handler = "unknown".into();
    bench.core.handle_pulled(Some(offered)).unwrap();
    let (request, _) = bench.request();
    assert_eq!((request.start, request.hand_back), (ids(1..3), vec![id(0), id(3)]));
    assert_eq!((request.nonce, request.free), (1, 0));
    assert_eq!(take!(bench, Pull { .. } => ()), []);
}

#[test]
fn it_pulls_again_at_once_but_pauses_while_there_is_no_consumer() {
    let mut bench = Bench::new(1);
    let pulls = |bench: &mut Bench| take!(bench, Pull { ticket, .. } => ticket);
    let [first] = pulls(&mut bench)[..] else { panic!() };
    bench.core.handle_pull_ended(first, false, 0);
    assert_eq!(pulls(&mut bench), []);
    bench.pass(250);
    let [second] = pulls(&mut bench)[..] else { panic!() };
    bench.core.handle_pull_ended(second, true, 250);
    assert_eq!(pulls(&mut bench).len(), 1);
    bench.core.handle_pulled(None).unwrap();
    assert_eq!(pulls(&mut bench).len(), 1);
    bench.pass(2500);
    assert_eq!(pulls(&mut bench).len(), 1, "a pull that is never answered is replaced");
}

#[test]
fn a_request_is_repeated_under_its_nonce_until_all_of_it_is_settled() {
    let mut bench = Bench::new(5);
    bench.pull(0..3);
    let (first, _) = bench.request();
    bench.pass(250);
    let (repeat, ticket) = bench.request();
    assert_eq!(repeat, first);
    bench.reply(ticket, StartReply { granted: vec![grant(id(0))], refused: vec![id(1)], ..Default::default() });
    let (rest, ticket) = bench.request();
    assert_eq!((rest.nonce, &rest.start), (first.nonce, &ids(2..3)));
    bench.reply(ticket, granting(&rest.start));
    assert_eq!(bench.next_heartbeat().holding, [id(0), id(2)]);
    assert_eq!(bench.requests(), []);
}

#[test]
fn a_grant_is_used_once_however_often_it_arrives() {
    let mut bench = Bench::new(5);
    bench.pull(0..1);
    let (_, ticket) = bench.request();
    bench.reply(ticket, granting(&[id(0), id(0), id(9)]));
    bench.reply(ticket, granting(&[id(0)]));
    bench.pull(0..1);
    bench.succeed(0..1);
    bench.pull(0..1);
    assert_eq!(bench.requests(), []);
    assert_eq!(bench.outcomes(), [(0, Outcome::Succeeded)]);
    bench.pull(0..1);
    assert_eq!(bench.request().0.nonce, 2);
    bench.reply(ticket, granting(&[id(0)]));
    assert_eq!(bench.started(), [id(0)]);
}

#[test]
fn a_grant_is_judged_by_the_send_it_answers() {
    let mut bench = Bench::new(1);
    bench.pull(0..1);
    let (_, first) = bench.request();
    bench.pass(GRANT_FRESH_FOR_MS + 1);
    bench.reply(first, granting(&[id(0)]));
    assert_eq!(bench.started(), []);
    let (_, latest) = bench.requests().pop().unwrap();
    bench.reply(Ticket::parse(&latest.to_string()).unwrap(), granting(&[id(0)]));
    assert_eq!(bench.started(), [id(0)]);
}

#[test]
fn a_grant_from_before_a_reconnect_is_not_believed() {
    let mut bench = Bench::new(1);
    bench.pull(0..1);
    let (_, ticket) = bench.request();
    bench.core.handle_disconnected();
    bench.reply(ticket, granting(&[id(0)]));
    bench.core.handle_connected(0);
    bench.reply(ticket, granting(&[id(0)]));
    assert_eq!(bench.started(), []);
}

#[test]
fn a_grant_for_a_handler_it_lacks_is_handed_back() {
    let mut bench = Bench::new(1);
    bench.pull(0..1);
    let (_, ticket) = bench.request();
    bench.reply(
        ticket,
        StartReply {
            granted: vec![Grant { handler: "new".into(), ..grant(id(0)) }],
            refused: vec![],
            ..Default::default()
        },
    );
    assert_eq!((bench.started(), bench.outcomes()), (vec![], vec![(0, Outcome::HandedBack)]));
}

#[test]
fn asks_gather_behind_a_request_without_holding_up_other_partitions() {
    let mut bench = Bench::new(10);
    bench.pull(0..1);
    let (_, ticket) = bench.request();
    bench.pull(1..2);
    bench.pull(2..3);
    bench.pull(1_000_000..1_000_001);
    assert_eq!(bench.request().0.start, [id(1_000_000)]);
    bench.reply(ticket, granting(&[id(0)]));
    let (gathered, _) = bench.request();
    assert_eq!((gathered.start, gathered.nonce), (ids(1..3), 3));
    bench.pull(3..4);
    bench.pass(250);
    assert!(bench.requests().iter().any(|(request, _)| request.start == [id(3)]), "an overdue request blocks nothing");
}

#[test]
fn a_silent_partition_does_not_keep_its_slots() {
    let mut bench = Bench::new(1);
    bench.pull(0..1);
    bench.pass(GIVE_UP_AFTER_MS);
    let (_, latest) = bench.requests().pop().unwrap();
    bench.reply(latest, granting(&[id(0)]));
    assert_eq!((bench.started(), bench.outcomes()), (vec![], vec![(0, Outcome::HandedBack)]));
    bench.start(1_000_000..1_000_001);
}

#[test]
fn directed_offers_wait_in_order_and_go_ahead_of_pulled_ones() {
    let mut bench = Bench::new(1);
    bench.start(9..10);
    for _ in 0..2 {
        bench.direct(Directive::Trigger(trigger(0..3)));
    }
    assert_eq!(bench.requests(), []);
    bench.cancel(1);
    bench.succeed(9..10);
    bench.pull(7..8);
    let (request, ticket) = bench.request();
    assert_eq!((request.start, request.hand_back), (vec![id(0)], vec![id(7)]));
    bench.reply(ticket, StartReply { granted: vec![], refused: vec![id(0)], ..Default::default() });
    let (request, ticket) = bench.request();
    assert_eq!(request.start, [id(2)]);
    bench.reply(ticket, StartReply { granted: vec![], refused: vec![id(2)], ..Default::default() });
    assert_eq!(bench.requests(), []);
}

#[test]
fn the_backlog_is_bounded() {
    let mut bench = Bench::new(1000);
    bench.direct(Directive::Trigger(trigger(0..20_000)));
    let mut asked = 0;
    while let Some((request, ticket)) = bench.requests().pop() {
        asked += request.start.len();
        bench.reply(ticket, StartReply { granted: vec![], refused: request.start, ..Default::default() });
    }
    assert_eq!(asked, BACKLOG_ITEMS);
}

#[test]
fn a_trigger_that_names_foreign_subjects_is_skipped() {
    let mut bench = Bench::new(1);
    let foreign = [
        "jetjob.journal.0",
        "jetjob.@.other.0",
        "jetjob.@.billing2.0",
        "jetjob.@.billing.0 x",
        "jetjob.@.billing.>",
        "",
    ];
    for subject in foreign {
        let start = Trigger { start: subject.replace('@', "start").into(), ..trigger(0..1) };
        assert_eq!(bench.core.handle_pulled(Some(start)), Err(ForeignSubject));
        let callback = Trigger { callback: subject.replace('@', "callback").into(), ..trigger(0..1) };
        assert_eq!(bench.core.handle_directive(Directive::Trigger(callback), 0), Err(ForeignSubject));
    }
    assert_eq!(bench.requests(), []);
}

#[test]
fn a_drained_executor_says_so_and_takes_nothing_until_told_otherwise() {
    let mut bench = Bench::new(5);
    bench.pull(0..1);
    let (_, ticket) = bench.request();
    bench.seen.clear();
    bench.direct(Directive::Drain(true));
    bench.reply(ticket, granting(&[id(0)]));
    bench.pull(1..2);
    bench.direct(Directive::Trigger(trigger(2..3)));
    let (request, _) = bench.request();
    assert_eq!((request.start, request.hand_back), (vec![], vec![id(1)]));
    assert_eq!((bench.started(), bench.outcomes()), (vec![], vec![(0, Outcome::HandedBack)]));
    assert_eq!(bench.heartbeats()[0].state, ExecutorState::Draining);
    assert_eq!(bench.seen, []);
    bench.direct(Directive::Drain(false));
    assert_eq!(bench.heartbeats()[0].state, ExecutorState::Online);
    bench.start(3..4);
}

#[test]
fn a_grant_that_comes_early_has_a_moment_between_its_request_and_its_reply_and_times_out_from_there() {
    let mut bench = Bench::new(1);
    bench.pull(0..1);
    let (request, ticket) = bench.request();
    assert!(request.waits);
    bench.pass(7);
    let (granted, wall) = (vec![Grant { timeout_ms: Some(50), ..grant(id(0)) }], Timestamp(9000));
    let wait = Some(jetjob_protocol::wire::Wait { until: wall, ms: 100 });
    bench.reply(ticket, StartReply { granted, wait, ..Default::default() });
    assert_eq!(take!(bench, Run(_, moment) => moment), [Some(Moment { wall, earliest: 99, latest: 107 })]);
    bench.pass(149);
    assert_eq!(take!(bench, Stop { reason, .. } => reason), []);
    bench.pass(1);
    assert_eq!(take!(bench, Stop { reason, .. } => reason), [Stop::TimedOut]);
}
