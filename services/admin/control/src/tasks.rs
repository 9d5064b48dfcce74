//! Sets, cancels and reads tasks. The task log is their record, so they are not in the audit trail.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use http::StatusCode;
use jetjob_admin_history::jobs::Saved;
use jetjob_api::{Page, Role, Status, TaskView};
use jetjob_engine::command::Command;
use jetjob_engine::task::{Numbered, Outcome, Request, Task, Wish};
use jetjob_job::{FieldError, Job, check_pool_key};
use jetjob_messages::{Code, size};
use jetjob_protocol::limits::{LIST_BYTES, LIST_ITEMS, TASK_KEY_BYTES, TASK_PARAMS_BYTES, TASKS_AT_ONCE};
use jetjob_protocol::requests::{self, NewTask, TaskStatus};
use jetjob_protocol::{JobKey, Timestamp};
use rustc_hash::FxBuildHasher;
use uuid::Uuid;

use crate::failure::{Failure, Given, Result, wrong};
use crate::operations::Operations;

/// Of an app with no quota.
const MOST_PENDING: u64 = 20_000_000;
/// What one app may have in the task logs: its pending tasks, and a day's changes.
const MOST_BYTES: u64 = 8 << 30;
const FURTHEST_MS: i64 = 100 * 366 * 86_400_000;

fn check_key(key: &str) -> Result<(), FieldError> {
    match key.chars().find(|c| c.is_control()) {
        _ if !(1..=TASK_KEY_BYTES).contains(&key.len()) => {
            Err(wrong("key", format!("must have 1 to {TASK_KEY_BYTES} bytes, and this has {}", key.len())))
        }
        Some(control) => Err(wrong("key", format!("must not hold control characters, and this has {control:?}"))),
        None if matches!(key, "." | "..") => Err(wrong("key", "cannot be . or .., which no URL can hold")),
        None => Ok(()),
    }
}

fn check_count(count: usize) -> Result<()> {
    let detail = || format!("a request has at most {TASKS_AT_ONCE} tasks, and this has {count}");
    if count <= TASKS_AT_ONCE {
        Ok(())
    } else {
        Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail()))
    }
}

/// If any item is wrong, none is taken.
fn check_each<T>(list: &str, items: Vec<T>, check: impl Fn(T) -> Result<Wish, FieldError>) -> Result<Vec<Wish>> {
    check_count(items.len())?;
    let (is_alone, mut wishes, mut errors) = (items.len() == 1, Vec::new(), Vec::new());
    for (place, item) in items.into_iter().enumerate() {
        match check(item) {
            Ok(wish) => wishes.push(wish),
            Err(error) if is_alone => errors.push(error),
            Err(FieldError { field, message }) => errors.push(wrong(format!("{list}[{place}].{field}"), message)),
        }
    }
    if errors.is_empty() { Ok(wishes) } else { Err(Failure::invalid(errors)) }
}

fn unreadable(cause: anyhow::Error) -> Failure {
    Failure::unavailable(format!("the tasks cannot be read now: {cause:#}"))
}

impl Operations {
    /// A repeat with the same `request` changes nothing.
    pub async fn set_tasks(&self, job: &JobKey, tasks: Given<Vec<NewTask>>, request: Uuid) -> Result<Vec<Outcome>> {
        self.caller.need(job.app(), Role::Operator)?;
        let (tasks, saved, now) = (tasks?, self.existing(job).await?, self.clock.now().wall);
        self.need_level(2, "a task")?;
        let has_pool = saved.job.iter().flat_map(Job::all_settings).any(|it| it.pool().is_some());
        let wishes = check_each("tasks", tasks, |NewTask { key, at, after_ms, params, pool_key }| {
            check_key(&key)?;
            let at = match (at, after_ms) {
                (Some(at), None) if at - now <= FURTHEST_MS => at,
                (None, Some(after @ 0..=FURTHEST_MS)) => now + after,
                (Some(_), None) => return Err(wrong("at", "must be within 100 years")),
                (None, Some(_)) => return Err(wrong("after", "must be from zero to 100 years")),
                _ => return Err(wrong("at", "give either `at` or `after`")),
            };
            match (&params, pool_key.as_deref().map(check_pool_key)) {
                (Some(text), _) if text.len() > TASK_PARAMS_BYTES => {
                    Err(wrong("params", format!("has at most {TASK_PARAMS_BYTES} bytes, and this has {}", text.len())))
                }
                (Some(text), _) if text.contains('\0') => Err(wrong("params", "must not hold a NUL character")),
                (_, Some(Err(cause))) => Err(wrong("pool_key", cause)),
                (_, Some(_)) if !has_pool => Err(wrong("pool_key", "the job has no pool")),
                _ => {
                    let (key, status, by) = (key.into(), TaskStatus::Pending, self.caller.name.as_str().into());
                    Ok(Wish::Set(Task { key, status, at, since: now, by, params, pool_key }))
                }
            }
        })?;
        self.check_task_quota(job, &saved, &wishes).await?;
        self.change_tasks(&saved.id, wishes, request).await
    }

