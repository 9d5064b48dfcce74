//! Keeps jobs in line with what their executors' code declares.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use jetjob_admin_history::jobs::Saved;
use jetjob_admin_history::{Source, uses};
use jetjob_engine::presence::Member;
use jetjob_job::{Job, ManagedBy};
use jetjob_protocol::limits::DECLARED_JOBS;
use jetjob_protocol::wire::ExecutorState;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rustc_hash::FxBuildHasher;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use tracing::debug;

use crate::failure::{Failure, Result};
use crate::operations::{Control, Operations};
use crate::precondition::Precondition;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Also when no executor has changed, since a job, a pool or a quota may have.
const RECONCILE_EVERY: Duration = Duration::from_secs(5);
/// Two programs on one host have the same name, and one of them may just be restarting.
const RESTART_MS: i64 = 15_000;

/// What an app's live executors say of one job.
pub enum Declared {
    Agreed(Box<Job>),
    /// The names of two that differ.
    Differing(SmolStr, SmolStr),
    Wrong(String),
}

fn is_live(member: &&Member) -> bool {
    matches!(member.state(), ExecutorState::Online | ExecutorState::Draining)
}

fn read(app: &str, definition: &Value) -> Result<Job, String> {
    let mut fields = definition.as_object().cloned().unwrap_or_default();
    let who = format!("the handler {}", fields.get("handler").or(fields.get("name")).unwrap_or_default());
    let has_another_app = fields.insert("app".into(), app.into()).is_some_and(|given| given != app);
    let job =
        Job::from_value(&fields.into()).map_err(|errors| format!("{who}: {}", Failure::invalid(errors).detail))?;
    let barred = [
        ("app", has_another_app),
        ("script", job.script.is_some()),
        ("steps", !job.steps.is_empty()),
        ("children", !job.children.is_empty()),
        ("needs", !job.needs.is_empty()),
        ("renamed_from", job.renamed_from.is_some()),
        ("paused", job.paused),
    ];
    match barred.into_iter().find(|(_, is_given)| *is_given) {
        Some((field, _)) => Err(format!("{who}: `{field}` cannot be declared in code; use a job file")),
        None => Ok(job),
    }
}

/// By the job's name.
pub fn declarations(app: &str, members: &[Member]) -> BTreeMap<String, Declared> {
    let (mut found, mut seen) = (BTreeMap::<String, (Declared, &SmolStr)>::new(), BTreeSet::new());
    for member in members.iter().filter(is_live).filter(|it| seen.insert(FxBuildHasher.hash_one(&it.beat.jobs))) {
        for definition in member.beat.jobs.iter().take(DECLARED_JOBS) {
            let (name, by) = (definition["name"].as_str().unwrap_or_default(), &member.beat.name);
            let declared = match (read(app, definition), found.get(name)) {
                (Err(cause), _) => Declared::Wrong(format!("on {by}, {cause}")),
                (Ok(job), None) => Declared::Agreed(job.into()),
                (Ok(job), Some((Declared::Agreed(first), other))) if first.explicit() != job.explicit() => {
                    Declared::Differing((*other).clone(), by.clone())
                }
                _ => continue,
            };
            found.insert(name.into(), (declared, by));
        }
    }
    found.into_iter().map(|(name, (declared, _))| (name, declared)).collect()
}

/// Whether the program that declared the job runs without it now. One that is only down has withdrawn nothing, until it
/// is forgotten.
fn is_withdrawn(job: &str, members: &[Member], now: Timestamp) -> bool {
    let former = members.iter().filter(|member| member.beat.jobs.iter().any(|it| it["name"] == job));
    let last = former.max_by_key(|member| member.stored_at);
    members.iter().filter(is_live).any(|live| {
        last.is_none_or(|last| {
            last.beat.handlers.iter().any(|handler| live.offers(handler))
                || last.beat.name == live.beat.name && now - last.stored_at > RESTART_MS
        })
    })
}

impl Operations {
    /// What would keep a declared job from being saved. The inner text is for a name that another job has.
    pub async fn check_declared(&self, job: &Job) -> Result<Result<Saved, String>> {
        let key = job.key().map_err(|cause| Failure::field("name", cause))?;
        let (old, rules) = (self.saved(&key).await?, self.rules_for([job]).await?);
        if let Some(present) = &old.renamed_to {
            return Ok(Err(format!(
                "{key} is declared in code, but that job was renamed to {present}; declare another name"
            )));
        } else if old.job.is_some() && !matches!(old.managed_by, Some(ManagedBy::Code | ManagedBy::WithdrawnCode)) {
            return Ok(Err(format!(
                "{key} is declared in code, but a job of that name comes from files or the console, and stays as it is; \
                 to let the code take over, `jetjob job delete {key}`"
            )));
        }
        self.check_uses(job, old.job.as_ref(), &rules)?;
        self.check_job_quotas(&[(&old, &old.with(Some(job.clone())))]).await?;
        Ok(Ok(old))
    }

