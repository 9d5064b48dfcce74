//! Repeats one run, unless its work is done or under way.

use jetjob_api::Status;
use jetjob_messages::Why;
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::RERUNS;

use super::tasks::MOST_OPEN;
use super::{Engine, Todo};
use crate::command::{Answer, Evidence};
use crate::fact::Source;
use crate::work::Work;

impl Engine {
    pub(super) fn rerun(&mut self, key: &JobKey, work: Work, evidence: &Evidence) -> Result<Answer, Why> {
        // A run that was resumed after the sender looked may have succeeded, and is then forgotten here.
        let reopening = self.state.jobs.get(key).and_then(|job| job.rare().last_reopening);
        let later = self.state.commands_after(evidence.last_command);
        if self.state.commanded.contains(&work.id) {
            return Ok(Answer::Done);
        } else if later.is_none_or(|mut later| later.any(|id| Some(*id) == reopening)) {
            return Err(Why::IndexBehind);
        }
        self.catch_up(key)?;
        let (job, runs) = (&self.state.jobs[key], &self.state.runs);
        let repeated = |work: Work| work.repeat().map(|repeat| (repeat.of, work.due));
        let is_same = |other: Work| other.is_same(work) || repeated(other) == repeated(work);
        if let Some(run) = job.unended().map(|number| &runs[number]).find(|run| is_same(run.work())) {
            return Err(Why::WorkUnderWay { run: run.id });
        } else if job.rare().line.len() >= RERUNS || job.rare().tasks.len() >= MOST_OPEN + RERUNS {
            return Err(Why::TooManyReruns { most: RERUNS });
        }
        // A success may have come late, after the sender looked.
        let mut lost = self.state.unsettled.iter().filter_map(|number| runs.get(number)).filter(|run| run.job == *key);
        let done = lost.find(|run| run.status() == Status::Succeeded && run.work().is_same(work));
        if let Some(run) = done.filter(|_| work.keyed_by() != Some(work.id)) {
            return Err(Why::WorkDone { run: run.id });
        } else if let Some((due, "")) = work.tick().filter(|_| !work.is_forced()) {
            // A tick that has had a run need not be one of the present schedule.
            let check = if work.first() == work.id { Self::check_tick } else { Self::check_gap };
            check(self, key, due, evidence)?;
        }
        self.create_run(key, work.id, work.due, Source::Command, work.origin.cloned().map(Box::new));
        self.todo.push_back(Todo::Job(key.clone()));
        Ok(Answer::Done)
    }

    /// A lost run has turned out to have succeeded, so its reruns need not start.
    pub(super) fn stop_needless_reruns(&mut self, key: &JobKey, done: Work) {
        let runs = self.state.jobs.get(key).into_iter().flat_map(|job| job.unended()).map(|it| &self.state.runs[it]);
        let needless = runs.filter(|run| {
            let is_rerun = run.work().repeat().is_some() && run.work().keyed_by() != Some(run.id);
            is_rerun && run.work().is_same(done) && run.attempts().next().is_none()
        });
        for number in Vec::from_iter(needless.map(|run| run.number)) {
            self.stop_run(number, Why::WorkDone { run: done.id });
        }
    }
}
