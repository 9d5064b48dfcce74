//! Jobs and runs, through the admin's API.

use std::sync::atomic::{AtomicUsize, Ordering};

use jetjob_api::LogEntry;
use jetjob_messages::Code;
use jetjob_testkit::{Run, Status, json};
use serde_json::Value;

use crate::case::Case;
use crate::evidence::Event;

static JOBS: AtomicUsize = AtomicUsize::new(0);

impl Case<'_> {
    /// Saves a new job of the handler `work`, unless `fields` say otherwise, and returns it as `APP/NAME`.
    pub async fn save_job(&self, fields: Value, params: Value) -> String {
        let name = format!("job-{}", JOBS.fetch_add(1, Ordering::Relaxed));
        let mut job = json!({
            "app": self.app, "name": name, "handler": "work", "params": params.to_string(),
            "retry_backoff": "100ms", "lost_after": "10m",
        });
        for (field, value) in fields.as_object().expect("fields are an object") {
            job[field] = value.clone();
        }
        self.cluster().api().put_job(job).await;
        format!("{}/{name}", self.app)
    }

    /// Runs a [new job](Self::save_job), and returns the run's ID.
    pub async fn submit(&self, fields: Value, params: Value) -> String {
        let job = self.save_job(fields, params).await;
        self.cluster().api().run_now(&job).await
    }

    /// Runs a new workflow of `app`, and returns the run's ID. Its steps run `work`, and their params are objects.
    pub async fn submit_steps(&self, app: &str, mut steps: Value) -> String {
        for step in steps.as_object_mut().expect("steps are an object").values_mut() {
            (step["handler"], step["params"]) = ("work".into(), step["params"].to_string().into());
        }
        let name = format!("job-{}", JOBS.fetch_add(1, Ordering::Relaxed));
        let api = self.cluster().api();
        api.put_job(json!({"app": app, "name": name, "lost_after": "10m", "steps": steps})).await;
        api.run_now(&format!("{app}/{name}")).await
    }

    /// Submits a handler that waits until `gate` is released, and returns once it has started.
    pub async fn hold(&self, gate: &str, fields: Value, mut params: Value) -> String {
        params["wait_for"] = self.path(gate).into();
        let run = self.submit(fields, params).await;
        self.wait_for(Event::Start, &run).await;
        run
    }

    pub async fn kill_run(&self, run: &str) {
        self.cluster().api().post(&format!("/api/v1/runs/{run}/kill"), json!({})).await.success();
    }

    pub async fn wait_for_run(&self, what: &str, run: &str, wanted: impl Fn(&Run) -> bool) -> Run {
        self.until(&format!("{what} (run {run})"), async || self.cluster().api().run(run).await.filter(&wanted)).await
    }

    /// Waits for the run's end, which must have this status and, unless it succeeded, this code.
    pub async fn expect_end(&self, run: &str, status: Status, code: Option<Code>) -> Run {
        let run = self.wait_for_run("a result", run, |run| run.status.has_ended()).await;
        let ended = (run.status, run.reason.as_ref().map(|reason| reason.code));
        let why = run.reason.as_ref().map_or("", |reason| &reason.message);
        assert!(ended == (status, code), "run {} ended as {ended:?} and not as {:?}: {why}", run.id, (status, code));
        run
    }

    pub async fn expect_success(&self, run: &str) -> Run {
        self.expect_end(run, Status::Succeeded, None).await
    }

    /// The run must succeed, with a single start of its handler.
    pub async fn expect_once(&self, run: &str) -> Run {
        let ended = self.expect_success(run).await;
        let starts = self.starts(run);
        assert!(starts == 1, "the handler of run {run} started {starts} times");
        ended
    }

    /// Shows that the program still works, and has got past whatever it was sent before.
    pub async fn expect_working(&self) {
        self.expect_once(&self.submit(json!({}), json!({})).await).await;
    }

    pub async fn wait_for_log(&self, what: &str, run: &str, wanted: impl Fn(&[LogEntry]) -> bool) -> Vec<LogEntry> {
        let read = async || Some(self.cluster().api().logs(run).await).filter(|lines| wanted(lines));
        self.until(&format!("{what} in the log of run {run}"), read).await
    }

    pub async fn expect_logged(&self, run: &str, text: &str) {
        self.wait_for_log(&format!("{text:?}"), run, |lines| lines.iter().any(|line| line.text.contains(text))).await;
    }
}
