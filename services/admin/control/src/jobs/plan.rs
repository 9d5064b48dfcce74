//! Checks a set of jobs against the cluster, and says what saving it would change.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use jetjob_admin_history::jobs::{self, Saved, Selection, change_of};
use jetjob_admin_history::{Freshness, Source};
use jetjob_api::{Difference, JobOr, Planned, Role, RuleChange};
use jetjob_job::{Job, ManagedBy, Rules};
use jetjob_protocol::JobKey;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::preview::NEXT_TIMES;
use super::review::MOST_EXAMINED;
use super::saving::{finished, replaces_another};
use super::set::{JobSet, within};
use crate::failure::{Failure, Result};
use crate::operations::{Operations, off_thread};
use crate::rules::edits::Draft;
use crate::warnings::Warner;

pub const IN_FLIGHT: usize = 128;
const JOBS_PER_QUERY: usize = 1000;

/// What is to become of one job, after every check.
pub struct Step {
    pub key: JobKey,
    pub old: Saved,
    pub new: Saved,
    /// In the answer.
    pub position: usize,
    /// Higher than that of its descendants.
    pub rank: usize,
    pub warnings: Vec<String>,
}

impl Step {
    /// Its old and its new name.
    fn rename(&self) -> Option<(JobKey, JobKey)> {
        self.old.name().zip(self.new.name()).filter(|(old, new)| old != new)
    }
}

/// A job that is deleted beside a new one with the same work.
fn note_likely_renames(steps: &mut [Step]) {
    let work = |job: &Job| json!([job.handler, job.script, job.params, job.schedule, job.steps]).to_string();
    let deleted = steps.iter().filter(|step| step.new.job.is_none());
    let mut deleted =
        FxHashMap::from_iter(deleted.filter_map(|step| Some((work(step.old.job.as_ref()?), step.key.clone()))));
    for step in steps.iter_mut().filter(|step| step.old.job.is_none()) {
        if let Some(old) =
            step.new.job.as_ref().filter(|_| !deleted.is_empty()).and_then(|job| deleted.remove(&work(job)))
        {
            step.warnings.push(format!(
                "this looks like a rename of {old}, which is pruned; add `renamed_from: {old}` to keep its history, \
                 pause, ticks and idempotency keys"
            ));
        }
    }
}

impl Operations {
    /// Says what an apply would change, and changes nothing.
    pub async fn plan(&self, mut set: JobSet) -> Result<Vec<JobOr<Planned>>> {
        let (rules, changes) = self.prepare_rules(&mut set, Role::Viewer).await?;
        let mut steps = self.prepare(set, rules.clone(), Role::Viewer).await?;
        self.add_findings(&mut steps).await;
        let operations = self.clone();
        let describe = move |Step { key, old, new, warnings, .. }: Step| {
            let (change, pause) = (change_of(&old, &new), new.pause);
            let (old, new) = (old.job.as_ref(), new.job.as_ref());
            let schedule = new.and_then(|new| new.schedule.as_ref());
            let changed = schedule.filter(|new| old.is_none_or(|old| old.schedule.as_ref() != Some(new)));
            let next = changed.map(|it| operations.next_times(it, &rules, operations.clock.now().wall, NEXT_TIMES));
            let (next, differences) = (next.unwrap_or_default(), Difference::between_jobs(old, new));
            JobOr::Job(Planned { job: key, change, pause, differences, next, warnings })
        };
        off_thread(move || Ok(steps.into_iter().map(describe).chain(changes.into_iter().map(JobOr::Rule)).collect()))
            .await
    }

