//! One partition as one admin sees it: watched, claimed, recovered, and in the end given up.

use std::rc::Rc;

use jetjob_engine::journal::{Entry, Position};
use jetjob_engine::{CLAIM_AHEAD_MS, Claim, Engine, Lease, Now, RENEW_EVERY_MS, Recovery, RecoveryError, Verdict};

use super::serving::Serving;
use super::{Common, Input, Timer};
use crate::jetstream::{Call, Reply};
use crate::network::Address;
use crate::world::{Env, Event};

/// After handing over, so that the admin that asked gets there first.
const STAND_BACK_MS: i64 = 1000;

/// Sends calls and sets timers whose outcome counts only during one term.
#[derive(Clone, Copy)]
pub struct Line {
    pub admin: Address,
    pub partition: u16,
    term: u32,
}

impl Line {
    pub fn call(self, call: impl Into<Rc<Call>>, env: &mut Env) {
        env.call(self.admin, self.partition, self.term, call.into());
    }

    pub fn remind(self, after_ms: i64, timer: Timer, env: &mut Env) {
        let input = Input::Timer { partition: self.partition, term: self.term, timer };
        env.schedule(env.now + after_ms, Event::Admin(self.admin, input));
    }
}

enum Stage {
    Watching(Lease),
    /// Reads the journal's last entry. It has the claim that was replaced.
    Claimed(Claim),
    /// Sends the first append of the epoch.
    Fencing(Box<Recovery>, Rc<Call>),
    /// It has the sequence of that append.
    Loading(Box<Recovery>, u64),
    Serving(Box<Serving>),
}

pub struct Partition {
    line: Line,
    stage: Stage,
    /// As last read or written.
    pub claim: Claim,
    revision: u64,
    /// The latest entry that this admin knows the journal to have had.
    seen: Position,
}

impl Partition {
    pub fn new(partition: u16, admin: Address, env: &mut Env) -> Self {
        let line = Line { admin, partition, term: 0 };
        line.remind(env.dice.between(0, 100), Timer::Look, env);
        let stage = Stage::Watching(Lease::default());
        Self { line, stage, claim: Claim::default(), revision: 0, seen: Position::default() }
    }

    pub fn is_held(&self) -> bool {
        !matches!(self.stage, Stage::Watching(_))
    }

    pub fn engine(&self) -> Option<&Engine> {
        if let Stage::Serving(serving) = &self.stage { Some(&serving.owner.engine) } else { None }
    }

    /// Gives the owner an input, if there is one, and does what follows from it.
    pub fn serve(&mut self, common: &mut Common, env: &mut Env, input: impl FnOnce(&mut Serving, Now)) {
        let Stage::Serving(serving) = &mut self.stage else { return };
        serving.is_leaving |= common.is_leaving;
        input(serving, common.now(env));
        serving.pump(common, env);
        if serving.is_leaving && serving.owner.is_settled() {
            let claim = Claim { owner: None, ..self.renewed(common, env) };
            self.line.call(Call::SwapClaim { revision: self.revision, claim }, env);
            self.give_up("handed over", STAND_BACK_MS, env);
        }
    }

    pub fn handle_timer(&mut self, term: u32, timer: Timer, common: &mut Common, env: &mut Env) {
        match timer {
            _ if term != self.line.term => {}
            Timer::Look => self.line.call(Call::ReadClaim, env),
            Timer::Renew => {
                let claim = self.renewed(common, env);
                self.line.call(Call::SwapClaim { revision: self.revision, claim }, env);
            }
            Timer::Wake => self.serve(common, env, |_, _| {}),
        }
    }

