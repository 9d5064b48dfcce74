//! The work that a run stands for. A failure is of a piece of work, and stays open until that is done or dismissed.

use jetjob_api::{ByHand, Cause, Status};
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use uuid::Uuid;

use crate::fact::{OfTask, Origin, Repeat, Skip};

/// Of a run, or of a record of skipped ticks.
#[derive(Clone, Copy, Debug)]
pub struct Work<'a> {
    pub id: Uuid,
    pub due: Option<Timestamp>,
    pub origin: Option<&'a Origin>,
}

/// Whether work is left undone that nobody chose to leave.
pub fn is_failure(status: Status, code: Option<Code>) -> bool {
    use Code::{CalendarChanged, CalendarEnded, ChainTooLong, HistoryLost, Misfire, StillRunning, TooManyWaiting};
    match status {
        Status::Failed | Status::TimedOut | Status::Lost => code != Some(Code::Killed),
        Status::Skipped => matches!(
            code,
            Some(
                Misfire | TooManyWaiting | StillRunning | HistoryLost | ChainTooLong | CalendarEnded | CalendarChanged
            )
        ),
        _ => false,
    }
}

impl Skip {
    pub fn work(&self) -> Work<'_> {
        let origin = self.origin.as_deref();
        let due = self.ticks.map(|ticks| ticks.from).or_else(|| origin?.parent.as_ref()?.chain_due());
        Work { id: self.id, due, origin }
    }
}

impl<'a> Work<'a> {
    pub fn cause(self) -> Cause {
        self.origin.map_or(Cause::Schedule, |origin| origin.cause)
    }

    pub fn by_hand(self) -> Option<&'a ByHand> {
        self.origin?.by_hand.as_ref()
    }

    pub fn repeat(self) -> Option<&'a Repeat> {
        self.origin?.repeat.as_deref()
    }

    pub fn task(self) -> Option<&'a OfTask> {
        self.origin?.task.as_ref()
    }

    /// Its due time, or that of its task.
    pub fn scheduled_at(self) -> Option<Timestamp> {
        self.due.or(self.task().map(|task| task.at))
    }

    pub fn is_forced(self) -> bool {
        self.by_hand().is_some_and(|by_hand| by_hand.force)
    }

    /// The run that its series of reruns began with, which may be itself.
    pub fn first(self) -> Uuid {
        self.repeat().map_or(self.id, |repeat| repeat.first)
    }

    /// Its due time, and for a child the jobs that led to it.
    pub fn tick(self) -> Option<(Timestamp, &'a str)> {
        let chain = self.origin.and_then(|origin| origin.parent.as_ref()?.chain.as_ref());
        Some((self.due?, chain.map_or("", |chain| &chain.path)))
    }

    /// Whether a success of one does the work of the other, in one job.
    pub fn is_same(self, other: Work) -> bool {
        self.first() == other.first() || self.tick().is_some() && self.tick() == other.tick()
    }

    /// The run whose ID stands in its idempotency key, in place of a due time.
    pub fn keyed_by(self) -> Option<Uuid> {
        let own = (self.due.is_none() || self.is_forced()).then_some(self.id);
        self.repeat().and_then(|repeat| repeat.keyed_by).or(own)
    }

    /// Runs for which this is equal differ only in their time, so a later one can make up for an earlier one.
    pub fn series(self) -> impl std::hash::Hash + use<'a> {
        let parent = self.origin.and_then(|origin| origin.parent.as_deref()).filter(|_| self.due.is_none());
        let own = self
            .by_hand()
            .map(|it| (it.params.as_deref(), it.executor.as_deref(), it.pool_key.as_deref()))
            .unwrap_or_default();
        (
            self.tick().map(|(_, chain)| chain).or(self.task().map(|task| task.key.as_str())),
            own,
            parent.map(|parent| (parent.job.as_str(), &parent.result)),
        )
    }

    /// It is fed to its job when that has room. So a run of the present waits behind it, and neither gives way.
    pub fn is_fed(self) -> bool {
        matches!(self.cause(), Cause::Backfill | Cause::Rerun)
    }

    /// A run that is for one earlier piece of work, or for one task, makes up for no other.
    pub fn is_of_the_past(self) -> bool {
        self.is_fed() || self.task().is_some() || self.cause() == Cause::ByHand && self.due.is_some()
    }

    /// The origin of a run that repeats all of it.
    pub fn rerun(self, by: String) -> Origin {
        let by_hand = ByHand { by, note: None, ..self.by_hand().cloned().unwrap_or_default() };
        let repeat = Repeat { of: self.id, first: self.first(), keyed_by: self.keyed_by(), ..Repeat::default() };
        Origin {
            cause: Cause::Rerun,
            by_hand: Some(by_hand),
            parent: self.origin.and_then(|origin| origin.parent.clone()),
            repeat: Some(Box::new(repeat)),
            task: self.task().cloned(),
            traceparent: None,
        }
    }
}
