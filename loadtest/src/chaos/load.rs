//! The jobs that run while faults strike.

use jetjob_protocol::{JobKey, Timestamp};
use serde_json::{Value, json};

pub const APP: &str = "chaos";
pub const HANDLER: &str = "note";
pub const CHILD: &str = "child";
pub const PARENT: &str = "parent";
pub const WORKFLOW: &str = "workflow";
pub const TASKS: &str = "tasks";
pub const POOL: &str = "shared";
pub const POOL_LIMIT: usize = 2;
/// Every step gives a list of this length.
pub const ITEMS: u16 = 3;
/// As params, makes the first attempt fail. Other params are milliseconds of work.
pub const FAIL_ONCE: &str = "fail once";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// On the default route, and waits for no other run. Its lateness is measured.
    Queued,
    /// The same, on a route that picks an executor.
    Directed,
    /// Its runs must not overlap.
    Exclusive,
    /// In [`POOL`], which has fewer permits than such jobs want.
    Pooled,
    Other,
}

pub struct Job {
    pub name: String,
    pub role: Role,
    pub period: i64,
    pub first: Timestamp,
    settings: Value,
}

impl Job {
    pub fn new(name: &str, role: Role, period: i64, settings: Value) -> Self {
        Self { name: name.into(), role, period, first: Timestamp(0), settings }
    }

    pub fn is_prompt(&self) -> bool {
        matches!(self.role, Role::Queued | Role::Directed)
    }

    pub fn retries(&self) -> u64 {
        self.settings["retries"].as_u64().unwrap_or(0)
    }

    /// Its due times in `(after, through]`.
    pub fn ticks(&self, after: Timestamp, through: Timestamp) -> impl Iterator<Item = Timestamp> + use<> {
        let next = self.first + ((after - self.first).div_euclid(self.period) + 1).max(0) * self.period;
        (next.0..=through.0).step_by(self.period as usize).map(Timestamp)
    }

    pub fn definition(&self, paused: bool) -> Value {
        let mut job = unscheduled(&self.name, self.settings.clone());
        job["schedule"] = json!({"every": format!("{}s", self.period / 1000), "start": self.first});
        job["paused"] = json!(paused);
        job
    }
}

pub fn unscheduled(name: &str, mut job: Value) -> Value {
    (job["app"], job["name"], job["handler"]) = (json!(APP), json!(name), json!(HANDLER));
    job["lost_after"] = json!("6s");
    job
}

/// Due times are spread over the second, so that a fault at any moment strikes some run.
pub fn jobs(partitions: u16, start: Timestamp) -> Vec<Job> {
    let prompt = |route: &str| json!({"route": route, "overlap": "parallel", "max_waiting": 100});
    let serial = |params: &str| json!({"params": params, "retries": 1, "retry_backoff": "0s", "max_waiting": 3});
    let steps = json!({
        "list": {},
        "flaky": {"params": FAIL_ONCE},
        "each": {"after": ["list"], "for_each": "list", "max_parallel": 2},
        "join": {"after": ["each", "flaky"]},
    });
    let workflow = json!({"steps": steps, "params": "300", "retries": 1, "retry_backoff": "0s", "max_waiting": 3});
    let mut jobs = vec![
        Job::new(WORKFLOW, Role::Other, 2000, workflow),
        Job::new("failover", Role::Directed, 1000, prompt("failover")),
        Job::new("round", Role::Directed, 1000, prompt("round")),
        Job::new("serial", Role::Exclusive, 1000, serial("250")),
        Job::new("flaky", Role::Exclusive, 2000, serial(FAIL_ONCE)),
        Job::new("slow", Role::Exclusive, 1000, json!({"params": "1500", "overlap": "discard_later"})),
        Job::new("shards", Role::Other, 3000, json!({"route": "sharding_broadcast", "max_waiting": 3})),
        Job::new(PARENT, Role::Other, 3000, json!({"children": [format!("{APP}/{CHILD}")], "max_waiting": 3})),
    ];
    for partition in 0..partitions {
        let is_there = |name: &String| JobKey::new(APP, name).is_ok_and(|key| key.partition(partitions) == partition);
        let name = |stem: &str| (0..).map(|number| format!("{stem}-{partition}-{number}")).find(is_there);
        jobs.extend(name("tick").map(|name| Job::new(&name, Role::Queued, 1000, prompt("queue"))));
        let pooled = json!({"pool": POOL, "params": "600", "max_waiting": 3});
        jobs.extend(name("pooled").filter(|_| partition < 4).map(|name| Job::new(&name, Role::Pooled, 1000, pooled)));
    }
    let count = jobs.len() as i64;
    jobs.iter_mut().zip(0..).for_each(|(job, place)| job.first = start + place * 1000 / count);
    jobs
}
