//! Describes the present. What it says may be a moment ahead of the journal, and binds nobody.

use jetjob_api::{JobState, LastRun, Status};
use jetjob_job::suggest;
use jetjob_messages::{Hint, Reason, Why};
use jetjob_protocol::{JobKey, Timestamp};

use super::Engine;

impl Engine {
    pub fn job_state(&self, key: &JobKey) -> Option<JobState> {
        let job = self.state.jobs.get(key).filter(|job| job.spec.is_some())?;
        let last = job.recent.last();
        Some(JobState {
            next_at: self.state.next_due(job),
            app_paused: self.state.paused_apps.iter().any(|app| job.is_of(app)),
            running: job.running,
            waiting: job.waiting(),
            backlog: (job.rare().backlog.len() + job.rare().line.len()) as u32,
            waiting_reason: job.open.iter().find_map(|number| self.waiting_reason(*number)),
            last_run: last.map(|last| LastRun { id: last.id, status: last.end.status, ended_at: last.end.at }),
            recent: Vec::new(),
        })
    }

    /// The soonest of the wanted jobs to fire, by name, each with the time at which it will.
    pub fn upcoming(&self, is_wanted: impl Fn(&JobKey) -> bool, limit: usize) -> Vec<(Timestamp, JobKey)> {
        let mut soonest = Vec::new();
        for alarms in self.alarms.by_app() {
            let named = alarms.map(|(at, _, key)| (*at, self.state.name_of(key)));
            soonest.extend(named.filter(|(_, name)| is_wanted(name)).take(limit));
        }
        soonest.sort_unstable();
        soonest.truncate(limit);
        soonest
    }

    /// Why the run waits, or why it may no longer be running.
    pub fn present_reason(&self, number: u64) -> Option<Reason> {
        self.waiting_reason(number).or_else(|| self.doubt_about(number).map(Reason::for_admin))
    }

    /// `None` unless the run waits.
    pub fn waiting_reason(&self, number: u64) -> Option<Reason> {
        let run = self.state.runs.get(&number).filter(|run| run.status() == Status::Waiting)?;
        let job = self.state.jobs.get(&run.job)?;
        let spec = job.spec.as_ref()?;
        if let Some(at) = run.retry_at().filter(|at| *at > self.now.wall) {
            return Some(Reason::for_admin(Why::RetryDue { at }));
        }
        if let Some(ahead) = job.place_in_line(run) {
            return Some(Reason::for_admin(Why::RerunInLine { ahead }));
        }
        let (app, handler) = (spec.app.as_str(), spec.handler_name());
        let members = self.roster.members(app);
        let why = if self.candidates(run, spec).next().is_none() {
            if let Some(chosen) = run.by_hand().and_then(|by_hand| by_hand.executor.as_ref()) {
                Why::ChosenIsAbsent { executor: chosen.into(), handler }
            } else if self.roster.online(app).next().is_some() {
                let offered = members.iter().flat_map(|member| &member.beat.handlers).map(|handler| handler.as_str());
                let hint = match &spec.script {
                    Some(script) => Some(Hint::HowToRun(script.language)),
                    None => did_you_mean(&handler, offered),
                };
                Why::NoHandler { app: app.into(), handler, hint }
            } else if let Some((member, problem)) = members.iter().find_map(|it| Some((it, it.problem()?))) {
                Why::NoneCanWork { app: app.into(), executor: member.beat.name.clone(), problem: problem.into() }
            } else {
                let hint = did_you_mean(app, self.roster.apps.keys().map(|app| app.as_str()));
                Why::NoneOnline { app: app.into(), hint }
            }
        } else if !job.has_turn(spec, run) {
            let earlier =
                job.open.iter().find(|other| **other != number).and_then(|other| self.state.runs.get(other))?;
            Why::EarlierRun { run: earlier.id, overlap: spec.overlap() }
        } else if self.is_blocked(&run.job, number) {
            Why::BusyWithThisJob
        } else if let Some(per_second) = self.credits.holding(app) {
            Why::OverRunQuota { app: app.into(), per_second }
        } else if self.candidates(run, spec).all(|member| member.beat.free == 0) {
            Why::NoFreeSlot
        } else {
            Why::OnOffer
        };
        Some(Reason::for_admin(why))
    }
}

fn did_you_mean<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<Hint> {
    let near = suggest(word, known.filter(|known| *known != word));
    near.map(|near| Hint::DidYouMean(near.into()))
}