    /// The cluster's rules as they would be, and what becomes of each of the set's.
    pub(super) async fn prepare_rules(&self, set: &mut JobSet, needed: Role) -> Result<(Arc<Rules>, Vec<RuleChange>)> {
        let (mut rules, mut changes) =
            (self.rules_for(Vec::from_iter(set.jobs.iter().map(|(_, job)| job))).await?, Vec::new());
        let arriving =
            BTreeSet::from_iter(set.jobs.iter().filter(|_| !set.rules.is_empty()).map(|(key, _)| key.clone()));
        for draft in &mut set.rules {
            changes.push(self.check_rule(draft, &arriving, needed).await.map_err(|failure| {
                match failure.errors.is_empty() {
                    true => failure,
                    false => Failure::invalid(
                        failure.errors.into_iter().map(|it| Draft::within(draft.kind, &draft.name, it)).collect(),
                    ),
                }
            })?);
            let saved =
                Arc::make_mut(&mut rules).set(draft.kind, &draft.name, Some(&draft.rule), self.clock.now().wall);
            saved.map_err(Failure::unavailable)?;
        }
        Ok((rules, changes))
    }

    /// The request's jobs in order, and then those that it prunes.
    pub(super) async fn prepare(
        &self,
        JobSet { mut jobs, prune, .. }: JobSet,
        rules: Arc<Rules>,
        needed: Role,
    ) -> Result<Vec<Step>> {
        let mut apps = jobs.iter().map(|(key, _)| key.app()).chain(prune.iter().map(String::as_str));
        apps.try_for_each(|app| self.caller.need(app, needed))?;
        self.update_links(jobs.iter_mut().map(|(_, job)| job).collect()).await?;
        let owns = self.read_saved(jobs.iter().map(|(key, _)| key.clone()).collect()).await?;
        let (mut saved, mut positions) = (Vec::with_capacity(jobs.len()), FxHashMap::default());
        for (position, ((key, job), own)) in jobs.iter_mut().zip(owns).enumerate() {
            let from = job.renamed_from.take();
            if let Some(from) = from.as_ref().filter(|from| own.job.is_some() && self.caller.sees(from.app()))
                && self.index.names().id_of(from) != own.id
                && self.saved(from).await?.job.is_some()
            {
                let cause = format!(
                    "{from} cannot be renamed, since there is a job {key} already; delete one, or leave this out"
                );
                return Err(Failure::field(format!("jobs[{position}].renamed_from"), cause));
            }
            let old = match self.starting_point(key, own, from.as_ref(), needed).await {
                Err(failure) if failure.code == "name_taken" => {
                    return Err(Failure::field(format!("jobs[{position}].name"), failure.detail));
                }
                old => old?,
            };
            if let Some(first) = positions.insert(old.id.clone(), position) {
                let cause =
                    format!("is the same job as jobs[{first}], since one is renamed from the other or both from one");
                return Err(Failure::field(format!("jobs[{position}].name"), cause));
            }
            saved.push(old);
        }
        let pruned = self.others_of(prune, positions).await?;
        let steps = jobs.into_iter().zip(saved).map(|((key, job), old)| (key, old, Some(job))).chain(pruned);
        let step = |((key, old, job), position)| {
            let new = self.edited(&old, job, ManagedBy::Files)?;
            Ok(Step { key, warnings: Vec::from_iter(replaces_another(&old, &new)), old, new, position, rank: 0 })
        };
        let mut steps = steps.zip(0..).map(step).collect::<Result<Vec<_>>>()?;

        self.check_job_quotas(&Vec::from_iter(steps.iter().map(|step| (&step.old, &step.new)))).await?;

        // Stored jobs do not know the new names yet.
        let renamed = FxHashMap::from_iter(steps.iter().filter_map(Step::rename).map(|(old, new)| (new, old)));
        let as_stored = |name: &JobKey| renamed.get(name).unwrap_or(name).clone();
        let links = |step: &Step| {
            (as_stored(&step.key), step.new.job.iter().flat_map(|job| &job.children).map(as_stored).collect())
        };
        let (children, operations) = (self.check_children(steps.iter().map(links).collect()).await?, self.clone());
        off_thread(move || {
            let (roster, mut errors) = (operations.scheduler.heartbeats.roster(), children.errors);
            let mut warner = Warner::new(&roster, &operations.caller);
            let gone =
                FxHashSet::from_iter(steps.iter().filter(|step| step.new.job.is_none()).map(|step| step.key.clone()));
            let is_alone = steps.len() - gone.len() == 1;
            for (position, Step { key, old, new, warnings, .. }) in steps.iter_mut().enumerate() {
                let Some(job) = &new.job else { continue };
                operations.check_format(key, job)?;
                if needed >= Role::Editor {
                    operations.caller.may_link(job, old.job.as_ref())?;
                    operations.may_use_pools(job, old.job.as_ref(), &rules)?;
                }
                errors.extend(operations.missing_rule(job, &rules).map(|error| (position, error)));
                warnings.extend(operations.calendar_warning(job, &rules));
                match operations.check_schedule(job, old.job.as_ref()) {
                    // Alone it was just typed, and is a slip. In a set it is a job that has done its work.
                    Err(error) if is_alone && !job.paused => errors.push((position, error)),
                    checked => warnings.extend(checked.err().map(finished)),
                }
                warnings.extend(warner.about(job));
                warnings.extend(
                    job.children.iter().filter(|it| gone.contains(it)).map(|it| format!("its child {it} is pruned")),
                );
            }
            if !errors.is_empty() {
                errors.sort_by_key(|(position, _)| *position);
                return Err(Failure::invalid(errors.into_iter().map(|(at, error)| within(at, error)).collect()));
            }
            children.warnings.into_iter().for_each(|(position, warning)| steps[position].warnings.push(warning));
            children.order.into_iter().enumerate().for_each(|(rank, position)| steps[position].rank = rank);
            Ok(steps)
        })
        .await
    }

