use jetjob_api::{Change, JobOr, Planned, RuleChange};
use jetjob_job::Job;
use jetjob_schedule::{Tz, parse_zone};

use super::apply::{Files, Prune, Step, submit};
use crate::client::Api;
use crate::exit::Code;
use crate::job_files::Batch;
use crate::{differences, output};

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    prune: Prune,
    /// Exit with 9 if anything would change
    #[arg(long, env = "JETJOB_PLAN_EXIT_CODE")]
    exit_code: bool,
    #[command(flatten)]
    api: Api,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let json = self.api.json;
        let batch = self.files.read(Step::Check, json)?;
        let reply = submit(&self.api.client()?, Step::Check, &batch, self.prune.apps(&batch), json).await?;
        let plan: Vec<JobOr<Planned>> = reply.document()?;
        let printed = if json { output::json(&plan) } else { print(&plan, &batch) };
        let has_changes = plan.iter().any(|planned| change_of(planned) != Change::Unchanged);
        if self.exit_code && has_changes { Err(Code::Changes.error("there are changes")) } else { printed }
    }
}

fn change_of(planned: &JobOr<Planned>) -> Change {
    match planned {
        JobOr::Job(job) => job.change,
        JobOr::Rule(rule) => rule.change,
    }
}

fn print_rule(RuleChange { kind, name, change, differences, warnings }: &RuleChange) -> anyhow::Result<()> {
    if *change != Change::Unchanged {
        output::line(format_args!("{} {kind} {name}", if *change == Change::Created { "create" } else { "update" }))?;
        differences::print(differences, "    ")?;
        output::line("")?;
    }
    output::warnings(format_args!("{kind} {name}"), warnings);
    Ok(())
}

fn print(plan: &[JobOr<Planned>], batch: &Batch) -> anyhow::Result<()> {
    for (index, planned) in plan.iter().enumerate() {
        let planned = match planned {
            JobOr::Job(planned) => planned,
            JobOr::Rule(rule) => {
                print_rule(rule)?;
                continue;
            }
        };
        print_change(planned, batch.jobs.get(index).map(|entry| &entry.job))?;
        planned.pause.iter().try_for_each(|pause| output::line(format_args!("{} stays {pause}", planned.job)))?;
        output::warnings(&planned.job, &planned.warnings);
    }
    let [created, updated, renamed, deleted, unchanged] =
        [Change::Created, Change::Updated, Change::Renamed, Change::Deleted, Change::Unchanged]
            .map(|change| plan.iter().filter(|planned| change_of(planned) == change).count());
    let renamed = output::or_empty((renamed > 0).then(|| format!("{renamed} to rename, ")));
    output::line(format_args!(
        "{created} to create, {updated} to update, {renamed}{deleted} to delete, {unchanged} unchanged"
    ))
}

fn print_change(planned: &Planned, job: Option<&Job>) -> anyhow::Result<()> {
    let (verb, differences) = match planned.change {
        Change::Unchanged => return Ok(()),
        Change::Created => ("create", &planned.differences[..]),
        Change::Updated => ("update", &planned.differences[..]),
        Change::Renamed => ("rename", &planned.differences[..]),
        Change::Deleted => ("delete", &[][..]),
    };
    output::line(format_args!("{verb} {}", planned.job))?;
    differences::print(differences, "    ")?;
    if !planned.next.is_empty() && (planned.pause.is_some() || job.is_some_and(|job| job.paused)) {
        return ["    next: none while it is paused", ""].iter().try_for_each(output::line);
    }
    let zone = job.and_then(|job| parse_zone(job.schedule.as_ref()?.tz.as_ref()?).ok()).unwrap_or(Tz::UTC);
    for (index, at) in planned.next.iter().enumerate() {
        let shadow = if job.is_some_and(|job| job.is_in_shadow(*at)) { " (in shadow)" } else { "" };
        let label = if index == 0 { "next:" } else { "" };
        output::line(format_args!("    {label:5} {}{shadow}", output::in_zone(*at, zone)))?;
    }
    output::line("")
}
