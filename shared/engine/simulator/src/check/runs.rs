//! Runs from their creation to their end, and their children.

use jetjob_api::{Cause, Status};
use jetjob_engine::fact::{Children, Created, Origin, Skip, Source};
use jetjob_job::Overlap;
use jetjob_messages::Code;
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use super::books::{Checker, RunBook, RunKey, ShardBook};
use super::rule::{Checked, Rule, require};

impl Checker {
    pub(super) fn run(&mut self, key: RunKey) -> Result<&mut RunBook, (Rule, String)> {
        self.runs.get_mut(&key).ok_or_else(|| (Rule::EveryTickOnce, format!("run {key:?} was never created")))
    }

    pub(super) fn skipped(&mut self, skip: &Skip, at: Timestamp) -> Checked {
        self.tally.add("skipped", skip.reason.code.to_string());
        self.skips.insert(skip.id, skip.ticks.map_or(1, |ticks| ticks.count));
        match skip.source {
            Source::Schedule => self.book(&skip.job)?.skip(skip, at),
            Source::Backlog => self.book(&skip.job)?.skip_queued(skip),
            Source::Command | Source::Task(_) => self.use_id(skip.id),
            Source::Order { .. } => self.child_recorded(&skip.job, skip.origin.as_deref()),
        }
    }

    pub(super) fn use_id(&mut self, id: Uuid) -> Checked {
        require!(EveryTickOnce, self.ids.insert(id), "a second record has the ID {id}");
        Ok(())
    }

    fn child_recorded(&mut self, job: &JobKey, origin: Option<&Origin>) -> Checked {
        let parent = origin.and_then(|origin| origin.parent.as_ref()).map(|parent| parent.run_id);
        let was_owed = parent.and_then(|parent| self.children_owed.remove(&(parent, job.clone()))).is_some();
        require!(ChildrenOnce, was_owed, "{job} is a child of {parent:?} again, or without its success");
        Ok(())
    }

    pub(super) fn created(&mut self, partition: u16, created: &Created, at: Timestamp) -> Checked {
        let (key, origin) = (&created.job, created.origin.as_deref());
        let cause = origin.map_or(Cause::Schedule, |origin| origin.cause);
        self.tally.add("run caused by", cause.to_string());
        let is_forced = origin.and_then(|origin| origin.by_hand.as_ref()).is_some_and(|by_hand| by_hand.force);
        let parent = origin.and_then(|origin| origin.parent.as_ref());
        let is_due_rightly = parent.is_none_or(|parent| parent.scheduled_at == created.due);
        require!(ChildrenOnce, is_due_rightly, "{key} is due at {:?}, as a child of {parent:?}", created.due);
        let due = created.due.filter(|_| !is_forced && parent.is_none());
        match (created.source, due) {
            (Source::Schedule, Some(due)) => self.book(key)?.take(due, cause, at)?,
            (Source::Backlog, Some(due)) => {
                let next = self.book(key)?.queued.pop_front();
                require!(EveryTickOnce, next == Some(due), "{key} runs {due} from its backlog, where {next:?} is next");
                self.book(key)?.require_unused(due)?;
            }
            (Source::Command, Some(due)) => self.require_runnable_by_hand(partition, key, due)?,
            (Source::Order { .. }, _) => self.child_recorded(key, origin)?,
            (Source::Task(_), _) => {}
            (source, _) => {
                require!(EveryTickOnce, source == Source::Command, "a tick of {key} has no due time");
            }
        }
        self.use_id(created.id)?;
        self.require_not_refused(created.id)?;

        let is_fed = |number: &u64| {
            let origin = self.runs[&(partition, *number)].created.origin.as_ref();
            origin.is_some_and(|origin| matches!(origin.cause, Cause::Backfill | Cause::Rerun))
        };
        let has_room = self.jobs.get(key).is_some_and(|book| book.open.iter().all(is_fed));
        let book = self.book(key)?;
        require!(EveryTickOnce, book.spec.is_some(), "{key} gets a run after it was deleted");
        let discards = book.spec.as_ref().is_some_and(|spec| spec.overlap() == Overlap::DiscardLater);
        let stands_aside = matches!(cause, Cause::Rerun | Cause::Task);
        require!(NoOverlap, !discards || stands_aside || has_room, "{key} gets a run that it should have discarded");
        book.open.extend((!stands_aside).then_some(created.run));
        if let Some(due) = due {
            book.ran.entry(due).or_default().push(created.run);
        }
        let shards = self.shards_of(partition, created)?;
        let run = RunBook {
            created: created.clone(),
            shards,
            stop: None,
            end: None,
            ended_at: None,
            has_succeeded: false,
            is_reopened: false,
            flow: None,
        };
        let is_new = self.runs.insert((partition, created.run), run).is_none();
        require!(EveryTickOnce, is_new, "a second run has the number {}", created.run);
        Ok(())
    }

