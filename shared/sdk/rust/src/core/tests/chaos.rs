//! Seeded runs in which answers are lost, doubled, late and out of order.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

const SLOTS: usize = 8;

enum Answer {
    Start(Ticket, StartReply),
    Ack(Ticket),
}

struct World {
    bench: Bench,
    random: fastrand::Rng,
    answers: Vec<Answer>,
    granted: BTreeMap<AttemptId, u64>,
    started: BTreeSet<AttemptId>,
    running: Vec<AttemptId>,
    reported: BTreeMap<(AttemptId, u64), Outcome>,
    trace: Vec<Output>,
}

impl World {
    fn observe(&mut self, output: &Output) {
        match output {
            Output::Start { request, ticket, .. } => {
                let mut wins =
                    |attempt: &AttemptId| *self.granted.entry(*attempt).or_insert(request.nonce) == request.nonce;
                let (won, refused): (Vec<_>, _) = request.start.iter().partition(|attempt| wins(attempt));
                self.answers.push(Answer::Start(*ticket, StartReply { refused, ..granting(&won) }));
            }
            Output::Run(grant, _) => {
                assert!(self.started.insert(grant.attempt), "{} started twice", grant.attempt);
                self.running.push(grant.attempt);
                assert!(self.running.len() <= SLOTS);
            }
            Output::Callback { callback, ticket, .. } => {
                for report in &callback.results {
                    let earlier = self.reported.insert((report.attempt, report.nonce), report.outcome);
                    assert!(earlier.is_none_or(|earlier| earlier == report.outcome));
                }
                self.answers.push(Answer::Ack(*ticket));
            }
            Output::Heartbeat { heartbeat, .. } => {
                for (attempt, &nonce) in self.granted.iter().filter(|(_, nonce)| **nonce <= heartbeat.nonce) {
                    assert!(heartbeat.holding.contains(attempt) || self.reported.contains_key(&(*attempt, nonce)));
                }
            }
            Output::Log { ticket, .. } => self.answers.push(Answer::Ack(*ticket)),
            _ => {}
        }
    }

    fn pass(&mut self, millis: i64) {
        self.bench.pass(millis);
        for output in std::mem::take(&mut self.bench.seen) {
            self.observe(&output);
            self.trace.push(output);
        }
    }

    fn deliver(&mut self, index: usize) {
        match &self.answers[index] {
            Answer::Start(ticket, reply) => self.bench.reply(*ticket, reply.clone()),
            Answer::Ack(ticket) => self.bench.ack(*ticket),
        }
    }

    fn disturb(&mut self, step: u64) {
        let run = step / 4 + self.random.u64(..4) + self.random.u64(..2) * 1_000_000;
        match self.random.u8(..20) {
            0..3 => self.bench.pull(run..run + 3),
            3 => self.bench.direct(Directive::Trigger(trigger(run..run + 3))),
            4 => self.bench.cancel(run),
            5 => self.bench.direct(Directive::Drain(self.random.u8(..6) == 0)),
            6 if self.random.u8(..4) == 0 => self.bench.core.handle_disconnected(),
            6 => self.bench.core.handle_connected(self.bench.now),
            7..10 if !self.running.is_empty() => {
                let attempt = self.running.swap_remove(self.random.usize(..self.running.len()));
                if self.random.bool() {
                    self.bench.core.handle_log(attempt, LogSource::Stdout, "line", Timestamp(0));
                }
                self.bench.succeed(attempt.run..attempt.run + 1);
            }
            10..17 if !self.answers.is_empty() => {
                let index = self.random.usize(self.answers.len().saturating_sub(6)..self.answers.len());
                self.deliver(index);
            }
            _ => {
                let longest = if self.random.u8(..30) == 0 { 6000 } else { 100 };
                let millis = self.random.i64(0..longest);
                self.pass(millis);
            }
        }
        if self.random.bool() {
            self.pass(0);
        }
    }
}

fn play(seed: u64) -> World {
    let mut world = World {
        bench: Bench::new(SLOTS),
        random: fastrand::Rng::with_seed(seed),
        answers: Vec::new(),
        granted: BTreeMap::new(),
        started: BTreeSet::new(),
        running: Vec::new(),
        reported: BTreeMap::new(),
        trace: Vec::new(),
    };
    (0..400).for_each(|step| world.disturb(step));
    world.bench.core.handle_connected(world.bench.now);
    world.bench.core.handle_shutdown(30_000, world.bench.now);
    while !world.bench.core.has_stopped() {
        world.pass(10);
        std::mem::take(&mut world.running).iter().for_each(|attempt| world.bench.succeed(attempt.run..attempt.run + 1));
        (0..world.answers.len()).for_each(|index| world.deliver(index));
        world.answers.clear();
    }
    world
}

#[test]
fn every_grant_starts_at_most_once_and_gets_the_report_that_is_true() {
    let (mut started, mut handed_back) = (0, 0);
    for seed in 0..200 {
        let world = play(seed);
        for (attempt, nonce) in &world.granted {
            let ran = world.started.contains(attempt);
            let expected = if ran { Outcome::Succeeded } else { Outcome::HandedBack };
            assert_eq!(world.reported.get(&(*attempt, *nonce)), Some(&expected), "seed {seed}, {attempt}");
            *if ran { &mut started } else { &mut handed_back } += 1;
        }
        assert_eq!(world.bench.core.unsent_results(), 0, "seed {seed}");
    }
    assert!(started > 1000 && handed_back > 1000, "{started} and {handed_back}");
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(play(7).trace, play(7).trace);
}