    /// For an executor that is starting. Returns warnings.
    pub(crate) async fn check_declarations(&self, app: &str, definitions: &[Value]) -> Result<Vec<String>> {
        let invalid = |detail| Failure { detail, ..Failure::invalid(Vec::new()) };
        if definitions.len() > DECLARED_JOBS {
            return Err(invalid(format!("an executor declares at most {DECLARED_JOBS} jobs")));
        }
        let jobs = definitions.iter().map(|it| read(app, it)).collect::<Result<Vec<_>, _>>().map_err(invalid)?;
        let (mut warnings, mut names) = (Vec::new(), BTreeSet::new());
        for job in &jobs {
            let who = format!("the handler {:?}", job.settings(None).handler_name());
            if !names.insert(&job.name) {
                return Err(invalid(format!("{who}: the job {} is declared twice", job.name)));
            }
            // These depend on the cluster and the time, and must not keep a program that once started from starting.
            warnings.extend(self.check_schedule(job, None).err().map(|cause| format!("{who}: {cause}")));
            match self.check_declared(job).await {
                Err(failure) if failure.is_in_doubt() => return Err(failure),
                Err(failure) => warnings.push(format!("{who}: its job is not saved yet: {}", failure.detail)),
                Ok(checked) => warnings.extend(checked.err()),
            }
        }
        Ok(warnings)
    }

    /// Changes nothing if the job has changed since `old`.
    async fn save_declared(&self, key: &JobKey, old: &Saved, job: Job, from: ManagedBy) -> Result<()> {
        let new = Saved { managed_by: Some(from), ..old.with(Some(job)) };
        let edit = |found: &Saved| Ok(if found.revision == old.revision { new.clone() } else { found.clone() });
        let action = (from == ManagedBy::WithdrawnCode).then_some("job.withdraw");
        let describe = |old: &Saved, new: &Saved| self.job_entry(action, key, old, new);
        self.change_job((key, None), &Precondition::default(), edit, describe).await.map(drop)
    }

    async fn reconcile_app(&self, app: &str, members: &[Member], saved: &[JobKey]) -> Result<()> {
        let declared = declarations(app, members);
        for (name, declared) in &declared {
            let (Declared::Agreed(job), Ok(key)) = (declared, JobKey::new(app, name)) else { continue };
            let asked = key.clone();
            let known = self.index.ask(move |it| jetjob_admin_history::jobs::get(it, &asked)).await?;
            let is_same = known.job.is_some_and(|known| known.explicit() == job.explicit());
            // `doctor` names what is refused.
            if !(is_same && known.managed_by == Some(ManagedBy::Code))
                && let Ok(Ok(old)) = self.check_declared(job).await
            {
                self.save_declared(&key, &old, Job::clone(job), ManagedBy::Code).await?;
            }
        }
        let now = self.clock.now().wall;
        for key in saved.iter().filter(|key| key.app() == app && !declared.contains_key(key.name())) {
            if is_withdrawn(key.name(), members, now)
                && let old @ Saved { job: Some(job), managed_by: Some(ManagedBy::Code), .. } = &self.saved(key).await?
            {
                self.save_declared(key, old, Job { paused: true, ..job.clone() }, ManagedBy::WithdrawnCode).await?;
            }
        }
        Ok(())
    }
}

/// The owner of partition 0 does it.
pub async fn reconcile(control: Arc<Control>) {
    let mut done = BTreeMap::<SmolStr, (u64, Instant)>::new();
    loop {
        sleep(LOOK_EVERY).await;
        if control.store.level() < 2 || !control.scheduler.claims.firing()[0] {
            continue;
        }
        let Ok(saved) = control.index.jobs(|sql| uses::marked(sql, uses::DECLARED)).await else { continue };
        let (roster, apps) =
            (control.scheduler.heartbeats.roster(), BTreeSet::from_iter(saved.iter().map(JobKey::app)));
        done.retain(|_, (_, at)| at.elapsed() < RECONCILE_EVERY);
        for (app, members) in &roster.apps {
            if !apps.contains(app.as_str()) && members.iter().all(|member| member.beat.jobs.is_empty()) {
                continue;
            }
            // An instance's code does not change.
            let live = FxBuildHasher.hash_one(Vec::from_iter(members.iter().filter(is_live).map(|it| &it.instance)));
            if done.get(app).is_some_and(|(known, _)| *known == live) {
                continue;
            }
            let operations = Operations::of_executors(control.clone(), app);
            let outcome = async {
                control.index.catch_up(Source::Jobs).await?;
                operations.reconcile_app(app, members, &saved).await
            };
            match outcome.await {
                Ok(()) => drop(done.insert(app.clone(), (live, Instant::now()))),
                Err(failure) => debug!("reconciling the jobs of {app}: {}", failure.detail),
            }
        }
    }
}
