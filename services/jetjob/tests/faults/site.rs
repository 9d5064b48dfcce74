//! A cluster with a job that is due every second, and one that runs until it is let go.

use std::fs;
use std::ops::Deref;

use jetjob_api::Status;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Admin, Api, Cluster, Method, Process, eventually, json};
use serde_json::Value;

pub const JETJOB: &str = env!("CARGO_BIN_EXE_jetjob");
pub const FEW_PARTITIONS: [&str; 2] = ["--partitions", "2"];

pub struct Site(pub Cluster);

impl Deref for Site {
    type Target = Cluster;
    fn deref(&self) -> &Cluster {
        &self.0
    }
}

/// Executors run in the test's directory.
pub fn script(name: &str, source: &str, mut job: Value) -> Value {
    (job["app"], job["name"]) = (json!("site"), json!(name));
    job["script"] = json!({"language": "shell", "source": source});
    job
}

impl Site {
    /// Tries until it is confirmed: on a busy machine JetStream can be slow for a while.
    pub async fn save(&self, job: Value) {
        let path = Api::job_path(&format!("site/{}", job["name"].as_str().unwrap()));
        eventually("a job to be saved", async || {
            matches!(self.api().put(&path, job.clone()).await.status, 200 | 201).then_some(())
        })
        .await;
    }

    pub async fn start_ticking(&self) {
        let settings = json!({"schedule": {"every": "1s"}, "overlap": "parallel", "max_waiting": 1000});
        self.save(script("tick", "echo $JETJOB_SCHEDULED_AT >> ticks", settings)).await;
        self.wait_for_lines("ticks", 1).await;
    }

    /// The due times for which the handler ran, in order of time.
    pub fn ticks(&self) -> Vec<Timestamp> {
        let mut ticks: Vec<Timestamp> = self.lines("ticks").iter().map(|line| line.parse().unwrap()).collect();
        ticks.sort();
        ticks
    }

    /// Waits for a tick between `after` and a day later.
    pub async fn wait_for_tick(&self, after: Timestamp) {
        let is_meant = |due: &Timestamp| (1..86_400_000).contains(&(*due - after));
        eventually(&format!("a tick after {after}"), async || self.ticks().into_iter().find(is_meant)).await;
    }

    /// Returns the ID of a run whose handler has started.
    pub async fn start_held_run(&self) -> String {
        let source = "echo start >> held; until [ -e gate ]; do sleep 0.1; done; echo end >> held; echo the result";
        self.save(script("held", source, json!({"retries": 1, "retry_backoff": "0s"}))).await;
        let id = self.api().run_now("site/held").await;
        self.wait_for_lines("held", 1).await;
        id
    }

    pub async fn finish_held_run(&self) {
        fs::write(self.path("gate"), "").unwrap();
        self.wait_for_lines("held", 2).await;
    }

    pub async fn assert_held_run_succeeds_once(&self, id: &str) {
        let run = self.api().wait_for_status(id, Status::Succeeded).await;
        assert_eq!(run.attempts.iter().map(|attempt| &attempt.message).collect::<Vec<_>>(), ["the result"]);
        assert_eq!(self.lines("held"), ["start", "end"]);
    }

    /// Asserts that every tick up to now ran once and shows as succeeded, or is on record as skipped.
    pub async fn assert_every_tick_counts_once(&self) {
        let (first, now) = (self.ticks()[0], Timestamp::now());
        self.wait_for_tick(now).await;
        let api = self.api();
        let history = api.wait_for_runs("site/tick", |runs| {
            let has_ended = runs.iter().all(|run| run.status.has_ended() || run.scheduled_at > Some(now));
            has_ended && runs.iter().any(|run| run.scheduled_at > Some(now))
        });
        let (mut succeeded, mut skipped) = (Vec::new(), Vec::new());
        for run in history.await {
            match (run.skipped, run.scheduled_at) {
                (Some(ticks), _) => skipped.extend((ticks.from.0..=ticks.through.min(now).0).step_by(1000)),
                (None, Some(due)) if due > now => {}
                (None, due) => {
                    assert_eq!((run.status, run.attempts.len()), (Status::Succeeded, 1), "{run:#?}");
                    succeeded.extend(due);
                }
            }
        }
        succeeded.sort();
        assert_eq!(Vec::from_iter(self.ticks().into_iter().filter(|due| *due <= now)), succeeded);
        let mut on_record =
            Vec::from_iter(succeeded.iter().map(|due| due.0).chain(skipped).filter(|due| *due >= first.0));
        on_record.sort();
        assert_eq!(on_record, Vec::from_iter((first.0..=now.0).step_by(1000)));
    }
}

/// Waits until `/readyz` answers 503 and mentions `cause`.
pub async fn wait_until_unready(admin: &Admin, cause: &str) {
    eventually(&format!("the admin to be unready for {cause:?}"), async || {
        let answer = admin.api().try_send(admin.api().request(Method::GET, "/readyz")).await.ok()?;
        (answer.status == 503 && answer.text.contains(cause)).then_some(())
    })
    .await;
}

#[track_caller]
pub fn assert_never_said(process: &Process, text: &str) {
    assert!(!process.output().contains(text), "{text:?} is in:\n{}", process.output());
}
