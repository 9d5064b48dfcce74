//! What an attempt runs, and how: a step's settings over its job's. A job with no steps has only its own.

use jetjob_protocol::wire::OFFLINE_AFTER_MS;
use jetjob_protocol::{Labels, Period, Script};
use smol_str::SmolStr;

use crate::canary::Canary;
use crate::choices::{ExitCodes, OnDisconnect, Route};
use crate::definition::Job;
use crate::step::Step;

#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    pub job: &'a Job,
    pub step: Option<&'a Step>,
}

impl Job {
    pub fn settings<'a>(&'a self, step: Option<&'a Step>) -> Settings<'a> {
        Settings { job: self, step }
    }

    /// Of all that it gives to executors: itself, or its steps but for approvals.
    pub fn all_settings(&self) -> impl Iterator<Item = Settings<'_>> {
        let steps = self.steps.values().filter(|step| !step.approval).map(Some);
        steps.chain(self.steps.is_empty().then_some(None)).map(|step| self.settings(step))
    }
}

impl<'a> Settings<'a> {
    fn own<T>(self, field: impl FnOnce(&'a Step) -> Option<T>) -> Option<T> {
        self.step.and_then(field)
    }

    pub fn app(self) -> &'a SmolStr {
        self.own(|step| step.app.as_ref()).unwrap_or(&self.job.app)
    }

    pub fn script(self) -> Option<&'a Script> {
        let inherited = self.job.script.as_deref().filter(|_| self.own(|step| step.handler.as_ref()).is_none());
        self.own(|step| step.script.as_deref()).or(inherited)
    }

    /// The name under which executors offer to run it.
    pub fn handler_name(self) -> SmolStr {
        match self.script() {
            Some(script) => SmolStr::new_static(script.language.handler_name()),
            None => self.own(|step| step.handler.as_ref()).or(self.job.handler.as_ref()).cloned().unwrap_or_default(),
        }
    }

    /// Params that were given by hand take the place of the job's, and not of a step's own.
    pub fn params(self, by_hand: Option<&'a str>) -> &'a str {
        self.own(|step| step.params.as_deref()).or(by_hand).unwrap_or(&self.job.params)
    }

    pub fn secrets(self) -> &'a [SmolStr] {
        self.own(|step| step.secrets.as_deref()).unwrap_or(&self.job.secrets)
    }

    pub fn route(self) -> Route {
        self.own(|step| step.route).unwrap_or(self.job.route())
    }

    pub fn shards(self) -> Option<u16> {
        self.own(|step| step.shards).or(self.job.shards)
    }

    pub fn labels(self) -> Option<&'a Labels> {
        self.own(|step| step.labels.as_ref()).or(self.job.labels.as_ref()).filter(|labels| !labels.is_empty())
    }

    pub fn canary(self) -> Option<&'a Canary> {
        self.own(|step| step.canary.as_deref()).or(self.job.canary.as_deref())
    }

    pub fn pool(self) -> Option<&'a SmolStr> {
        self.own(|step| step.pool.as_ref()).or(self.job.pool.as_ref())
    }

    /// As with params, one that was given by hand takes the place of the job's. With none it is empty.
    pub fn pool_key(self, by_hand: Option<&'a str>) -> &'a str {
        self.own(|step| step.pool_key.as_deref()).or(by_hand).or(self.job.pool_key.as_deref()).unwrap_or_default()
    }

    pub fn priority(self) -> i8 {
        self.own(|step| step.priority).unwrap_or(self.job.priority)
    }

    /// It has a shard for each executor.
    pub fn is_broadcast(self) -> bool {
        self.route() == Route::ShardingBroadcast && self.shards().is_none()
    }

    pub fn max_parallel(self) -> Option<u16> {
        self.own(|step| step.max_parallel)
    }

    pub fn timeout(self) -> Option<Period> {
        self.own(|step| step.timeout).or(self.job.timeout.filter(|_| self.step.is_none_or(|step| !step.approval)))
    }

    pub fn retries(self) -> u16 {
        self.own(|step| step.retries).unwrap_or(self.job.retries())
    }

    pub fn retry_backoff(self) -> Period {
        self.own(|step| step.retry_backoff).unwrap_or(self.job.retry_backoff())
    }

    /// Nothing is lost to an executor that still counts as online.
    pub fn lost_after(self) -> Period {
        self.own(|step| step.lost_after).unwrap_or(self.job.lost_after()).max(Period(OFFLINE_AFTER_MS))
    }

    pub fn on_disconnect(self) -> OnDisconnect {
        self.own(|step| step.on_disconnect).unwrap_or(self.job.on_disconnect())
    }

    pub fn exit_codes(self) -> ExitCodes {
        self.own(|step| step.exit_codes).unwrap_or(self.job.exit_codes)
    }
}
