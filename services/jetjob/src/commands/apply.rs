//! `jetjob apply` and `jetjob validate`, and what `plan` has in common with them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use jetjob_api::{Applied, ApplyRequest, Change, JobOr};
use jetjob_job::RuleKind;
use jetjob_protocol::limits::REQUEST_BYTES;
use reqwest::Method;

use super::parse_name;
use crate::client::{Api, Client, Reply, note_if_pending};
use crate::exit::Code;
use crate::job_files::{Batch, Mistake, parse_assignment};
use crate::output;

/// Mistakes that are printed. A file that is no job file at all can have thousands.
const MISTAKES_SHOWN: usize = 200;
/// What each job adds to the time allowed for the answer.
const TIME_PER_JOB: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    prune: Prune,
    /// Only check the files, as `jetjob validate` does
    #[arg(long, env = "JETJOB_CHECK")]
    check: bool,
    #[command(flatten)]
    api: Api,
}

#[derive(clap::Args)]
pub struct Validate {
    #[command(flatten)]
    files: Files,
    /// Print the jobs as JSON, with their scripts read in
    #[arg(long, env = "JETJOB_JSON")]
    json: bool,
}

#[derive(clap::Args)]
pub struct Files {
    /// A file, a directory of .yaml, .yml and .json files, or - for standard input; may be repeated
    #[arg(short, long, env = "JETJOB_FILE", value_name = "FILE|DIR|-", required = true, num_args = 1..)]
    file: Vec<PathBuf>,
    /// A value for ${NAME} in the files that list NAME under `variables`; may be repeated
    #[arg(long, env = "JETJOB_VAR", hide_env_values = true, value_name = "NAME=VALUE", value_parser = parse_assignment)]
    var: Vec<(String, String)>,
    /// A file of NAME=VALUE lines; may be repeated. Later files win, and --var wins over all
    #[arg(long, visible_alias = "env-file", env = "JETJOB_VAR_FILE", value_name = "FILE")]
    var_file: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Prune {
    /// Delete the jobs of these apps that the files lack [default: the apps that the files name]
    #[arg(long, env = "JETJOB_APPLY_PRUNE", value_name = "APP,...", value_parser = parse_name)]
    #[arg(num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    prune: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// Changes nothing.
    Check,
    Apply,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let json = self.api.json;
        if self.check {
            return Validate { files: self.files, json }.run();
        }
        let batch = self.files.read(Step::Apply, json)?;
        let reply = submit(&self.api.client()?, Step::Apply, &batch, self.prune.apps(&batch), json).await?;
        let applied: Vec<JobOr<Applied>> = reply.document()?;
        if json {
            return output::json(&applied);
        }
        for item in &applied {
            let (name, change, warnings) = match item {
                JobOr::Job(job) => (job.job.to_string(), job.change, &job.warnings),
                JobOr::Rule(rule) => (format!("{} {}", rule.kind, rule.name), rule.change, &rule.warnings),
            };
            let change = match change {
                Change::Created => "created",
                Change::Updated => "updated",
                Change::Renamed => "renamed",
                Change::Unchanged => "unchanged",
                Change::Deleted => "deleted",
            };
            output::line(format_args!("{name} {change}"))?;
            output::warnings(name, warnings);
        }
        Ok(())
    }
}

impl Validate {
    pub fn run(self) -> anyhow::Result<()> {
        let batch = self.files.read(Step::Check, self.json)?;
        match self.json {
            true => output::json(&batch.jobs.iter().map(|entry| &entry.job).collect::<Vec<_>>()),
            false => {
                let rules = batch.rules.names().map(|(kind, name)| format!("{kind} {name}"));
                let mut names = batch.jobs.iter().map(|entry| entry.key.to_string()).chain(rules);
                names.try_for_each(|name| output::line(format_args!("{name} is valid")))
            }
        }
    }
}

impl Files {
    pub fn read(&self, step: Step, json: bool) -> anyhow::Result<Batch> {
        // Each step would repeat the mistakes of the one before in other words.
        let mut batch = Batch::with_variables(&self.var_file, &self.var);
        if batch.mistakes.is_empty() {
            self.file.iter().for_each(|path| batch.add_path(path));
        }
        if batch.mistakes.is_empty() {
            batch.check_unlisted_variables();
        }
        BTreeSet::from_iter(&batch.warnings).iter().for_each(|it| output::note(format_args!("warning: {it}")));
        if batch.mistakes.is_empty() { Ok(batch) } else { Err(refuse(&batch.mistakes, step, json)) }
    }
}

impl Prune {
    /// Also says which they are, since the files or a variable may have chosen them.
    pub fn apps(&self, batch: &Batch) -> Vec<String> {
        let apps: BTreeSet<String> = match self.prune.as_deref() {
            None => return Vec::new(),
            Some([]) => batch.jobs.iter().map(|entry| entry.key.app().into()).collect(),
            Some(apps) => apps.iter().cloned().collect(),
        };
        let apps = Vec::from_iter(apps);
        output::note(format_args!("apps to prune: {}", apps.join(", ")));
        apps
    }
}

/// Sends all of the jobs in one request, so that the admin can refuse them as one.
pub async fn submit(
    client: &Client,
    step: Step,
    batch: &Batch,
    prune: Vec<String>,
    json: bool,
) -> anyhow::Result<Reply> {
    let jobs = batch.jobs.iter().map(|entry| serde_json::to_value(&entry.job)).collect::<Result<_, _>>()?;
    let [calendars, pools, blackouts] = RuleKind::ALL.map(|kind| batch.rules.of(kind));
    let body = serde_json::to_vec(&ApplyRequest { jobs, prune, calendars, pools, blackouts })?;
    if body.len() > REQUEST_BYTES {
        return Err(Code::BadInput.error("as JSON the jobs exceed 16 MiB: apply them in parts"));
    }
    let route = if step == Step::Apply { "apply" } else { "plan" };
    let request = client.request(Method::POST, &[route]).header("content-type", "application/json").body(body);
    let reply = client.exchange(request.timeout(client.timeout + TIME_PER_JOB * batch.jobs.len() as u32)).await?;
    if let Some(problem) = reply.problem().filter(|problem| problem.status == 422 && !problem.errors.is_empty()) {
        let mistakes: BTreeSet<_> = problem.errors.into_iter().map(|error| batch.locate(error)).collect();
        return Err(refuse(&Vec::from_iter(mistakes), step, json));
    }
    let reply = client.accept(reply)?;
    note_if_pending(&reply);
    Ok(reply)
}

fn refuse(mistakes: &[Mistake], step: Step, json: bool) -> anyhow::Error {
    let shown = &mistakes[..mistakes.len().min(MISTAKES_SHOWN)];
    shown.iter().for_each(output::note);
    if json {
        let _ = output::json(&serde_json::json!({"errors": shown}));
    }
    let mut count = output::count(mistakes.len(), "mistake");
    if mistakes.len() > MISTAKES_SHOWN {
        count += &format!(", of which these are the first {MISTAKES_SHOWN}");
    }
    let verb = if step == Step::Apply { "was" } else { "would be" };
    Code::BadInput.error(format!("nothing {verb} applied: {count}"))
}