    pub fn handle_answer(
        &mut self,
        term: u32,
        call: Rc<Call>,
        reply: Option<Reply>,
        common: &mut Common,
        env: &mut Env,
    ) {
        let line = self.line;
        match (&*call, reply, &mut self.stage) {
            _ if term != line.term => {}
            (Call::ReadClaim, Some(Reply::Claim(revision, claim)), _) => self.consider(revision, claim, common, env),
            (Call::SwapClaim { claim: sent, .. }, Some(Reply::Claim(revision, claim)), _) => {
                // An earlier swap that went unanswered may have been stored instead of this one.
                let is_mine = (&claim.owner, claim.epoch) == (&sent.owner, sent.epoch);
                self.take_swapped(is_mine, revision, claim, common, env);
            }
            (Call::ReadClaim | Call::SwapClaim { .. }, _, Stage::Watching(lease)) => {
                lease.handle_no_answer();
                line.remind(0, Timer::Look, env);
            }
            (Call::SwapClaim { .. }, _, _) => line.remind(0, Timer::Renew, env),

            (Call::Append(_), Some(Reply::Stored(sequence)), _) => self.accept(sequence, common, env),
            (Call::Append(_), reply, _) => {
                env.note("admin", if reply.is_some() { "append refused" } else { "append unanswered" }, &common.name);
                line.call(Call::ReadLast, env);
            }
            (Call::ReadLast, Some(Reply::Last(sequence, _, last)), Stage::Claimed(previous)) => {
                let previous = Claim { written: previous.written.max(self.seen), ..previous.clone() };
                self.fence(&previous, (sequence, last.as_deref()), common, env);
            }
            (Call::ReadLast, Some(Reply::Last(sequence, position, _)), _) => {
                self.judge(sequence, position, common, env)
            }
            (Call::ReadSnapshot(snapshot), Some(Reply::Messages(found)), Stage::Loading(recovery, through)) => {
                let is_loaded = found.first().is_some_and(|bytes| recovery.load_snapshot(bytes).is_ok());
                env.note("admin", if is_loaded { "snapshot loaded" } else { "snapshot missing" }, &common.name);
                let after = if is_loaded { snapshot.sequence } else { 0 };
                line.call(Call::ReadJournal { after, through: *through }, env);
            }
            (Call::ReadJournal { .. }, Some(Reply::Messages(tail)), _) => self.recover(&tail, common, env),
            (Call::ReadLast | Call::ReadSnapshot(_) | Call::ReadJournal { .. } | Call::ReadEnds, None, _) => {
                line.call(call, env);
            }
            (_, reply, Stage::Serving(serving)) => {
                serving.handle_answer(call, reply, common.now(env), env);
                self.serve(common, env, |_, _| {});
            }
            _ => unreachable!("no such answer to {call:?}"),
        }
    }

    fn consider(&mut self, revision: u64, claim: Claim, common: &mut Common, env: &mut Env) {
        let Stage::Watching(lease) = &mut self.stage else { return };
        let is_free = claim.owner.as_ref().is_none_or(|owner| *owner == common.name);
        lease.handle_read(revision, is_free, common.now(env).mono);
        let wait_ms = lease.wait_ms(common.is_skewed());
        (self.revision, self.claim) = (revision, claim);
        match wait_ms {
            _ if common.is_leaving => {}
            Some(wait_ms) => self.line.remind(wait_ms + env.dice.between(0, 20), Timer::Look, env),
            None => {
                let epoch = self.claim.epoch.max(self.seen.epoch) + 1;
                let claim = Claim { epoch, ..self.renewed(common, env) };
                self.line.call(Call::SwapClaim { revision, claim }, env);
            }
        }
    }

    fn renewed(&self, common: &mut Common, env: &Env) -> Claim {
        let (owner, through) = (Some(common.name.clone()), common.now(env).wall + CLAIM_AHEAD_MS);
        let mut claim = Claim { owner, through, skewed: common.is_skewed(), ..self.claim.clone() };
        if let Stage::Serving(serving) = &self.stage {
            (claim.written, claim.inbox) = (serving.owner.written(), serving.owner.inbox_written());
        }
        claim
    }

    fn take_swapped(&mut self, is_mine: bool, revision: u64, claim: Claim, common: &mut Common, env: &mut Env) {
        let through = claim.through;
        let previous = std::mem::replace(&mut self.claim, claim);
        self.revision = revision;
        if !is_mine {
            return self.give_up(if self.is_held() { "claim lost" } else { "beaten to a claim" }, 0, env);
        }
        if !self.is_held() {
            self.stage = Stage::Claimed(previous);
            self.line.call(Call::ReadLast, env);
        }
        self.line.remind(RENEW_EVERY_MS, Timer::Renew, env);
        self.serve(common, env, |serving, _| serving.owner.engine.handle_claimed(through));
    }

