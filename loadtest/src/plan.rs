//! Which job is due when.

use serde_json::{Value, json};

use crate::clock::SECOND_US;

/// Cron jobs, numbered from 0, of which `rate` are due in each second.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub rate: u32,
    /// Seconds before the measured ones. Their ticks are checked, but not timed.
    pub warm_up: u32,
    pub seconds: u32,
    /// Seconds between a job's ticks, a divisor of 60. The jobs take turns.
    pub period: u32,
    pub handler_ms: u32,
    pub max_waiting: Option<u32>,
    /// Each job is a workflow, whose last step stands for its run.
    pub has_steps: bool,
    pub placement: Placement,
    /// Collect the evidence as it appears, since the journal may be trimmed before the end.
    pub is_long: bool,
    /// Another app's load goes on, so the index may never have all.
    pub is_beside_more: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Placement {
    Anywhere,
    /// On executors with [`LABEL`].
    Labelled,
    Pool(&'static str),
    /// Each job has its own key in this pool.
    Keys(&'static str),
}

impl Load {
    pub fn new(rate: u32, seconds: u32) -> Self {
        Self {
            rate,
            warm_up: 0,
            seconds,
            period: 1,
            handler_ms: 0,
            max_waiting: None,
            has_steps: false,
            placement: Placement::Anywhere,
            is_long: false,
            is_beside_more: false,
        }
    }

    pub fn warmed(rate: u32, seconds: u32) -> Self {
        Self { warm_up: (seconds / 4).clamp(1, 5), ..Self::new(rate, seconds) }
    }

    pub fn jobs(&self) -> u32 {
        self.rate * self.period
    }

    pub fn length(&self) -> u32 {
        self.warm_up + self.seconds
    }

    pub fn ticks(&self) -> usize {
        self.rate as usize * self.length() as usize
    }
}

/// A load with its place in time.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub load: Load,
    /// In Unix seconds.
    pub first: i64,
}

impl Plan {
    pub fn last(&self) -> i64 {
        self.first + i64::from(self.load.length()) - 1
    }

    pub fn first_us(&self) -> i64 {
        self.first * SECOND_US
    }

    /// The number of a tick, counting second by second. `None` if the job is not due then.
    pub fn tick(&self, job: u32, second: i64) -> Option<usize> {
        let Load { rate, period, .. } = self.load;
        let is_due = (self.first..=self.last()).contains(&second) && (second - i64::from(job)) % i64::from(period) == 0;
        (is_due && job < self.load.jobs())
            .then(|| (second - self.first) as usize * rate as usize + (job / period) as usize)
    }
}

/// Every no-op executor has it.
pub const LABEL: (&str, &str) = ("zone", "load");

pub const HANDLER: &str = "noop";
/// Its params are its task's number.
pub const TASK_HANDLER: &str = "task";
pub const LOGGING_HANDLER: &str = "log";

/// It only counts its starts.
pub const STEP_HANDLER: &str = "step";
/// Gives a list of as many numbers as its params say.
pub const LIST_HANDLER: &str = "list";
pub const STEPS: u32 = 10;

/// One step, then four branches of two, then their join.
pub fn steps() -> Value {
    let step = |after: &[String]| json!({"after": after, "handler": STEP_HANDLER});
    let mut steps = json!({"first": step(&[]), "last": {"after": ["b0", "b1", "b2", "b3"]}});
    for branch in 0..4 {
        steps[format!("a{branch}")] = step(&["first".into()]);
        steps[format!("b{branch}")] = step(&[format!("a{branch}")]);
    }
    steps
}

pub fn job_name(job: u32) -> String {
    format!("job-{job}")
}

pub fn job_number(name: &str) -> Option<u32> {
    name.strip_prefix("job-")?.parse().ok()
}
