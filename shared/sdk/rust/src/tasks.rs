//! Future runs of a job, each under a key.

use std::time::Duration;
use std::{fmt, vec};

use jetjob_protocol::limits::{LIST_BYTES, LIST_ITEMS};
use jetjob_protocol::requests::{self, Ask, Task};

use crate::core::{encoded_len, millis};
use crate::requests::Admins;
use crate::{RequestError, Timestamp};

/// A task as JSON, at most, without its texts.
const TASK_OVERHEAD: usize = 80;

/// A task to [schedule](Tasks::schedule).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct NewTask(pub(crate) requests::NewTask);

impl NewTask {
    /// A time that has passed fires at once.
    pub fn at(key: impl Into<String>, at: Timestamp) -> Self {
        Self(requests::NewTask { key: key.into(), at: Some(at), ..Default::default() })
    }

    /// Counted on the admin's clock, from when it has the request.
    pub fn after(key: impl Into<String>, after: Duration) -> Self {
        Self(requests::NewTask { key: key.into(), after_ms: Some(millis(after)), ..Default::default() })
    }

    /// In place of the job's own.
    pub fn params(mut self, params: impl Into<String>) -> Self {
        self.0.params = Some(params.into());
        self
    }

    /// In place of the job's own.
    pub fn pool_key(mut self, key: impl Into<String>) -> Self {
        self.0.pool_key = Some(key.into());
        self
    }
}

/// The tasks of one job. The answer to a change means that it is stored, and has each task as it then is, without its
/// params.
#[derive(Clone)]
pub struct Tasks {
    admins: Admins,
    job: String,
}

impl Tasks {
    pub(crate) fn new(admins: Admins, job: &str) -> Self {
        Self { admins, job: job.into() }
    }

    /// Replaces a pending task of the same key. The status `Fired` means that this came too late.
    pub async fn schedule(&self, task: NewTask) -> Result<Task, RequestError> {
        only(self.schedule_many([task]).await)
    }

    /// A long list goes in parts. After an error, the parts before it stand, and it is safe to send all again.
    pub async fn schedule_many(&self, tasks: impl IntoIterator<Item = NewTask>) -> Result<Vec<Task>, RequestError> {
        let bytes = |task: &requests::NewTask| {
            let texts = [Some(&task.key), task.params.as_ref(), task.pool_key.as_ref()];
            TASK_OVERHEAD + texts.into_iter().flatten().map(|text| encoded_len(text)).sum::<usize>()
        };
        let parts = parts(tasks.into_iter().map(|task| task.0), bytes);
        self.ask_in_turn(parts, |job, tasks| Ask::SetTasks { job, tasks }).await
    }

    /// With the status `Cancelled` it will never start, with `Fired` it has started, and with `Unknown` there is none.
    pub async fn cancel(&self, key: impl Into<String>) -> Result<Task, RequestError> {
        only(self.cancel_many([key.into()]).await)
    }

    /// In parts, like [`schedule_many`](Self::schedule_many).
    pub async fn cancel_many(&self, keys: impl IntoIterator<Item: Into<String>>) -> Result<Vec<Task>, RequestError> {
        let parts = parts(keys.into_iter().map(Into::into), |key: &String| encoded_len(key) + 1);
        self.ask_in_turn(parts, |job, keys| Ask::CancelTasks { job, keys }).await
    }

    /// The status is `Unknown` if there is none, or it ended over a day ago.
    pub async fn get(&self, key: impl Into<String>) -> Result<Task, RequestError> {
        only(self.ask_in_turn(vec![vec![key.into()]], |job, keys| Ask::ReadTasks { job, keys }).await)
    }

    /// Those that are pending, soonest first.
    pub fn list(&self) -> TaskList {
        TaskList { tasks: self.clone(), page: vec::IntoIter::default(), cursor: None, has_more: true }
    }

    async fn ask_in_turn<T>(
        &self,
        parts: Vec<Vec<T>>,
        ask: fn(String, Vec<T>) -> Ask,
    ) -> Result<Vec<Task>, RequestError> {
        let mut tasks = Vec::new();
        for part in parts {
            tasks.extend(self.admins.ask(ask(self.job.clone(), part)).await?.tasks);
        }
        Ok(tasks)
    }
}

fn only(answer: Result<Vec<Task>, RequestError>) -> Result<Task, RequestError> {
    answer?.pop().ok_or(RequestError::InDoubt)
}

fn parts<T>(items: impl Iterator<Item = T>, bytes: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let (mut parts, mut used) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        let size = bytes(&item);
        match parts.last_mut().filter(|part| part.len() < LIST_ITEMS && used < LIST_BYTES) {
            Some(part) => part.push(item),
            None => {
                parts.push(vec![item]);
                used = 0;
            }
        }
        used += size;
    }
    parts
}

/// Reads pending tasks a page at a time.
#[derive(Debug)]
#[must_use]
pub struct TaskList {
    tasks: Tasks,
    page: vec::IntoIter<Task>,
    cursor: Option<String>,
    has_more: bool,
}

impl TaskList {
    /// After an error, another call asks for the same page.
    pub async fn next(&mut self) -> Result<Option<Task>, RequestError> {
        while self.page.as_slice().is_empty() && self.has_more {
            let ask = Ask::ListTasks { job: self.tasks.job.clone(), cursor: self.cursor.clone(), limit: None };
            let response = self.tasks.admins.ask(ask).await?;
            self.has_more = response.next_cursor.is_some();
            (self.page, self.cursor) = (response.tasks.into_iter(), response.next_cursor);
        }
        Ok(self.page.next())
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").field("job", &self.job).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_closed_by_its_count_or_its_size() {
        let lengths = |count, bytes| Vec::from_iter(parts(0..count, |_| bytes).iter().map(Vec::len));
        assert_eq!(lengths(2001, 10), [1000, 1000, 1]);
        assert_eq!(lengths(20, 16 * 1024), [6, 6, 6, 2]);
        assert!(lengths(0, 10).is_empty());
    }
}