    /// A task that has fired is cancelled too, as long as its run has had no attempt.
    pub async fn cancel_tasks(&self, job: &JobKey, keys: Vec<String>, request: Uuid) -> Result<Vec<requests::Task>> {
        self.caller.need(job.app(), Role::Operator)?;
        let wishes = check_each("cancel", keys, |key| check_key(&key).map(|()| Wish::Cancel(key.into(), None)))?;
        let Saved { id, .. } = self.existing(job).await?;
        self.need_level(2, "a task")?;
        let mut tasks = Vec::from_iter(self.change_tasks(&id, wishes, request).await?.into_iter().map(|it| it.0));
        let runs = Vec::from_iter(tasks.iter().filter_map(|task| task.run_id));
        if runs.is_empty() {
            return Ok(tasks);
        }
        let command = Command::Withdraw { job: id.clone(), runs, by: self.caller.name.as_str().into() };
        self.send(&id, command)
            .await?
            .ok_or_else(|| Failure::unavailable("the task may yet be cancelled; ask again"))?;
        let mut withdrawn = Vec::new();
        for (run, place) in tasks.iter().map(|task| task.run_id).zip(0..).collect::<Vec<_>>() {
            let Some(run) = run else { continue };
            let record = match self.record(run).await {
                Err(failure) if failure.status == StatusCode::NOT_FOUND => continue,
                record => record?,
            };
            if record.run().is_some_and(|it| it.status() == Status::Cancelled && it.attempts().next().is_none()) {
                withdrawn.push((place, Wish::Cancel(tasks[place].key.as_str().into(), Some(run))));
            }
        }
        let (places, wishes): (Vec<_>, _) = withdrawn.into_iter().unzip();
        for (place, (task, _)) in places.into_iter().zip(self.change_tasks(&id, wishes, Uuid::new_v4()).await?) {
            tasks[place] = task;
        }
        Ok(tasks)
    }

    async fn change_tasks(&self, job: &JobKey, wishes: Vec<Wish>, request: Uuid) -> Result<Vec<Outcome>> {
        let (mut parts, mut bytes) = (Vec::<Vec<Wish>>::new(), LIST_BYTES);
        for wish in wishes {
            if bytes >= LIST_BYTES {
                parts.push(Vec::new());
                bytes = 0;
            }
            bytes += wish.bytes();
            if let Some(part) = parts.last_mut() {
                part.push(wish);
            }
        }
        // In turn, since a key may be in two of them.
        let mut outcomes = Vec::new();
        for (wishes, part) in parts.into_iter().zip(0_u32..) {
            let request = Request { id: FxBuildHasher.hash_one((request, part)), job: job.clone(), wishes };
            let answer = self.scheduler.owners.change_tasks(self.cluster.partition_of(job), &request).await;
            outcomes.extend(
                answer.ok_or_else(|| Failure::unavailable("no admin has confirmed it; sending it again is safe"))?,
            );
        }
        Ok(outcomes)
    }

