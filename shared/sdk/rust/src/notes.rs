//! What a handler has logged, reported and asked for in a unit test.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jetjob_protocol::Timestamp;
use jetjob_protocol::requests::{Ask, NewTask, Response, Task, TaskStatus};

use crate::core::StepOutput;

#[derive(Default)]
pub(crate) struct Notes {
    pub log: Mutex<Vec<String>>,
    pub progress: Mutex<Option<(u8, String)>>,
    pub output: Mutex<Option<StepOutput>>,
    pub checkpoints: Mutex<Vec<String>>,
    /// Each with its job, like the next.
    pub scheduled: Mutex<Vec<(String, NewTask)>>,
    pub cancelled: Mutex<Vec<(String, String)>>,
}

impl Notes {
    /// Every change succeeds, and no task is found.
    pub fn answer(&self, ask: Ask) -> Response {
        let bare = |status| move |key| Task { key, status, ..Task::default() };
        let tasks = match ask {
            Ask::SetTasks { job, tasks } => {
                lock(&self.scheduled).extend(tasks.iter().map(|task| (job.clone(), task.clone())));
                let pending = |NewTask { key, at, after_ms, pool_key, .. }| {
                    let at = at.or(after_ms.map(|after| Timestamp::now() + after));
                    Task { key, status: TaskStatus::Pending, at, params: None, pool_key, run_id: None }
                };
                tasks.into_iter().map(pending).collect()
            }
            Ask::CancelTasks { job, keys } => {
                lock(&self.cancelled).extend(keys.iter().map(|key| (job.clone(), key.clone())));
                keys.into_iter().map(bare(TaskStatus::Cancelled)).collect()
            }
            Ask::ReadTasks { keys, .. } => keys.into_iter().map(bare(TaskStatus::Unknown)).collect(),
            Ask::Checkpoint { text, .. } => {
                lock(&self.checkpoints).push(text);
                Vec::new()
            }
            Ask::ListTasks { .. } | Ask::CheckJobs(_) => Vec::new(),
        };
        Response { tasks, ..Response::default() }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
