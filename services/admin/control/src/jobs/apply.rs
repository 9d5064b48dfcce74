//! Saves many jobs in one request.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, stream};
use http::StatusCode;
use jetjob_admin_history::jobs::change_of;
use jetjob_api::{Applied, AuditEntry, Change, JobOr, Role};
use jetjob_jetstream::subjects::JOBS_BUCKET;
use jetjob_jetstream::{StoreError, batch};
use jetjob_job::{Job, ManagedBy};

use super::cycles::{Checked, adds_child};
use super::plan::{IN_FLIGHT, Step};
use super::saving::still_paused;
use super::set::{JobSet, within};
use crate::contention::until_uncontended;
use crate::failure::{Failure, Result, wrong};
use crate::operations::{Changed, Operations};
use crate::precondition::Precondition;

/// Bounds the bytes in flight, for requests whose jobs are large.
const GROUP_BYTES: usize = 4 << 20;
/// Of a batch that adds children, which any other save can make fail.
const BATCH_TRIES: usize = 5;

impl Operations {
    /// If any of the jobs or rules is wrong, none is saved.
    pub async fn apply(&self, mut set: JobSet) -> Result<Changed<Vec<JobOr<Applied>>>> {
        let (rules, changes) = self.prepare_rules(&mut set, Role::Editor).await?;
        let (drafts, mut last_rule) = (std::mem::take(&mut set.rules), 0);
        let mut steps = self.prepare(set, rules, Role::Editor).await?;
        for (draft, _) in drafts.iter().zip(&changes).filter(|(_, it)| it.change != Change::Unchanged) {
            (last_rule, _) =
                self.write_rule(draft.kind, &draft.name, Some(&draft.rule), &Precondition::default()).await?;
        }
        // Owners hear of the rules first, so that no job has a tick without them.
        let are_rules_in_effect = last_rule == 0 || self.confirm_meta(last_rule).await;
        for step in &steps {
            self.claim_name(&step.old, &step.new).await?;
        }
        let mut applied = self.write_all(&steps).await?;
        let revisions = Vec::from_iter(steps.iter().zip(&applied).map(|(step, it)| (step.old.id.clone(), it.revision)));
        let confirmed = self.confirm(revisions.iter().map(|(id, revision)| (id, *revision)));
        let (is_in_effect, ()) = tokio::join!(confirmed, self.add_findings(&mut steps));
        applied.iter_mut().zip(steps).for_each(|(applied, step)| {
            applied.warnings = step.warnings.into_iter().chain(still_paused(&step.key, &step.new)).collect();
        });
        let value = applied.into_iter().map(JobOr::Job).chain(changes.into_iter().map(JobOr::Rule)).collect();
        Ok(Changed { value, is_in_effect: is_in_effect && are_rules_in_effect })
    }

    /// Goes group by group, and stops after a group in which a write failed.
    async fn write_all(&self, steps: &[Step]) -> Result<Vec<Applied>> {
        let size = |job: &Job| {
            let texts =
                job.all_settings().map(|it| it.params(None).len() + it.script().map_or(0, |it| it.source.len()));
            1024 + texts.map(|bytes| 256 + bytes).sum::<usize>()
        };
        let largest = steps.iter().filter_map(|step| step.new.job.as_ref().map(size)).max().unwrap_or(1);
        let has_batches = steps.len() > 1 && batch::is_allowed(&self.store, JOBS_BUCKET).await;
        // Each job comes after its descendants, so that no state in between has a cycle.
        let mut ordered = Vec::from_iter(steps);
        ordered.sort_by_key(|step| step.rank);
        let groups = ordered.chunks((GROUP_BYTES / largest).clamp(1, batch::MOST_WRITES));

        let (mut revisions, mut failures) = (Vec::with_capacity(steps.len()), Vec::new());
        for group in groups {
            let entries =
                Vec::from_iter(group.iter().map(|step| self.job_entry(None, &step.key, &step.old, &step.new)));
            let announced = match self.announce(&Vec::from_iter(entries.iter().flatten().cloned())).await {
                Ok(announced) => announced,
                Err(failure) if revisions.is_empty() => return Err(failure),
                Err(failure) => {
                    return Err(partly_applied(steps.len(), revisions.len(), vec![(group[0].position, failure)]));
                }
            };
            let mut outcomes = match if has_batches { self.write_together(group).await } else { Ok(None) } {
                Ok(Some(revisions)) => revisions.into_iter().map(|revision| Ok((revision, None))).collect(),
                Ok(None) => self.write_each(group).await,
                Err(refusal) => {
                    self.trail.conclude(announced, Vec::new()).await;
                    return Err(partly_applied(steps.len(), revisions.len(), vec![refusal]));
                }
            };
            if has_batches {
                outcomes
                    .resize_with(group.len(), || Err(Failure::unavailable("its batch was sent, and not confirmed")));
            }
            let mut record = Vec::new();
            for ((step, planned), outcome) in group.iter().zip(entries).zip(outcomes) {
                match outcome {
                    Ok((revision, actual)) => {
                        record.extend(actual.or(planned));
                        revisions.push((*step, revision));
                    }
                    Err(failure) => {
                        let planned = planned.filter(|_| failure.is_in_doubt());
                        record.extend(planned.map(|entry| AuditEntry { unconfirmed: true, ..entry }));
                        failures.push((step.position, failure));
                    }
                }
            }
            self.trail.conclude(announced, record).await;
            if !failures.is_empty() {
                return Err(partly_applied(steps.len(), revisions.len(), failures));
            }
        }
        revisions.sort_by_key(|(step, _)| step.position);
        let applied = |(Step { key, old, new, .. }, revision): (&Step, u64)| Applied {
            job: key.clone(),
            change: change_of(old, new),
            revision,
            warnings: Vec::new(),
        };
        Ok(revisions.into_iter().map(applied).collect())
    }

