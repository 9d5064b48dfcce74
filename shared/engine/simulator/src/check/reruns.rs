//! A rerun does what is left of one run's work, and no more.

use jetjob_api::Status;
use jetjob_engine::command::{Command, Evidence};
use jetjob_engine::fact::{Created, Fact};
use jetjob_engine::rerun_id;
use jetjob_engine::state::Run;
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use super::books::{Checker, RunBook, RunKey, ShardBook};
use super::rule::{Checked, Rule, require};
use crate::dice::Dice;

impl RunBook {
    fn repeats(&self) -> Option<Uuid> {
        Some(self.created.origin.as_ref()?.repeat.as_ref()?.of)
    }
}

impl Checker {
    pub(super) fn fold_into_index(&mut self, partition: u16, fact: &Fact, at: Timestamp) {
        let pieces = &mut self.journals[usize::from(partition)].pieces;
        match fact {
            Fact::Created(created) => _ = self.index.insert((partition, created.run), Run::new(created, at)),
            Fact::Piece { offset, text } => pieces.add(*offset, text),
            Fact::Acted { act, reopened: Some(_) } => {
                self.index.extend(pieces.take().map(|run| ((partition, act.run), run)));
            }
            _ => {}
        }
        fact.change_runs(at, |number, change| self.index.get_mut(&(partition, number)).into_iter().for_each(change));
    }

    pub fn look_up(&self, partition: u16, numbers: &[u64]) -> Vec<Run> {
        // This index stops at a loss. A real one would not answer with what it had then.
        if self.has_lost_history {
            return Vec::new();
        }
        numbers.iter().filter_map(|number| self.index.get(&(partition, *number))).cloned().collect()
    }

    /// The last run of a series that has not succeeded, as far as the journal says.
    pub fn some_failure(&self, key: &JobKey, dice: &mut Dice) -> Option<Run> {
        let runs = || self.index.values().rev().filter(|run| run.job == *key);
        let failed = runs().filter(|run| run.end.is_some() && run.status() != Status::Succeeded).nth(dice.below(4))?;
        let latest = runs().find(|run| run.work().first() == failed.work().first())?;
        let rerun = rerun_id(key, latest.id);
        // A rerun that the journal has lost runs again if someone asks again. No promise covers that.
        let is_forgotten = self.has_lost_history && self.handlers.tries.iter().any(|(id, ..)| *id == rerun);
        (latest.id == failed.id && !is_forgotten).then(|| latest.clone())
    }

    pub fn evidence(&self, partition: u16) -> Box<Evidence> {
        let last_command = self.journals[usize::from(partition)].replayed.commanded.back().copied();
        Box::new(Evidence { last_command, ..Evidence::default() })
    }

    /// One of the job's latest runs with steps, unless another run has taken up its work.
    pub fn some_workflow(&self, key: &JobKey, dice: &mut Dice) -> Option<Run> {
        let runs = || self.index.values().rev().filter(|run| run.job == *key);
        let run = runs().filter(|run| run.workflow.is_some()).nth(dice.below(4))?;
        (runs().find(|other| other.work().first() == run.work().first())?.id == run.id).then(|| run.clone())
    }

    /// As an admin would make it.
    pub fn rerun_command(&self, run: &Run, partition: u16) -> Command {
        let mut origin = Box::new(run.work().rerun("someone".into()));
        if let Some(repeat) = &mut origin.repeat {
            run.pass_on_shards(repeat);
        }
        let evidence = self.evidence(partition);
        Command::Rerun { id: rerun_id(&run.job, run.id), job: run.job.clone(), due: run.due, origin, evidence }
    }

    pub(super) fn did_the_work(&self, shard: &ShardBook) -> bool {
        shard.was_done || shard.attempts.iter().any(|attempt| self.attempts[attempt].status == Status::Succeeded)
    }

    fn book_of(&self, id: Uuid) -> Option<&RunBook> {
        self.runs.values().find(|book| book.created.id == id)
    }

    /// The run that began its series of reruns.
    pub(super) fn original<'a>(&'a self, mut run: &'a RunBook) -> &'a RunBook {
        while let Some(earlier) = run.repeats().and_then(|id| self.book_of(id)) {
            run = earlier;
        }
        run
    }

    pub(super) fn shards_of(&self, partition: u16, created: &Created) -> Result<Vec<ShardBook>, (Rule, String)> {
        let mut shards = vec![ShardBook::default(); created.shards.into()];
        let Some(repeat) = created.origin.as_ref().and_then(|origin| origin.repeat.as_ref()) else { return Ok(shards) };
        let (run, earlier) = ((partition, created.run), self.book_of(repeat.of).expect("it was drawn from the books"));
        require!(RerunIsExact, earlier.end != Some(Status::Succeeded), "run {run:?} repeats a success");
        require!(RerunIsExact, earlier.created.due == created.due, "run {run:?} has another due time");
        if earlier.flow.is_some() || self.jobs[&created.job].spec.as_ref().is_some_and(|spec| !spec.steps.is_empty()) {
            return Ok(shards);
        }
        let is_whole = earlier.shards.is_empty() || earlier.shards.len() == shards.len();
        require!(RerunIsExact, is_whole, "run {run:?} has another number of shards");
        for ((shard, before), index) in shards.iter_mut().zip(&earlier.shards).zip(0..) {
            shard.was_done = repeat.done.contains_key(&index);
            // A lost attempt can succeed after the rerun was asked for.
            let may_differ = !shard.was_done && before.attempts.iter().any(|it| self.attempts[it].lost.is_some());
            let is_right = shard.was_done == self.did_the_work(before) || may_differ;
            require!(RerunIsExact, is_right, "run {run:?} is wrong about shard {index}");
        }
        Ok(shards)
    }

    pub(super) fn admitted(&mut self, key: RunKey) -> Checked {
        let run = self.run(key)?;
        let (job, is_waiting) =
            (run.created.job.clone(), (run.repeats().is_some() || run.is_reopened) && run.end.is_none());
        let book = self.book(&job)?;
        require!(
            RerunIsExact,
            is_waiting && !book.open.contains(&key.1),
            "run {key:?} leaves a line that it is not in"
        );
        book.open.push(key.1);
        Ok(())
    }
}
