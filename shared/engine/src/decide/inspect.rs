//! Describes the present. What it says may be a moment ahead of the journal, and binds nobody.

use std::ops::Range;

use jetjob_api::{JobState, LastRun, Status};
use jetjob_job::{Settings, suggest};
use jetjob_messages::{Code, Hint, Reason, StepWhy, Why};
use jetjob_protocol::{JobKey, Timestamp};

use super::Engine;
use super::routing::{ability_for, pinned};
use crate::state::{Run, Shard, Step};

impl Engine {
    pub fn job_state(&self, key: &JobKey) -> Option<JobState> {
        let job = self.state.jobs.get(key).filter(|job| job.spec.is_some())?;
        let last = job.recent.last();
        let of_tasks = job.rare().tasks.iter().filter(|number| self.state.runs[number].is_running()).count() as u32;
        Some(JobState {
            next_at: self.next_to_run(key, job),
            app_paused: self.state.paused_apps.iter().any(|app| job.is_of(app)),
            running: job.running + of_tasks,
            waiting: job.waiting() + job.rare().tasks.len() as u32 - of_tasks,
            pending_tasks: 0,
            backlog: (job.rare().backlog.len() + job.rare().line.len()) as u32,
            waiting_reason: job.open.iter().chain(&job.rare().tasks).find_map(|number| self.waiting_reason(*number)),
            last_run: last.map(|last| LastRun { id: last.id, status: last.end.status, ended_at: last.end.at }),
            recent: Vec::new(),
        })
    }

    /// The soonest of the wanted jobs to fire, by name, each with the time at which it will.
    pub fn upcoming(&self, is_wanted: impl Fn(&JobKey) -> bool, limit: usize) -> Vec<(Timestamp, JobKey)> {
        let mut soonest = Vec::new();
        for alarms in self.alarms.by_app() {
            let mut certain = 0;
            for (at, _, place) in alarms {
                let key = self.state.jobs.key_at(*place);
                let (job, name) = (&self.state.jobs[key], self.state.name_of(key));
                // A rule may skip the tick that the alarm is for, and then a later alarm may come first.
                let next =
                    is_wanted(&name).then(|| self.next_to_run(key, job)).flatten().map(|due| due + job.jitter(key));
                certain += usize::from(next == Some(*at));
                soonest.extend(next.map(|next| (next, name)));
                if certain >= limit {
                    break;
                }
            }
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
        let in_step = || {
            // An approval is no trouble, so any other cause comes first.
            let (place, why) = self.why_steps_wait(run).min_by_key(|(_, why)| why.code() == Code::Approval)?;
            Some(why.in_step(&run.steps()[usize::from(place)].plan.name))
        };
        let why = match job.place_in_line(run) {
            Some(ahead) => Why::RerunInLine { ahead },
            None if let Some((why, _)) = self.blackout_over(run, spec) => why.into(),
            None if run.workflow.is_some() || !spec.steps.is_empty() => {
                self.why_no_turn(run).or_else(|| self.unmet_need(number)).or_else(in_step)?
            }
            None => self
                .unmet_need(number)
                .unwrap_or_else(|| self.why_unstarted(run, 0..run.shards.len() as u16, spec.settings(None))),
        };
        Some(Reason::for_admin(why))
    }

    /// For each step that waits for more than the steps before it, its place and why.
    pub fn step_reasons(&self, number: u64) -> Vec<(u16, Reason)> {
        let reasons = self.state.runs.get(&number).into_iter().flat_map(|run| self.why_steps_wait(run));
        reasons.map(|(place, why)| (place, Reason::for_admin(why))).collect()
    }

    fn why_steps_wait<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = (u16, Why)> {
        let is_due = |step: &Step| {
            step.began_at.is_some() || step.plan.after.iter().all(|it| run.steps()[usize::from(*it)].end.is_some())
        };
        let waiting = run.steps().iter().zip(0..).filter(move |(step, _)| step.end.is_none() && is_due(step));
        waiting.filter(|(step, _)| !run.is_step_running(step)).filter_map(|(step, place)| {
            if step.awaits_approval() {
                return Some((place, StepWhy::Approval { until: self.deadline(run, step) }.into()));
            }
            let shards = run.round_of(step).map_or(0..0, |round| round.shards());
            let settings = self.state.settings_of(run, Some(step), None).filter(|_| !step.plan.approval)?;
            Some((place, self.why_unstarted(run, shards, settings)))
        })
    }

    fn why_no_turn(&self, run: &Run) -> Option<Why> {
        let job = self.state.jobs.get(&run.job)?;
        let spec = job.spec.as_ref().filter(|spec| !job.has_turn(spec, run))?;
        let earlier =
            job.open.iter().find(|other| **other != run.number).and_then(|other| self.state.runs.get(other))?;
        Some(Why::EarlierRun { run: earlier.id, overlap: spec.overlap() })
    }

    fn why_unstarted(&self, run: &Run, shards: Range<u16>, settings: Settings) -> Why {
        let retries = run.shards[shards.start.into()..shards.end.into()].iter().filter_map(Shard::retry_at);
        if let Some(at) = retries.min().filter(|at| *at > self.now.wall) {
            return Why::RetryDue { at };
        } else if self.candidates(run, settings).next().is_none() {
            return self.why_nobody(run, settings);
        } else if let Some(why) = self.awaited_permit(run.number, shards) {
            return why.into();
        }
        let app = settings.app();
        self.why_no_turn(run).unwrap_or_else(|| match self.credits.holding(app) {
            _ if self.is_blocked(&run.job, run.number) => Why::BusyWithThisJob,
            Some(per_second) => Why::OverRunQuota { app: app.clone(), per_second },
            None if self.candidates(run, settings).all(|member| member.beat.free == 0) => Why::NoFreeSlot,
            None => Why::OnOffer,
        })
    }

    fn why_nobody(&self, run: &Run, settings: Settings) -> Why {
        let (app, handler) = (settings.app().clone(), settings.handler_name());
        let members = self.roster.members(&app);
        if let Some(why) =
            self.roster.executors(&app).why_none_fits(&app, ability_for(run, settings), pinned(run, settings))
        {
            why.into()
        } else if let Some(chosen) = pinned(run, settings) {
            Why::ChosenIsAbsent { executor: chosen.into(), handler }
        } else if self.roster.online(&app).any(|member| member.offers(&handler)) {
            StepWhy::OnlyOlderExecutors { app, handler }.into()
        } else if self.roster.online(&app).next().is_some() {
            let offered = members.iter().flat_map(|member| &member.beat.handlers).map(|handler| handler.as_str());
            let hint = match settings.script() {
                Some(script) => Some(Hint::HowToRun(script.language)),
                None => did_you_mean(&handler, offered),
            };
            Why::NoHandler { app, handler, hint }
        } else if let Some((member, problem)) = members.iter().find_map(|it| Some((it, it.problem()?))) {
            Why::NoneCanWork { app, executor: member.beat.name.clone(), problem: problem.into() }
        } else {
            let hint = did_you_mean(&app, self.roster.apps.keys().map(|app| app.as_str()));
            Why::NoneOnline { app, hint }
        }
    }
}

fn did_you_mean<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<Hint> {
    let near = suggest(word, known.filter(|known| *known != word));
    near.map(|near| Hint::DidYouMean(near.into()))
}