    /// An app that is at its quota may still move its tasks.
    async fn check_task_quota(&self, job: &JobKey, saved: &Saved, wishes: &[Wish]) -> Result<()> {
        let (tasks, app) = (&self.scheduler.tasks, job.app());
        let quota = self.scheduler.quotas.of(app).tasks.unwrap_or(MOST_PENDING);
        let pending = || {
            let (known, names) = (tasks.known(), self.index.names());
            known.all_pending().filter(|(id, _)| names.name_of(id).app() == app).map(|(_, count)| count).sum::<u64>()
        };
        let refuse = |detail| Err(Failure::new(StatusCode::CONFLICT, Code::OverQuota, detail));
        if tasks.known().bytes(saved.id.app()) > MOST_BYTES {
            return refuse(format!(
                "the app {app}'s pending tasks and last day's changes take over {}",
                size(MOST_BYTES)
            ));
        } else if pending() + (wishes.len() + TASKS_AT_ONCE) as u64 <= quota {
            return Ok(());
        }
        let keys = Vec::from_iter(BTreeSet::from_iter(wishes.iter().map(|wish| wish.key().to_string())));
        let known = self.find_tasks(&saved.id, keys).await?;
        let added = known.iter().filter(|it| it.as_ref().is_none_or(|it| it.task.status == TaskStatus::Cancelled));
        match (added.count() as u64, pending()) {
            (added @ 1.., pending) if pending + added > quota => refuse(format!(
                "the app {app} would have {} pending tasks, and its quota is {quota}; an administrator can raise it",
                pending + added
            )),
            _ => Ok(()),
        }
    }

    /// They show every change that was confirmed before, on any admin.
    async fn find_tasks(&self, id: &JobKey, keys: Vec<String>) -> Result<Vec<Option<Numbered>>> {
        let (tasks, id) = (&self.scheduler.tasks, id.clone());
        tasks.catch_up(self.cluster.partition_of(&id)).await.map_err(unreadable)?;
        tasks.with(move |copy| keys.iter().map(|key| copy.get(&id, key)).collect()).await.map_err(unreadable)
    }

    pub(crate) async fn read_tasks(&self, job: &JobKey, keys: Vec<String>) -> Result<Vec<requests::Task>> {
        self.caller.need(job.app(), Role::Viewer)?;
        check_count(keys.len())?;
        let found = self.find_tasks(&self.existing(job).await?.id, keys.clone()).await?;
        let unknown = |key| requests::Task { key, ..requests::Task::default() };
        Ok(keys.into_iter().zip(found).map(|(key, found)| found.map_or_else(|| unknown(key), |it| it.view())).collect())
    }

    pub async fn stored_task(&self, job: &JobKey, key: &str) -> Result<Numbered> {
        self.caller.need(job.app(), Role::Viewer)?;
        let found = self.find_tasks(&self.existing(job).await?.id, vec![key.into()]).await?;
        found.into_iter().flatten().next().ok_or_else(|| no_such_task(job, key))
    }

    pub async fn task(&self, job: &JobKey, key: &str) -> Result<TaskView> {
        let task = self.stored_task(job, key).await?.view();
        let run_status = match task.run_id {
            Some(run) => self.record(run).await.ok().map(|record| record.head().status),
            None => None,
        };
        Ok(TaskView { task, run_status })
    }

    /// Those that are pending, soonest first.
    pub async fn tasks(&self, job: &JobKey, cursor: Option<&str>, limit: usize) -> Result<Page<requests::Task>> {
        self.caller.need(job.app(), Role::Viewer)?;
        let read = |cursor: &str| {
            let (at, number) = cursor.split_once('.')?;
            Some((Timestamp(at.parse().ok()?), number.parse::<u64>().ok().filter(|it| *it < 1 << 52)?))
        };
        let after = cursor.map_or(Some((Timestamp(i64::MIN), 0)), read);
        let after = after.ok_or_else(|| Failure::parameter("cursor", "is not a next_cursor that this route gave"))?;
        let (tasks, Saved { id, .. }) = (&self.scheduler.tasks, self.existing(job).await?);
        tasks.catch_up(self.cluster.partition_of(&id)).await.map_err(unreadable)?;
        let page = tasks.with(move |copy| {
            let found = copy.pending(&id, after, limit.clamp(1, LIST_ITEMS))?;
            let last = found.last().map(|last| (last.task.at, last.number));
            let has_more = !copy.pending(&id, last.unwrap_or(after), 1)?.is_empty();
            let next_cursor = last.filter(|_| has_more).map(|(at, number)| format!("{}.{number}", at.0));
            Ok(Page { items: found.iter().map(Numbered::view).collect(), next_cursor })
        });
        page.await.map_err(unreadable)
    }
}

pub fn no_such_task(job: &JobKey, key: &str) -> Failure {
    let detail =
        format!("{job} has no task {key:?}, or that ended over a day ago; a search of its runs finds an older one");
    Failure::not_found("task_not_found", detail)
}
