//! The run's side of a pool: asks for permits, and gives them back.
//!
//! Nothing of this is in the journal. A new owner asks again, and the pool's owner reminds it of what it holds.

use std::collections::BTreeMap;

use jetjob_job::Settings;
use jetjob_messages::RuleWhy;
use jetjob_protocol::wire::AttemptId;

use super::{Engine, Todo};
use crate::Effect;
use crate::fact::Fact;
use crate::permit::{NOTE_ITEMS, News, Note, Permit, Session, User, partition_of};
use crate::state::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Waits,
    Holds,
    Started,
}

#[derive(Debug)]
pub struct Ticket {
    permit: Permit,
    user: User,
    stage: Stage,
}

impl Ticket {
    /// `None` if the attempt needs no permit.
    pub fn of(run: &Run, attempt: AttemptId, settings: Settings) -> Option<Self> {
        let pool = settings.pool()?.clone();
        let key = settings.pool_key(run.by_hand().and_then(|by_hand| by_hand.pool_key.as_deref())).into();
        let (job, since) = (settings.job.name_for(&run.job), run.ready_at(attempt.shard));
        let user = User { job, run: run.id, priority: settings.priority(), since };
        Some(Self { permit: Permit { pool, key, attempt }, user, stage: Stage::Waits })
    }

    fn news(&self) -> News {
        let news = if self.stage == Stage::Waits { News::Wants } else { News::Holds };
        news(self.permit.clone(), self.user.clone())
    }
}

/// To one partition that owns pools.
#[derive(Debug, Default)]
struct Link {
    restarts: u64,
    sent: u64,
    unsent: Vec<News>,
    tickets: usize,
}

#[derive(Debug, Default)]
pub struct Tickets {
    /// By run and shard.
    all: BTreeMap<(u64, u16), Ticket>,
    links: BTreeMap<u16, Link>,
}

impl Tickets {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn of_run(&self, run: u64) -> impl Iterator<Item = &Ticket> {
        self.all.range((run, 0)..=(run, u16::MAX)).map(|(_, ticket)| ticket)
    }

    fn of(&mut self, attempt: AttemptId) -> Option<&mut Ticket> {
        self.all.get_mut(&(attempt.run, attempt.shard)).filter(|ticket| ticket.permit.attempt == attempt)
    }
}

impl Engine {
    fn link(&mut self, permit: &Permit) -> &mut Link {
        self.tickets.links.entry(partition_of(&permit.pool, self.config.partitions)).or_default()
    }

    fn add_ticket(&mut self, ticket: Ticket) {
        let link = self.link(&ticket.permit);
        link.tickets += 1;
        link.unsent.push(ticket.news());
        self.tickets.all.insert((ticket.permit.attempt.run, ticket.permit.attempt.shard), ticket);
    }

    /// Asks for the permit, unless that is done. Returns whether the attempt has it.
    pub(super) fn has_permit(&mut self, ticket: Ticket) -> bool {
        match self.tickets.of(ticket.permit.attempt) {
            Some(known) => return known.stage != Stage::Waits,
            None => self.add_ticket(ticket),
        }
        false
    }

    /// The attempt has started, under this owner or an earlier one.
    pub(super) fn start_using(&mut self, ticket: Ticket) {
        match self.tickets.of(ticket.permit.attempt).map(|known| std::mem::replace(&mut known.stage, Stage::Started)) {
            None => self.add_ticket(Ticket { stage: Stage::Started, ..ticket }),
            Some(Stage::Started) => {}
            Some(_) if self.rules.pools.get(&ticket.permit.pool).is_some_and(|pool| pool.rate.is_some()) => {
                self.link(&ticket.permit.clone()).unsent.push(News::Started(ticket.permit));
            }
            Some(_) => {}
        }
    }

    /// After an edit, the run may need other permits, or have lost its turn.
    pub(super) fn give_up_waiting(&mut self, number: u64) {
        let waiting = self.tickets.of_run(number).filter(|ticket| ticket.stage != Stage::Started);
        for attempt in Vec::from_iter(waiting.map(|ticket| ticket.permit.attempt)) {
            self.recall(attempt);
        }
    }

