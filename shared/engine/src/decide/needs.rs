//! `needs`: a run waits until other jobs' ticks have succeeded.
//!
//! The run's owner asks their owners again and again. A success stays one, so nothing of this is in the journal.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_api::{Cause, Status};
use jetjob_job::{Job, Ticks};
use jetjob_messages::{Unmet, Why};
use jetjob_protocol::limits::LIST_ITEMS;
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_schedule::Part;
use rustc_hash::FxHashMap;

use super::waits::Wait;
use super::{Engine, Todo};
use crate::Now;
use crate::command::{Answer, Evidence, Need};
use crate::state::JobState;

const ASK_EVERY_MS: i64 = 250;

fn latest_tick(ticks: &Ticks, through: Timestamp) -> Option<Timestamp> {
    // Going through all of a cron's past would be slow.
    let mut reaches = std::iter::successors(Some(1000), |reach| (*reach < through.0).then_some(reach * 32));
    reaches.find_map(|reach| ticks.latest(through - reach.min(through.0), through, 1).pop())
}

impl Engine {
    pub(super) fn are_needs_met(&mut self, number: u64, spec: &Job) -> bool {
        if spec.needs.is_empty() {
            return true;
        }
        let (run, next_ask) = (&self.state.runs[&number], &mut self.needs.next_ask);
        let wait = self.needs.runs.entry(number).or_insert_with(|| {
            *next_ask = Some(self.now.mono);
            let unmet = spec.needs.iter().map(|job| (job.clone(), Unmet::NotAsked)).collect();
            Wait { at: run.due.unwrap_or(run.created_at), unmet }
        });
        wait.unmet.is_empty()
    }

    pub(super) fn unmet_need(&self, number: u64) -> Option<Why> {
        let (job, unmet) = self.needs.runs.get(&number)?.unmet.first()?.clone();
        Some(Why::Needs { job, unmet })
    }

    /// What to ask the owners of these partitions now. Give their answers to [`handle_needs`](Self::handle_needs).
    pub fn poll_needs(&mut self, now: Now) -> Vec<(u16, Vec<Need>)> {
        if self.needs.next_ask.take_if(|at| *at <= now.mono).is_none() {
            return Vec::new();
        }
        let mut asked = BTreeMap::<u16, BTreeSet<_>>::new();
        for Wait { at, unmet } in self.needs.runs.values() {
            for (job, _) in unmet {
                asked.entry(job.partition(self.config.partitions)).or_default().insert((job, *at));
            }
        }
        self.needs.next_ask = (!asked.is_empty()).then_some(now.mono + ASK_EVERY_MS);
        let mut lists = Vec::new();
        for (partition, needs) in asked {
            let needs =
                Vec::from_iter(needs.into_iter().map(|(job, at)| Need { job: job.clone(), at, evidence: None }));
            lists.extend(needs.chunks(LIST_ITEMS).map(|needs| (partition, needs.to_vec())));
        }
        lists
    }

    pub fn handle_needs(&mut self, needs: &[Need], answers: &[Option<Unmet>], now: Now) {
        self.set_time(now);
        let answers = FxHashMap::from_iter(needs.iter().map(|need| (need.job.clone(), need.at)).zip(answers));
        for (number, Wait { at, unmet }) in self.needs.runs.iter_mut().filter(|(_, wait)| !wait.unmet.is_empty()) {
            unmet.retain_mut(|(job, unmet)| match answers.get(&(job.clone(), *at)) {
                Some(answer) => answer.inspect(|why| *unmet = *why).is_some(),
                None => true,
            });
            self.todo.extend(unmet.is_empty().then_some(Todo::Run(*number)));
        }
        self.settle();
    }

    /// A success is told only once the journal has it. Any other answer is returned, and may go at once.
    pub fn answer_needs(&mut self, needs: &[Need], to: String, now: Now) -> Option<Answer> {
        self.set_time(now);
        let answers = Vec::from_iter(needs.iter().map(|need| self.why_unmet(need)));
        if answers.contains(&None) {
            self.emit_answer(to, Answer::Needs(answers));
            return None;
        }
        Some(Answer::Needs(answers))
    }

    fn why_unmet(&self, Need { job: key, at, evidence }: &Need) -> Option<Unmet> {
        let job = match self.existing(key) {
            _ if !self.is_firing || self.state.doubt.commands => return Some(Unmet::NotAsked),
            Err(_) => return Some(Unmet::NoSuchJob),
            Ok(job) => job,
        };
        let mut successes = job.recent.iter().filter(|digest| digest.end.status == Status::Succeeded);
        let Some(ticks) = job.ticks_of(Part::Owed) else {
            let is_met = successes.any(|digest| digest.end.at >= *at || digest.due == Some(*at));
            return (!is_met).then_some(Unmet::NoSuccessSince(*at));
        };
        let (rhythm, nothing) = (ticks.unbounded(), Evidence::default());
        let state_of = |due| self.why_tick_unmet(key, job, due, evidence.as_deref().unwrap_or(&nothing));
        let through = job.schedule().and_then(|schedule| schedule.end).map_or(*at, |end| end.min(*at));
        let (owed, first) = (latest_tick(&rhythm, through), ticks.next_after(job.set_at));
        let unmet = owed.or(first).map_or(Some(Unmet::NoSuccessSince(*at)), state_of)?;
        // A tick from before the schedule was set never fired. What the job did about then stands in for it.
        let Some(owed) = owed.filter(|owed| Some(*owed) < first && *at >= job.created_at()) else { return Some(unmet) };
        let period = latest_tick(&rhythm, owed - 1).unwrap_or(owed) + 1..=job.set_at.min(*at);
        let mut earlier =
            job.recent.iter().rev().filter(|digest| matches!(digest.cause, Cause::Schedule | Cause::CatchUp));
        let earlier = earlier.find(|digest| digest.due.is_some_and(|due| period.contains(&due)));
        let is_open = |number: &u64| self.state.runs[number].tick().is_some_and(|due| period.contains(&due));
        let has_succeeded = earlier.is_some_and(|it| it.end.status == Status::Succeeded) && !job.unended().any(is_open);
        (!has_succeeded && first.and_then(state_of).is_some()).then_some(unmet)
    }

    fn why_tick_unmet(&self, key: &JobKey, job: &JobState, due: Timestamp, evidence: &Evidence) -> Option<Unmet> {
        let is_open = job.unended().any(|number| self.state.runs[number].tick() == Some(due));
        if is_open || job.rare().backlog.iter().any(|tick| tick.due == due) {
            return Some(Unmet::UnderWay(due));
        }
        let Ok(gaps) = self.all_gaps(key, evidence) else { return Some(Unmet::Unknown(due)) };
        let is_on_record = || job.recent.iter().any(|it| (it.due, it.end.status) == (Some(due), Status::Succeeded));
        match gaps.at(due) {
            Some(gap) if gap.ran => Some(Unmet::Failed(due)),
            None if due <= job.cursor => {
                let is_rewound = self.state.rewound.is_some_and(|(first, last)| (first..=last).contains(&due));
                let is_unsure = is_rewound || due <= self.sure_after(key, evidence);
                (is_unsure && !is_on_record()).then_some(Unmet::Unknown(due))
            }
            _ => Some(Unmet::NoRun(due)),
        }
    }
}
