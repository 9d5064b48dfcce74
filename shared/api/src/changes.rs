//! What has changed, or would.

use jetjob_job::{Job, Pause, Schedule};
use jetjob_messages::Reason;
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Change;

/// One field, such as `schedule.cron`. Null stands for absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub field: String,
    pub before: Value,
    pub after: Value,
}

impl Difference {
    /// Goes into objects, and compares all else whole.
    pub fn between(before: &impl Serialize, after: &impl Serialize) -> Vec<Self> {
        let mut found = Vec::new();
        compare("", &serde_json::json!(before), &serde_json::json!(after), &mut found);
        found
    }

    /// A default that is written out on one side only is no difference.
    pub fn between_jobs(before: Option<&Job>, after: Option<&Job>) -> Vec<Self> {
        let mut found = match before.zip(after) {
            Some((before, after)) => Self::between(&before.explicit(), &after.explicit()),
            None => Self::between(&before, &after),
        };
        found.retain(|difference| before.and(after).is_some() || !matches!(&difference.field[..], "app" | "name"));
        found
    }
}

fn compare(path: &str, before: &Value, after: &Value, found: &mut Vec<Difference>) {
    let is_whole = |value: &Value| !value.is_object() && !value.is_null();
    if before == after {
    } else if is_whole(before) || is_whole(after) {
        found.push(Difference { field: path.into(), before: before.clone(), after: after.clone() });
    } else {
        let names = [before, after].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
        for name in std::collections::BTreeSet::from_iter(names) {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            compare(&path, &before[name], &after[name], found);
        }
    }
}

/// What an apply would do to one job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Planned {
    pub job: JobKey,
    pub change: Change,
    pub differences: Vec<Difference>,
    /// The next due times, if the schedule is new or changed. A paused job would have them once resumed.
    pub next: Vec<Timestamp>,
    /// Its pause by hand, which an apply leaves in place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PreviewRequest {
    #[schema(value_type = Schedule)]
    pub schedule: Value,
    /// Defaults to now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Timestamp>,
    /// From 1 to 1000. Defaults to 5.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// The schedule's own zone, or else the cluster's.
    pub zone: String,
    /// A `delay` has only its first.
    pub next: Vec<Timestamp>,
    /// The first ticks before the last of those that its calendar skips or moves, as many at most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<SkippedTick>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedTick {
    /// The first of its day.
    pub at: Timestamp,
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub revision: u64,
    pub at: Timestamp,
    /// The audit trail names who deleted a job.
    pub by: Option<String>,
    /// Null where the job was deleted.
    pub job: Option<Job>,
    /// The pause by hand that it was under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    /// From the version before it, if that is still kept.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub at: Timestamp,
    /// A user's name, `token:NAME` or `root`.
    pub by: String,
    /// Such as `job.update` or `run.kill`.
    pub action: String,
    /// Absent for what belongs to no one app.
    pub app: Option<String>,
    /// `APP/NAME` for a job and its runs, `APP/EXECUTOR`, or the name of an app, user, token or channel.
    pub target: String,
    pub run_id: Option<Uuid>,
    /// For a request such as a run by hand, `after` has what was asked for.
    pub differences: Vec<Difference>,
    /// An entry is written before its change. This one's admin stopped or lost NATS before it knew the outcome.
    #[serde(default, skip_serializing_if = "jetjob_protocol::is_default")]
    pub unconfirmed: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn jobs_differ_field_by_field_and_not_by_defaults() {
        let job = |fields: Value| serde_json::from_value::<Job>(fields).unwrap();
        let before = job(json!({"retries": 0, "schedule": {"every": "1m"}, "children": ["a/b"]}));
        let after = job(json!({"schedule": {"cron": "* * * * *"}, "children": ["a/b", "a/c"]}));
        let expected = json!([
            {"field": "children", "before": ["a/b"], "after": ["a/b", "a/c"]},
            {"field": "schedule.cron", "before": null, "after": "* * * * *"},
            {"field": "schedule.every", "before": "1m", "after": null},
        ]);
        assert_eq!(json!(Difference::between_jobs(Some(&before), Some(&after))), expected);
    }
}
