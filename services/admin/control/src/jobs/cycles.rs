//! Finds children that lead back to their parent, and children that do not exist.

use jetjob_admin_history::jobs::{self, Saved};
use jetjob_admin_history::{Freshness, IndexError, Source};
use jetjob_job::FieldError;
use jetjob_protocol::JobKey;
use rustc_hash::FxHashMap;

use crate::caller::Caller;
use crate::failure::{Failure, MOST_ERRORS, Result, hint, wrong};
use crate::operations::Operations;

/// Jobs that are named of one cycle.
const SHOWN: usize = 20;
/// Missing children for which a near name is looked up.
const MOST_SUGGESTIONS: usize = 20;

/// Each with the position of its job among those being saved.
#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    pub cycles: Vec<(usize, FieldError)>,
    pub missing: Vec<(usize, JobKey)>,
    /// Their positions, each after those of its descendants.
    pub order: Vec<usize>,
}

#[derive(Default)]
pub struct Checked {
    pub errors: Vec<(usize, FieldError)>,
    pub warnings: Vec<(usize, String)>,
    /// As in [`Findings`], or empty if none has children.
    pub order: Vec<usize>,
    /// The revision of the bucket as of which this holds, if that matters.
    pub last: Option<u64>,
}

impl Checked {
    /// For a single job.
    pub fn refuse_cycles(self) -> Result<Self> {
        match self.errors.is_empty() {
            true => Ok(self),
            false => Err(Failure::invalid(self.errors.into_iter().map(|(_, error)| error).collect())),
        }
    }
}

pub fn adds_child(old: &Saved, new: &Saved) -> bool {
    let mut children = new.job.iter().flat_map(|job| &job.children);
    children.any(|child| old.job.as_ref().is_none_or(|old| !old.children.contains(child)))
}

impl Operations {
    /// Checks changes that add a child. They must be written only while the bucket still ends at `last`: of two saves
    /// that each add half a cycle, the later one then checks again.
    pub(super) async fn guard_children(&self, changes: &[(&JobKey, &Saved, &Saved)]) -> Result<Checked> {
        if !changes.iter().any(|(_, old, new)| adds_child(old, new)) {
            return Ok(Checked::default());
        }
        let children = |new: &Saved| new.job.iter().flat_map(|job| job.children.clone()).collect();
        self.check_children(changes.iter().map(|(key, _, new)| ((*key).clone(), children(new))).collect()).await
    }

    /// `saving` has each job with its children.
    pub(super) async fn check_children(&self, mut saving: Vec<(JobKey, Vec<JobKey>)>) -> Result<Checked> {
        if saving.iter().all(|(_, children)| children.is_empty()) {
            return Ok(Checked::default());
        }
        if self.index.catch_up(Source::Jobs).await? == Freshness::Behind {
            let cause = self.scheduler.readiness().err().unwrap_or_else(|| IndexError::Busy.to_string());
            return Err(Failure::unavailable(format!("children cannot be checked, so nothing was saved: {cause}")));
        }
        let caller = self.caller.clone();
        let checked = self.index.ask(move |database| {
            let sql = &database.sql;
            for (job, children) in &mut saving {
                children.iter_mut().chain([job]).for_each(|name| *name = database.names.present(name));
            }
            let found = examine(&saving, &caller, |key| Ok(jobs::get(database, key)?.job.map(|job| job.children)))?;
            let mut warnings = Vec::new();
            for (position, child) in found.missing.into_iter().filter(|(_, child)| caller.sees(child.app())) {
                let near = (warnings.len() < MOST_SUGGESTIONS).then(|| jobs::near(sql, &child, |app| caller.sees(app)));
                let near = near.transpose()?.flatten();
                warnings.push((position, format!("its child {child} does not exist{}", hint(near))));
            }
            Ok(Checked { errors: found.cycles, warnings, order: found.order, last: Some(database.jobs_place.sequence) })
        });
        Ok(checked.await?)
    }
}

struct Step {
    job: JobKey,
    children: Vec<JobKey>,
    followed: usize,
}

