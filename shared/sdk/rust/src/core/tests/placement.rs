use super::*;
use crate::core::backlog::BACKLOG_ITEMS;

fn ranked(offers: &[(u64, i64)]) -> Directive {
    let offers = offers.iter().map(|&(run, rank)| Offer { attempt: id(run), handler: "work".into(), rank });
    Directive::Trigger(Trigger { offers: offers.collect(), ..trigger(0..0) })
}

/// Refuses every request until no more come, and returns the runs that were asked for.
fn asked(bench: &mut Bench) -> Vec<u64> {
    let mut runs = Vec::new();
    while let Some((request, ticket)) = bench.requests().pop() {
        runs.extend(request.start.iter().map(|attempt| attempt.run));
        bench.reply(ticket, StartReply { granted: vec![], refused: request.start, ..Default::default() });
    }
    runs
}

#[test]
fn offers_start_by_rank_and_then_by_arrival_and_a_repeat_changes_nothing() {
    let mut bench = Bench::new(1);
    bench.direct(ranked(&[(1, 5), (2, 0), (3, -1), (4, 5)]));
    bench.direct(ranked(&[(5, 0), (4, -9), (2, 0), (6, -2)]));
    assert_eq!(asked(&mut bench), [3, 6, 2, 5, 1, 4]);
}

#[test]
fn in_a_full_backlog_a_better_offer_pushes_out_the_worst() {
    let (mut bench, full) = (Bench::new(1000), BACKLOG_ITEMS as u64);
    let offers = (1..=full).map(|run| (run, 1)).chain([(0, 0), (full + 1, 1)]);
    bench.direct(ranked(&Vec::from_iter(offers)));
    assert_eq!(asked(&mut bench), Vec::from_iter(0..full));
}

#[test]
fn a_reserved_executor_says_so_and_takes_only_directed_offers() {
    let mut bench = Bench::with(Config { labels: "gpu=a100".parse().unwrap(), reserved: true, ..config(2) }, vec![]);
    let beat = bench.next_heartbeat();
    assert_eq!((beat.labels.to_string(), beat.reserved, beat.free), ("gpu=a100".into(), true, 2));
    bench.direct(ranked(&[(1, 0)]));
    assert_eq!(asked(&mut bench), [1]);
    assert_eq!(take!(bench, Pull { .. } => ()), []);
}
