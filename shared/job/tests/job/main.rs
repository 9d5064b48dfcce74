mod accepted_jobs;
mod future_ticks;
mod refused_jobs;
mod steps;

use jetjob_job::{FieldError, Job};
use serde_json::{Value, json};

/// Reads a minimal job with `fields` laid over it.
fn read(fields: &Value) -> Result<Job, Vec<FieldError>> {
    let mut job = json!({"app": "billing", "name": "statements", "handler": "statements"});
    job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Job::from_value(&job)
}

fn script(language: &str, source: &str) -> Value {
    json!({"handler": null, "script": {"language": language, "source": source}})
}