    /// Returns each job's revision, or `None` if the batch failed, say because one of its jobs was changed meanwhile.
    /// An error is a cycle that another save has made possible, with the position of the job that would close it.
    async fn write_together(&self, group: &[&Step]) -> Result<Option<Vec<u64>>, (usize, Failure)> {
        let changes = Vec::from_iter(group.iter().map(|step| (&step.key, &step.old, &step.new)));
        let changed = |place: &usize| change_of(&group[*place].old, &group[*place].new) != Change::Unchanged;
        let places = Vec::from_iter((0..group.len()).filter(changed));
        for _ in 0..BATCH_TRIES {
            let Ok(Checked { mut errors, last, .. }) = self.guard_children(&changes).await else { break };
            if let Some((place, error)) = errors.pop() {
                return Err((group[place].position, Failure::invalid(vec![error])));
            }
            let write = |place: &usize| {
                let Step { old, new, .. } = group[*place];
                self.write_of(old, new)
            };
            match batch::store(&self.store, places.iter().map(write).collect(), last).await {
                Ok(first) => {
                    let mut revisions = Vec::from_iter(group.iter().map(|step| step.old.revision));
                    places.into_iter().zip(first..).for_each(|(place, revision)| revisions[place] = revision);
                    return Ok(Some(revisions));
                }
                Err(StoreError::Conflict) if last.is_some() => {}
                Err(_) => break,
            }
        }
        Ok(None)
    }

    /// Returns each job's revision, with the entry for what it really replaced. After the first failure no further write
    /// begins, so the outcomes may be fewer than the jobs.
    async fn write_each(&self, group: &[&Step]) -> Vec<Result<(u64, Option<AuditEntry>)>> {
        let has_failed = &AtomicBool::new(false);
        let places =
            stream::iter(0..group.len()).take_while(|_| std::future::ready(!has_failed.load(Ordering::Relaxed)));
        let writes = places.map(|place| async move {
            let Step { key, old, new, .. } = group[place];
            let mut planned = Some(old.clone());
            let outcome = until_uncontended(|| {
                let planned = planned.take();
                async move {
                    let old = match planned {
                        Some(old) => old,
                        None => {
                            self.starting_point(key, self.saved(key).await?, old.name().as_ref(), Role::Editor).await?
                        }
                    };
                    let new = self.edited(&old, new.job.clone(), ManagedBy::Files)?;
                    Ok((self.write_job(key, &old, &new).await?, self.job_entry(None, key, &old, &new)))
                }
            });
            outcome.await.inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
        });
        let needs_order = group.iter().any(|step| adds_child(&step.old, &step.new));
        writes.buffered(if needs_order { 1 } else { IN_FLIGHT }).collect().await
    }
}

fn partly_applied(total: usize, saved: usize, mut failures: Vec<(usize, Failure)>) -> Failure {
    if saved == 0 && failures.len() == 1 && !failures[0].1.errors.is_empty() {
        let (position, refusal) = failures.remove(0);
        return Failure::invalid(refusal.errors.into_iter().map(|error| within(position, error)).collect());
    }
    let (doubtful, unwritten) = (failures.len(), total - saved - failures.len());
    let mut detail = format!("{saved} of {total} jobs are saved; the {doubtful} listed in errors are in doubt");
    if unwritten > 0 {
        detail += &format!("; the other {unwritten} were not written");
    }
    detail += &format!("; applying the same again is safe; {}", failures[0].1.detail);
    let errors = failures.into_iter().map(|(position, failure)| wrong(format!("jobs[{position}]"), failure.detail));
    Failure { errors: errors.collect(), ..Failure::new(StatusCode::SERVICE_UNAVAILABLE, "partly_applied", detail) }
}
