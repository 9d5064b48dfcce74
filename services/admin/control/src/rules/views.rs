//! Calendars, pools and blackouts as the API shows them.

use std::collections::BTreeSet;

use jetjob_admin_history::{Source, uses};
use jetjob_api::Named;
use jetjob_job::{Blackout, Calendar, Date, RuleKind};
use jetjob_protocol::{JobKey, SmolStr};
use serde::Deserialize;
use serde_json::{Value, json};

use super::edits::blackout_of;
use crate::failure::{Failure, Result, did_you_mean};
use crate::operations::Operations;

const MOST_SHOWN: usize = 100;

impl Operations {
    pub async fn rules(&self, kind: RuleKind) -> Result<Vec<Named<Value>>> {
        let all = self.scheduler.meta.stored(kind).all().await?;
        let all = all.iter().filter_map(|(name, kept)| Some((name.clone(), kept.revision, kept.value.clone()?)));
        self.rule_views(kind, all.collect(), false).await
    }

    pub async fn rule(&self, kind: RuleKind, name: &str) -> Result<Named<Value>> {
        let kept = self.scheduler.meta.stored(kind).get(name).await?;
        let found = Vec::from_iter(kept.value.map(|rule| (name.into(), kept.revision, rule)));
        if let Some(view) = self.rule_views(kind, found, true).await?.pop() {
            return Ok(view);
        }
        let others = self.rules(kind).await?;
        let near = did_you_mean(name, others.iter().map(|other| other.name.as_str()));
        Err(Failure::not_found(format!("{kind}_not_found"), format!("there is no {kind} {name}{near}")))
    }

    /// Each comes with its name and revision. Those that the caller does not see are left out.
    pub(super) async fn rule_views(
        &self,
        kind: RuleKind,
        rules: Vec<(String, u64, Value)>,
        is_whole: bool,
    ) -> Result<Vec<Named<Value>>> {
        let pools = rules.iter().filter(|_| kind == RuleKind::Pool).map(|(name, ..)| SmolStr::from(name));
        let mut states =
            self.scheduler.owners.pool_states(pools.collect(), if is_whole { MOST_SHOWN } else { 0 }).await;
        self.index.catch_up(Source::Jobs).await?;
        let mut views = Vec::new();
        for (name, revision, stored) in rules {
            let Some(rule) = self.as_shown(kind, stored) else { continue };
            let (asked, caller) = (name.clone(), self.caller.clone());
            let used_by = self
                .index
                .jobs(move |sql| uses::users(sql, (kind, &asked), |it| caller.sees(it.app()), MOST_SHOWN))
                .await?;
            let mut state = states.remove(name.as_str());
            let users = state.iter_mut().flat_map(|state| state.holders.iter_mut().chain(&mut state.waiters));
            users
                .filter(|user| !self.caller.sees(user.job.app()))
                .for_each(|user| (user.run_id, user.key) = (None, None));
            let warnings =
                if is_whole || kind == RuleKind::Calendar { self.rule_warnings(kind, &rule).await } else { Vec::new() };
            views.push(Named { name, rule, revision, used_by, state, warnings });
        }
        Ok(views)
    }

    /// A blackout has only the apps and jobs that the caller sees. `None` if that leaves none.
    pub(super) fn as_shown(&self, kind: RuleKind, rule: Value) -> Option<Value> {
        let Some(mut blackout) = blackout_of(kind, &rule).map(|it| self.under_present_names(it)) else {
            return Some(rule);
        };
        blackout.apps.retain(|app| self.caller.sees(app));
        blackout.jobs.retain(|job| self.caller.sees(job.app()));
        (!blackout.apps.is_empty() || !blackout.jobs.is_empty()).then(|| json!(blackout))
    }

    pub(super) fn under_present_names(&self, blackout: Blackout) -> Blackout {
        Blackout { jobs: blackout.jobs.iter().map(|id| self.index.names().name_of(id)).collect(), ..blackout }
    }

    pub(super) fn apps_of(&self, blackout: Blackout) -> BTreeSet<String> {
        let Blackout { apps, jobs, .. } = self.under_present_names(blackout);
        apps.iter().map(SmolStr::as_str).chain(jobs.iter().map(JobKey::app)).map(String::from).collect()
    }

    pub(super) async fn rule_warnings(&self, kind: RuleKind, rule: &Value) -> Vec<String> {
        let now = self.clock.now().wall;
        if let Some(blackout) = blackout_of(kind, rule) {
            let known = self.job_counts(&self.scheduler.heartbeats.roster()).await.unwrap_or_default();
            let unknown = blackout.apps.iter().filter(|app| !known.contains_key(app.as_str())).map(|app| {
                format!("app {app} has no job and no executor{}", did_you_mean(app, known.keys().map(String::as_str)))
            });
            return unknown.chain((blackout.to <= now).then(|| format!("it ended at {}", blackout.to))).collect();
        }
        let calendar = Calendar::deserialize(rule).ok().filter(|it| it.ends_soon(Date::of(now, self.cluster.zone)));
        Vec::from_iter(
            calendar.map(|it| format!("it covers only days through {}, and later ticks get no run", it.through)),
        )
    }
}
