//! `run resume`, `run approve`, `run reject` and `run mark-succeeded`.

use jetjob_api::{DecisionRequest, MarkRequest, ResumeRequest, Run, Status};
use reqwest::Method;
use serde::Serialize;
use serde_json::Value;

use super::print_pending;
use super::run_output::{print_briefly, wait};
use super::values::parse_run_id;
use crate::client::{Answer, Client};
use crate::exit::Code;

#[derive(clap::Args)]
struct Common {
    /// Whole, or its first 8 or more digits
    #[arg(value_parser = parse_run_id)]
    id: String,
    /// Why, for the record
    #[arg(long, env = "JETJOB_STEP_NOTE", value_name = "TEXT")]
    note: Option<String>,
    /// Wait for the run to end, and exit with 7 unless it succeeds
    #[arg(long, env = "JETJOB_STEP_WAIT")]
    wait: bool,
}

#[derive(clap::Args)]
pub struct Resume {
    #[command(flatten)]
    common: Common,
    /// Redo this step and all after it, also those that have succeeded
    #[arg(long, env = "JETJOB_RESUME_FROM", value_name = "STEP")]
    from: Option<String>,
}

#[derive(clap::Args)]
pub struct Decide {
    #[command(flatten)]
    common: Common,
    /// [default: the only one that waits]
    step: Option<String>,
}

#[derive(clap::Args)]
pub struct Mark {
    #[command(flatten)]
    common: Common,
    step: String,
    /// What the steps after it get as its output
    #[arg(long, env = "JETJOB_MARK_OUTPUT", hide_env_values = true, value_name = "JSON", value_parser = parse_json)]
    output: Option<Value>,
}

fn parse_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text)
}

impl Common {
    async fn send(&self, client: &Client, path: &[&str], body: impl Serialize, json: bool) -> anyhow::Result<()> {
        let request = client.request(Method::POST, &[&["runs", &self.id], path].concat()).json(&body);
        match client.send(request).await?.answer::<Run>()? {
            Answer::Done(run) if self.wait => wait(client, run.id, json).await,
            Answer::Done(run) => print_briefly(&run, json),
            // The run still shows its earlier end, so there is nothing to wait for yet.
            Answer::Pending(pending) if self.wait => Err(Code::Unavailable.error(pending.detail)),
            Answer::Pending(pending) => print_pending(&pending, json),
        }
    }
}

impl Resume {
    pub async fn run(self, client: &Client, json: bool) -> anyhow::Result<()> {
        let body = ResumeRequest { from: self.from, note: self.common.note.clone() };
        self.common.send(client, &["resume"], body, json).await
    }
}

impl Decide {
    pub async fn run(self, client: &Client, action: &str, json: bool) -> anyhow::Result<()> {
        let step = match self.step {
            Some(step) => step,
            None => only_approval(client, &self.common.id).await?,
        };
        self.common
            .send(client, &["steps", &step, action], DecisionRequest { note: self.common.note.clone() }, json)
            .await
    }
}

async fn only_approval(client: &Client, id: &str) -> anyhow::Result<String> {
    let run: Run = client.fetch(client.request(Method::GET, &["runs", id]).query(&[("brief", true)])).await?;
    let waiting =
        run.steps.into_iter().filter(|it| it.approval && it.began_at.is_some() && it.status == Status::Waiting);
    match &Vec::from_iter(waiting.map(|step| step.name))[..] {
        [] => Err(Code::Refused.error("no step of the run waits for approval")),
        [only] => Ok(only.clone()),
        several => Err(Code::BadInput.error(format!("name the step, since several wait: {}", several.join(", ")))),
    }
}

impl Mark {
    pub async fn run(self, client: &Client, json: bool) -> anyhow::Result<()> {
        let body = MarkRequest { output: self.output, note: self.common.note.clone() };
        self.common.send(client, &["steps", &self.step, "mark-succeeded"], body, json).await
    }
}
