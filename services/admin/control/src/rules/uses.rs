//! Checks the calendar and the pools that a job names.

use std::sync::Arc;

use jetjob_job::{Date, FieldError, Job, Part, RuleKind, Rules};
use jetjob_protocol::SmolStr;

use super::edits::is_given;
use crate::failure::{Failure, Result, did_you_mean, wrong};
use crate::operations::Operations;

impl Operations {
    /// Jobs that name none cost no request.
    pub(crate) async fn rules_for<'a>(&self, jobs: impl IntoIterator<Item = &'a Job>) -> Result<Arc<Rules>> {
        match jobs.into_iter().any(|job| job.uses().next().is_some()) {
            true => self.scheduler.meta.current_rules().await.map_err(Failure::unavailable),
            false => Ok(self.scheduler.meta.rules()),
        }
    }

    /// The first rule that it names and that does not exist.
    pub(crate) fn missing_rule(&self, job: &Job, rules: &Rules) -> Option<FieldError> {
        job.uses().find_map(|(kind, name)| {
            let step = job.steps.iter().find(|(_, step)| step.pool.as_ref() == Some(name) && job.pool != step.pool);
            let (known, field) = match kind {
                RuleKind::Calendar if !rules.calendars.contains_key(name) => {
                    (Vec::from_iter(rules.calendars.keys()), "schedule.calendar".into())
                }
                RuleKind::Pool if !rules.pools.contains_key(name) => (
                    Vec::from_iter(rules.pools.keys()),
                    step.map_or("pool".into(), |(step, _)| format!("steps.{step}.pool")),
                ),
                _ => return None,
            };
            let near = did_you_mean(name, known.into_iter().map(SmolStr::as_str));
            Some(wrong(field, format!("there is no {kind} {name}{near}")))
        })
    }

    /// A job in a pool takes permits from all others in it.
    pub(crate) fn may_use_pools(&self, job: &Job, old: Option<&Job>, rules: &Rules) -> Result<()> {
        for used @ (_, name) in job.uses().filter(|(kind, _)| *kind == RuleKind::Pool) {
            let Some(pool) = rules.pools.get(name) else { continue };
            let had_it = old.is_some_and(|old| old.app == job.app && old.uses().any(|other| other == used));
            let is_by_admin = pool.apps.is_empty() && (had_it || self.caller.need_cluster_admin().is_ok());
            if !is_by_admin && !is_given(pool, &job.app) {
                let app = &job.app;
                return Err(Failure::forbidden(format!(
                    "the pool {name} is not given to the app {app}; an admin of all apps can add it to the pool's `apps`"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn check_uses(&self, job: &Job, old: Option<&Job>, rules: &Rules) -> Result<()> {
        self.missing_rule(job, rules).map_or(Ok(()), |error| Err(Failure::invalid(vec![error])))?;
        self.may_use_pools(job, old, rules)
    }

    /// Why its calendar leaves it few ticks, or none.
    pub(crate) fn calendar_warning(&self, job: &Job, rules: &Rules) -> Option<String> {
        let (schedule, name, now) = (job.schedule.as_ref()?, job.calendar()?, self.clock.now().wall);
        let (calendar, zone) = (rules.calendar(name)?, job.zone().unwrap_or(self.cluster.zone));
        let next = rules.ticks(schedule, self.cluster.zone, now)?.part(Part::Runs).next_after(now);
        if calendar.ends_soon(Date::of(now, zone)) {
            Some(format!(
                "the calendar {name} covers only days through {}, and later ticks get no run",
                calendar.through
            ))
        } else if next.is_none() {
            Some(format!("none of its ticks runs on the days that the calendar {name} covers"))
        } else {
            let days = schedule.business_day.and_then(|_| schedule.ticks(zone, now).ok()?)?.unbounded();
            let day_after = |at| Some(Date::of(days.next_after(at)?, zone));
            let worked = (1..=31)
                .map(|ahead| now + ahead * 86_400_000)
                .filter(|at| calendar.works(Date::of(*at + 86_400_000, zone)));
            let is_passed_over = |at| day_after(at).is_none_or(|next| next > Date::of(at + 86_400_000, zone));
            worked.into_iter().any(is_passed_over).then(|| {
                "its cron leaves out some business days, and a month whose business day is one of them gets no run; \
                 give the cron `*` for its days"
                    .into()
            })
        }
    }
}