    /// Gives back what the attempts had that this fact has ended or voided. Call it once the fact is applied.
    pub(super) fn return_permits(&mut self, fact: &Fact) {
        let (run, shards) = match fact {
            Fact::Recalled(attempt)
            | Fact::Returned(attempt)
            | Fact::Finished { attempt, .. }
            | Fact::Corrected { attempt, .. } => (attempt.run, attempt.shard..=attempt.shard),
            Fact::Stopping { run, .. }
            | Fact::Planned { run, .. }
            | Fact::StepEnded { run, .. }
            | Fact::Ended { run, .. } => (*run, 0..=u16::MAX),
            Fact::Acted { act, .. } => (act.run, 0..=u16::MAX),
            _ => return,
        };
        let is_over = |(run, shard): &(u64, u16), ticket: &mut Ticket| {
            let shard = self.state.runs.get(run).and_then(|run| run.shards.get(usize::from(*shard)));
            shard.is_none_or(|shard| shard.serial != ticket.permit.attempt.serial)
        };
        let over = self.tickets.all.extract_if((run, *shards.start())..=(run, *shards.end()), is_over);
        for (_, Ticket { permit, stage, .. }) in Vec::from_iter(over) {
            let link = self.link(&permit);
            link.tickets -= 1;
            link.unsent.push(News::Ended(permit, stage == Stage::Started && !matches!(fact, Fact::Returned(_))));
        }
    }

    pub(super) fn take_grants(&mut self, permits: Vec<(Permit, bool)>) {
        for (permit, wants_start) in permits {
            let attempt = permit.attempt;
            match self.tickets.of(attempt).filter(|ticket| ticket.permit == permit).map(|ticket| &mut ticket.stage) {
                Some(stage @ Stage::Waits) => {
                    *stage = Stage::Holds;
                    self.todo.push_back(Todo::Shard(attempt.run, attempt.shard));
                    self.settle();
                    // What cannot be offered after all must not keep the permit from others.
                    if self.tickets.of(attempt).is_some() && self.offers.lane_of(&attempt).is_none() {
                        self.recall(attempt);
                    }
                }
                Some(Stage::Started) if wants_start => self.link(&permit.clone()).unsent.push(News::Started(permit)),
                Some(_) => {}
                None => {
                    let shard =
                        self.state.runs.get(&attempt.run).and_then(|it| it.shards.get(usize::from(attempt.shard)));
                    let waits = shard.is_some_and(|shard| shard.is_waiting() && shard.serial == attempt.serial);
                    if waits {
                        self.recall(attempt);
                    }
                    self.link(&permit.clone()).unsent.push(News::Ended(permit, !waits));
                }
            }
        }
    }

    /// The pool's owner is new, or has missed a note.
    pub(super) fn ask_again(&mut self, partition: u16, session: Session) {
        let is_meant = |link: &&mut Link| session == (self.epoch, link.restarts);
        let Some(link) = self.tickets.links.get_mut(&partition).filter(is_meant) else { return };
        (link.restarts, link.sent) = (link.restarts + 1, 0);
        link.unsent.retain(|news| !matches!(news, News::Wants(..) | News::Holds(..)));
        let is_there = |ticket: &&Ticket| partition_of(&ticket.permit.pool, self.config.partitions) == partition;
        link.unsent.extend(self.tickets.all.values().filter(is_there).map(Ticket::news));
    }

    /// With `reminds`, an empty note goes where there is no news, so that the pool's owner notices a loss.
    pub(super) fn notes_to_pools(&mut self, reminds: bool) -> Vec<Effect> {
        let (from, mut effects) = (self.config.partition, Vec::new());
        for (partition, link) in &mut self.tickets.links {
            let mut lists = Vec::from_iter(link.unsent.chunks(NOTE_ITEMS).map(<[News]>::to_vec));
            if reminds {
                lists = Vec::from_iter((link.tickets > 0 && link.unsent.is_empty()).then(Vec::new));
            } else {
                link.unsent.clear();
            }
            for news in lists {
                let note = Note::News { from, session: (self.epoch, link.restarts), number: link.sent, news };
                link.sent += 1;
                effects.push(Effect::Note { partition: *partition, note });
            }
        }
        effects
    }

    /// The permit that the run, or one of these shards of it, waits for.
    pub(super) fn awaited_permit(&self, run: u64, shards: std::ops::Range<u16>) -> Option<RuleWhy> {
        let mut tickets = self.tickets.all.range((run, shards.start)..(run, shards.end)).map(|(_, ticket)| ticket);
        let Permit { pool, key, .. } = tickets.find(|ticket| ticket.stage == Stage::Waits)?.permit.clone();
        Some(RuleWhy::Pool { pool, key, state: None })
    }
}