    /// Without `force`, only if every run that the tick has had has ended, and none in success.
    pub(super) fn require_runnable_by_hand(&self, partition: u16, key: &JobKey, due: Timestamp) -> Checked {
        let Some(book) = self.jobs.get(key) else { return Ok(()) };
        let mut ends = book.ran.get(&due).into_iter().flatten().map(|number| self.runs[&(partition, *number)].end);
        let is_free = ends.all(|end| end.is_some_and(|end| end != Status::Succeeded)) && !book.queued.contains(&due);
        require!(EveryTickOnce, is_free, "the tick of {key} at {due} is run by hand, and has a run already");
        Ok(())
    }

    pub(super) fn split(&mut self, key: RunKey, shards: u16) -> Checked {
        let run = self.run(key)?;
        require!(StartsOnce, run.shards.is_empty() && shards > 0, "run {key:?} is split again, or into nothing");
        run.shards = vec![ShardBook::default(); shards.into()];
        Ok(())
    }

    pub(super) fn stopping(&mut self, key: RunKey, code: Code) -> Checked {
        self.tally.add("run stopped", code.to_string());
        self.run(key)?.stop = Some(code);
        Ok(())
    }

    fn check_shards_at_end(&self, key: RunKey, run: &RunBook, status: Status) -> Checked {
        let succeeded = !run.shards.is_empty() && run.shards.iter().all(|shard| self.did_the_work(shard));
        require!(ResultsOnce, succeeded == (status == Status::Succeeded), "run {key:?} ends as {status}, wrongly");
        let is_done = run.stop.is_some() || run.shards.iter().all(|shard| shard.is_closed || self.did_the_work(shard));
        require!(RetriesByPolicy, is_done, "run {key:?} ends with an attempt still to come");
        Ok(())
    }

    pub(super) fn ended(&mut self, key: RunKey, status: Status, children: Option<&Children>, at: Timestamp) -> Checked {
        let earlier = self.run(key)?.end.replace(status);
        self.run(key)?.ended_at = Some(at);
        let run = &self.runs[&key];
        let is_running = run.shards.iter().any(|shard| self.last_status(shard) == Some(Status::Running));
        require!(ResultsOnce, !is_running, "run {key:?} ends while an attempt runs");
        match &run.flow {
            Some(flow) => self.check_steps_at_end(key, flow, status)?,
            None => self.check_shards_at_end(key, run, status)?,
        }
        let is_first_success = status == Status::Succeeded && !run.has_succeeded;
        require!(ResultsOnce, earlier != Some(Status::Succeeded), "run {key:?} ends again after its success");

        let (id, job) = (run.created.id, run.created.job.clone());
        self.run(key)?.has_succeeded |= is_first_success;
        let book = self.book(&job)?;
        book.open.retain(|number| *number != key.1);
        if earlier.is_none() {
            book.rested_since = at;
        }
        let wanted: Vec<JobKey> =
            book.spec.iter().filter(|_| is_first_success).flat_map(|spec| spec.children.clone()).collect();
        let ordered = children.iter().flat_map(|children| &children.jobs).map(|(_, child)| child);
        require!(ChildrenOnce, ordered.eq(&wanted), "run {key:?} starts {children:?}, and not {wanted:?}");
        self.children_owed.extend(wanted.into_iter().map(|child| ((id, child), self.now)));
        Ok(())
    }
}