    fn fence(&mut self, previous: &Claim, last: (u64, Option<&Entry>), common: &mut Common, env: &mut Env) {
        let config = jetjob_engine::Config { seed: env.dice.any(), ..env.plan.config(self.line.partition) };
        let now = common.now(env);
        match Recovery::begin(config, &common.name, self.claim.epoch, previous, last, now) {
            Ok((recovery, append)) => {
                let append = Rc::new(Call::Append(append));
                self.line.call(append.clone(), env);
                self.stage = Stage::Fencing(Box::new(recovery), append);
            }
            Err(RecoveryError::EpochTaken(epoch)) => {
                self.seen = self.seen.max(Position { epoch, batch: 0 });
                self.give_up("epoch taken", 0, env);
            }
            Err(other) => unreachable!("{other}"),
        }
    }

    fn judge(&mut self, last: u64, position: Option<Position>, common: &mut Common, env: &mut Env) {
        let (verdict, append) = match &self.stage {
            Stage::Fencing(recovery, call) if let Call::Append(append) = &**call => {
                (Verdict::of(recovery.position(), append.expected, last, position), call.clone())
            }
            Stage::Serving(serving) if let Some(call) = &serving.in_flight => {
                (serving.owner.judge(last, position), call.clone())
            }
            _ => unreachable!("no append is in flight"),
        };
        match verdict {
            Verdict::Accepted(sequence) => {
                env.note("admin", "append found stored", &common.name);
                self.accept(sequence, common, env);
            }
            Verdict::Repeat => {
                env.note("admin", "append repeated", &common.name);
                self.line.call(append, env);
            }
            Verdict::Deposed => self.give_up("deposed by the fence", 0, env),
            Verdict::InDoubt => self.give_up("append in doubt", 0, env),
        }
    }

    fn accept(&mut self, sequence: u64, common: &mut Common, env: &mut Env) {
        self.stage = match std::mem::replace(&mut self.stage, Stage::Watching(Lease::default())) {
            Stage::Fencing(recovery, _) => {
                self.seen = recovery.position();
                let whole = Call::ReadJournal { after: 0, through: sequence };
                self.line.call(recovery.snapshot().map_or(whole, Call::ReadSnapshot), env);
                Stage::Loading(recovery, sequence)
            }
            Stage::Serving(mut serving) => {
                serving.handle_accepted(sequence, env);
                self.seen = serving.owner.written();
                Stage::Serving(serving)
            }
            _ => unreachable!("no append is in flight"),
        };
        self.serve(common, env, |_, _| {});
    }

    fn recover(&mut self, tail: &[Rc<[u8]>], common: &mut Common, env: &mut Env) {
        let Stage::Loading(mut recovery, sequence) =
            std::mem::replace(&mut self.stage, Stage::Watching(Lease::default()))
        else {
            unreachable!("only a recovery reads the journal")
        };
        for bytes in tail {
            recovery.replay(bytes).expect("all is in this format");
        }
        env.note("admin", "took over", (&common.name, self.line.partition, self.claim.epoch));
        let mut owner = recovery.finish(sequence, common.now(env));
        owner.engine.handle_claimed(self.claim.through);
        if let Some(roster) = common.roster.clone() {
            owner.engine.handle_roster(roster, common.now(env));
        }
        self.stage = Stage::Serving(Box::new(Serving::new(owner, self.line, env)));
        self.serve(common, env, |_, _| {});
    }

    fn give_up(&mut self, why: &'static str, for_ms: i64, env: &mut Env) {
        env.note("admin", why, (self.line.admin, self.line.partition));
        env.machines[self.line.admin.machine].serves &= !(1 << self.line.partition);
        self.stage = Stage::Watching(Lease::default());
        self.line.term += 1;
        self.line.remind(for_ms, Timer::Look, env);
    }
}