    pub(super) async fn add_findings(&self, steps: &mut [Step]) {
        let jobs = steps.iter().map_while(|step| Some((step.key.clone(), step.new.job.clone()?)));
        let leaving =
            steps.iter().filter_map(|step| step.old.name().filter(|old| Some(old) != step.new.name().as_ref()));
        let found = self.findings_on(Vec::from_iter(jobs.take(MOST_EXAMINED)), leaving.collect()).await;
        steps.iter_mut().zip(found).for_each(|(step, found)| step.warnings.extend(found));
        note_likely_renames(steps);
    }

    /// From the index if it is current, which saves a request for each job.
    async fn read_saved(&self, keys: Vec<JobKey>) -> Result<Vec<Saved>> {
        if matches!(self.index.catch_up(Source::Jobs).await, Ok(Freshness::Current)) {
            let asked = keys.clone();
            let saved: Vec<Saved> =
                self.index.ask(move |it| asked.iter().map(|key| jobs::get(it, key)).collect()).await?;
            // The index does not have the revision of an alias that has outlived its job.
            if saved.iter().zip(&keys).all(|(saved, key)| saved.revision > 0 || saved.id == *key) {
                return Ok(saved);
            }
        }
        let reads = stream::iter(keys).map(|key| async move { self.saved(&key).await });
        let saved: Result<_> = reads.buffered(IN_FLIGHT).try_collect().await;
        saved.map_err(|failure| Failure { detail: format!("nothing was saved: {}", failure.detail), ..failure })
    }

    /// The jobs of these apps whose identity is not `kept`, and that no executor declares.
    async fn others_of(
        &self,
        apps: BTreeSet<String>,
        kept: FxHashMap<JobKey, usize>,
    ) -> Result<Vec<(JobKey, Saved, Option<Job>)>> {
        let (mut others, mut after, mut has_more) = (Vec::new(), None, !apps.is_empty());
        if has_more && self.index.catch_up(Source::Jobs).await? == Freshness::Behind {
            return Err(Failure::unavailable("nothing was saved: this admin's index is too far behind to prune by"));
        }
        while has_more {
            let (selection, from) =
                (Selection { apps: Some(apps.iter().cloned().collect()), ..Selection::default() }, after.take());
            let page = self.index.ask(move |it| jobs::page(it, &selection, from.as_ref(), JOBS_PER_QUERY)).await?;
            has_more = page.1;
            after = page.0.last().map(|(key, _)| key.clone());
            others.extend(
                page.0
                    .into_iter()
                    .filter(|(_, old)| !kept.contains_key(&old.id) && old.managed_by != Some(ManagedBy::Code))
                    .map(|(key, old)| (key, old, None)),
            );
        }
        Ok(others)
    }
}