/// Walks depth first, with a stack of its own since a chain can be long. `stored` gives the
/// children of a job that is not being saved, if it exists.
fn examine(
    saving: &[(JobKey, Vec<JobKey>)],
    caller: &Caller,
    stored: impl Fn(&JobKey) -> anyhow::Result<Option<Vec<JobKey>>>,
) -> anyhow::Result<Findings> {
    let positions: FxHashMap<&JobKey, usize> = saving.iter().map(|(job, _)| job).zip(0..).collect();
    // A job's depth while it is on the path.
    let mut seen: FxHashMap<JobKey, Option<usize>> = FxHashMap::default();
    let mut found = Findings::default();
    for (job, children) in saving {
        if seen.contains_key(job) {
            continue;
        }
        seen.insert(job.clone(), Some(0));
        let mut path = vec![Step { job: job.clone(), children: children.clone(), followed: 0 }];
        while let Some(step) = path.last_mut() {
            let Some(child) = step.children.get(step.followed).cloned() else {
                found.order.extend(positions.get(&step.job));
                seen.extend(path.pop().map(|step| (step.job, None)));
                continue;
            };
            step.followed += 1;
            match seen.get(&child) {
                Some(Some(depth)) if found.cycles.len() < MOST_ERRORS => {
                    found.cycles.extend(describe(&path[*depth..], &positions, caller));
                }
                Some(_) => {}
                None => {
                    match positions.get(&child).map_or_else(|| stored(&child), |at| Ok(Some(saving[*at].1.clone())))? {
                        Some(children) => {
                            seen.insert(child.clone(), Some(path.len()));
                            path.push(Step { job: child, children, followed: 0 });
                        }
                        None => found.missing.extend(positions.get(&step.job).map(|position| (*position, child))),
                    }
                }
            }
        }
    }
    Ok(found)
}

/// Blames the first job of the cycle that is being saved, if any is.
fn describe(cycle: &[Step], positions: &FxHashMap<&JobKey, usize>, caller: &Caller) -> Option<(usize, FieldError)> {
    let (start, position) = cycle.iter().zip(0..).find_map(|(step, at)| Some((at, *positions.get(&step.job)?)))?;
    let around = cycle[start..].iter().chain(&cycle[..start]);
    let names = around.map(|step| if caller.sees(step.job.app()) { step.job.as_str() } else { "(another app)" });
    let mut names: Vec<&str> = names.take(SHOWN).collect();
    names.extend((cycle.len() > SHOWN).then_some("..."));
    names.push(names[0]);
    let field = format!("children[{}]", cycle[start].followed - 1);
    Some((position, wrong(field, format!("this would close a cycle: {}", names.join(" -> ")))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::people::identities::Identity;

    fn family(jobs: &[(&str, &[&str])]) -> Vec<(JobKey, Vec<JobKey>)> {
        let key = |name: &&str| JobKey::new("app", name).unwrap();
        jobs.iter().map(|(name, children)| (key(name), children.iter().map(key).collect())).collect()
    }

    fn findings(saving: &[(&str, &[&str])], stored: &[(&str, &[&str])]) -> Findings {
        let stored = FxHashMap::from_iter(family(stored));
        examine(&family(saving), &Identity::root("").caller(), |key| Ok(stored.get(key).cloned())).unwrap()
    }

    #[test]
    fn a_cycle_through_stored_jobs_is_named_from_the_job_that_closes_it() {
        let found = findings(&[("x", &["b"]), ("a", &["leaf", "b"])], &[("b", &["c"]), ("c", &["a"]), ("leaf", &[])]);
        let message = "this would close a cycle: app/a -> app/b -> app/c -> app/a";
        assert_eq!(found.cycles, [(1, wrong("children[1]", message))]);
    }

    #[test]
    fn a_diamond_and_an_edge_that_is_being_turned_round_are_no_cycles() {
        let diamond = findings(&[("a", &["b", "c"])], &[("b", &["d"]), ("c", &["d"]), ("d", &[])]);
        assert_eq!(diamond, Findings { order: vec![0], ..Findings::default() });
        let turned = findings(&[("b", &["a"]), ("a", &[])], &[("a", &["b"]), ("b", &[])]);
        assert_eq!(turned, Findings { order: vec![1, 0], ..Findings::default() });
    }

    #[test]
    fn only_the_saved_jobs_own_missing_children_are_reported() {
        let found = findings(&[("a", &["b", "gone"]), ("c", &["gone"])], &[("b", &["also-gone"])]);
        let gone = JobKey::new("app", "gone").unwrap();
        assert_eq!(found.missing, [(0, gone.clone()), (1, gone)]);
    }
}
