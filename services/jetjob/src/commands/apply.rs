use std::path::PathBuf;
use std::time::Duration;

use jetjob_protocol::api::{Applied, ApplyRequest, Change};
use jetjob_protocol::limits::REQUEST_BYTES;
use reqwest::Method;

use crate::client::{Api, Client};
use crate::exit::Code;
use crate::job_files::{Batch, Mistake};
use crate::output;

/// Mistakes that are printed. A file that is no job file at all can have thousands.
const MISTAKES_SHOWN: usize = 200;
/// What each job adds to the time allowed for the answer.
const TIME_PER_JOB: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Command {
    /// A file, a directory of .yaml, .yml and .json files, or - for standard input; may be repeated
    #[arg(short, long, env = "JETJOB_FILE", value_name = "FILE|DIR|-", required = true, num_args = 1..)]
    file: Vec<PathBuf>,
    /// Only check the files, which needs no admin
    #[arg(long, env = "JETJOB_CHECK")]
    check: bool,
    #[command(flatten)]
    api: Api,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut batch = Batch::default();
        self.file.iter().for_each(|path| batch.add_path(path));
        if !batch.mistakes.is_empty() {
            return Err(refuse(&batch.mistakes, self.api.json));
        }
        if self.check {
            return match self.api.json {
                true => output::json(&batch.jobs.iter().map(|entry| &entry.job).collect::<Vec<_>>()),
                false => batch.jobs.iter().try_for_each(|entry| output::line(format_args!("{} is valid", entry.key))),
            };
        }
        let applied = apply(&self.api.client()?, &batch, self.api.json).await?;
        if self.api.json {
            return output::json(&applied);
        }
        for Applied { job, change, warnings, .. } in &applied {
            let change = match change {
                Change::Created => "created",
                Change::Updated => "updated",
                Change::Unchanged => "unchanged",
                Change::Deleted => "deleted",
            };
            output::line(format_args!("{job} {change}"))?;
            output::warnings(job, warnings);
        }
        Ok(())
    }
}

/// Saves all of the jobs in one request, so that the admin can refuse them as one.
pub async fn apply(client: &Client, batch: &Batch, json: bool) -> anyhow::Result<Vec<Applied>> {
    let jobs = batch.jobs.iter().map(|entry| serde_json::to_value(&entry.job)).collect::<Result<_, _>>()?;
    let body = serde_json::to_vec(&ApplyRequest { jobs, prune: Vec::new() })?;
    if body.len() > REQUEST_BYTES {
        return Err(Code::BadInput.error("as JSON the jobs exceed 16 MiB: apply them in parts"));
    }
    let request = client.request(Method::POST, &["apply"]).header("content-type", "application/json").body(body);
    let reply = client.exchange(request.timeout(client.timeout + TIME_PER_JOB * batch.jobs.len() as u32)).await?;
    if let Some(problem) = reply.problem().filter(|problem| problem.status == 422 && !problem.errors.is_empty()) {
        return Err(refuse(&problem.errors.into_iter().map(|error| batch.locate(error)).collect::<Vec<_>>(), json));
    }
    let reply = client.accept(reply)?;
    reply.note_if_pending();
    reply.document()
}

fn refuse(mistakes: &[Mistake], json: bool) -> anyhow::Error {
    let shown = &mistakes[..mistakes.len().min(MISTAKES_SHOWN)];
    shown.iter().for_each(output::note);
    if json {
        let _ = output::json(&serde_json::json!({"errors": shown}));
    }
    let count = match mistakes.len() {
        1 => "1 mistake".into(),
        count if count > MISTAKES_SHOWN => format!("{count} mistakes, of which these are the first {MISTAKES_SHOWN}"),
        count => format!("{count} mistakes"),
    };
    Code::BadInput.error(format!("nothing was applied: {count}"))
}
