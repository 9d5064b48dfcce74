//! What this bridge knows of one XXL-JOB executor.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jetjob_job::Job;
use jetjob_protocol::limits::HANDLER_BYTES;
use jetjob_protocol::{Labels, Period, SmolStr};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::Instant;
use tracing::{info, warn};

use crate::bridge::Bridge;
use crate::jobs::Jobs;
use crate::names;
use crate::registry::{LAPSES_AFTER, Listing, Registration};
use crate::remote::{CallError, Remote};
use crate::work::WorkId;

/// How long a handler counts as missing. After that, a new deployment of the executor may have it.
const LACKS_FOR: Duration = Duration::from_secs(30);
const HANDLER_LIST_BYTES: usize = 128 * 1024;
const SPARE_JOB_IDS: usize = 4096;
/// Few, because each copy may hold a whole log in memory.
const LOGS_AT_A_TIME: usize = 4;

pub struct Executor {
    pub bridge: Arc<Bridge>,
    pub app: SmolStr,
    pub instance: SmolStr,
    pub name: SmolStr,
    pub labels: Labels,
    pub is_reserved: bool,
    pub remote: Remote,
    pub jobs: watch::Receiver<Option<Jobs>>,
    /// Asks for a heartbeat now.
    pub changed: Notify,
    pub log_turns: Semaphore,
    state: Mutex<State>,
}

pub struct State {
    /// Why the last call did not get through.
    trouble: Option<SmolStr>,
    /// The Go executor keeps one run for each handler, and would mix up two that overlap.
    pub is_go: bool,
    /// When the newest stored heartbeat was sent.
    pub renewed_at: Instant,
    lacked_at: HashMap<SmolStr, Instant>,
    /// Reusing a `jobId` keeps the job's thread and its `init` in a Java executor. Each of these came from an
    /// attempt that this process started, so no other bridge has it.
    spare_job_ids: VecDeque<(WorkId, i32)>,
}

impl Executor {
    pub fn new(
        bridge: Arc<Bridge>,
        registration: &Registration,
        jobs: watch::Receiver<Option<Jobs>>,
    ) -> anyhow::Result<Self> {
        let state = State {
            trouble: None,
            is_go: false,
            renewed_at: Instant::now(),
            lacked_at: HashMap::new(),
            spare_job_ids: VecDeque::new(),
        };
        let (app, name) = (names::app_name(&registration.appname), names::executor_name(&registration.address));
        let (labels, is_reserved) = bridge.placement.of(&app, name);
        Ok(Self {
            remote: Remote::new(registration, bridge.tokens.of(&app), bridge.trust.as_ref())?,
            app: app.into(),
            instance: names::instance(&registration.address).into(),
            name: name.into(),
            labels,
            is_reserved,
            bridge,
            jobs,
            changed: Notify::new(),
            log_turns: Semaphore::new(LOGS_AT_A_TIME),
            state: Mutex::new(state),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub async fn probe(&self) {
        let answer = self.remote.beat().await;
        if let Ok(is_go) = answer {
            self.state().is_go = is_go;
        }
        self.set_trouble(answer.err().as_ref());
    }

    pub fn set_trouble(&self, cause: Option<&CallError>) {
        let trouble = cause.map(|cause| describe(&self.remote.address, cause));
        if std::mem::replace(&mut self.state().trouble, trouble.clone()) != trouble {
            match trouble {
                Some(trouble) => warn!("an executor of {} gets no work: {trouble}", self.app),
                None => info!("executor {} of {} answers again", self.name, self.app),
            }
            self.changed.notify_one();
        }
    }

    /// Why the executor cannot take work. An executor that has unregistered has no problem to report.
    pub fn problem(&self, listing: &Listing) -> Option<SmolStr> {
        let lapsed = || {
            let (address, seconds) = (&self.remote.address, LAPSES_AFTER.as_secs());
            format!("{address:.100} has not registered for {seconds} s; make the bridge its admin address").into()
        };
        self.state().trouble.clone().or_else(|| listing.has_lapsed().then(lapsed)).filter(|_| !listing.has_left)
    }

    pub fn lacks(&self, handler: &str) -> bool {
        self.state().lacked_at.get(handler).is_some_and(|at| at.elapsed() < LACKS_FOR)
    }

    pub fn note_lack(&self, handler: &SmolStr) {
        let mut state = self.state();
        state.lacked_at.retain(|_, at| at.elapsed() < LACKS_FOR);
        state.lacked_at.insert(handler.clone(), Instant::now());
        self.changed.notify_one();
    }

    pub fn handlers(&self) -> Vec<SmolStr> {
        let named: BTreeSet<_> = self.jobs.borrow().iter().flatten().map(|(_, job)| job.handler.clone()).collect();
        let mut bytes = 0;
        let fits = |handler: &SmolStr| {
            bytes += handler.len() + 3;
            bytes <= HANDLER_LIST_BYTES
        };
        named.into_iter().filter(|handler| !self.lacks(handler)).take_while(fits).collect()
    }

    pub fn lost_after(&self, work: &WorkId) -> Period {
        let known = self.jobs.borrow().as_ref().and_then(|jobs| Some(jobs.get(work)?.lost_after));
        known.unwrap_or_else(|| Job::default().lost_after())
    }

    pub fn take_spare_job_id(&self, work: &WorkId) -> Option<i32> {
        let spare = &mut self.state().spare_job_ids;
        spare.remove(spare.iter().rposition(|(other, _)| other == work)?).map(|(_, id)| id)
    }

    pub fn keep_spare_job_id(&self, work: WorkId, id: i32) {
        let spare = &mut self.state().spare_job_ids;
        if spare.len() >= SPARE_JOB_IDS {
            spare.pop_front();
        }
        spare.push_back((work, id));
    }
}

/// Names the address, the error and what to do about it, within the size limit of a heartbeat's `problem`.
fn describe(address: &str, cause: &CallError) -> SmolStr {
    let (what, cure) = match cause {
        _ if cause.is_about_token() => ("is refused by", "give the executor and the bridge the same access token"),
        _ if cause.to_string().contains("certificate") => ("does not trust", "give the bridge its CA as --executor-ca"),
        CallError::Refused(_) => ("is refused by", "check that an XXL-JOB executor has this address"),
        _ => ("cannot reach", "if it is running, set xxl.job.executor.address to one that the bridge can reach"),
    };
    let (address, why) = (format!("{address:.100}"), cause.to_string().replace(char::is_control, " "));
    let words = |why: &str| format!("the bridge {what} {address} ({why}); {cure}");
    words(&why[..why.floor_char_boundary(HANDLER_BYTES - words("").len())]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_keeps_its_cure_however_long_the_rest_is() {
        let address = format!("http://{}", "h".repeat(190));
        for cause in [CallError::NotSent("账".repeat(500)), CallError::Refused("token".repeat(500))] {
            let problem = describe(&address, &cause);
            assert!(problem.len() <= HANDLER_BYTES, "{problem}");
            assert!(problem.ends_with("can reach") || problem.ends_with("same access token"), "{problem}");
        }
    }
}
