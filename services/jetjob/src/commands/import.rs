//! `jetjob import`: job files from XXL-JOB, and the cut-over to them and back.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use jetjob_api::{JobView, PauseRequest};
use jetjob_job::Job;
use jetjob_schedule::{Tz, parse_zone};
use jetjob_xxl_import::{Database, Folder, Import, JobFile, Saved, Tables, read_dump};
use reqwest::Method;
use serde_json::json;

use super::job::set_pause;
use crate::client::Api;
use crate::exit::Code;
use crate::job_files::{Batch, to_yaml};
use crate::output;

/// It has no flag, since other users can see a process's arguments.
const PASSWORD_VARIABLE: &str = "JETJOB_IMPORT_PASSWORD";
/// The note of a roll-back's pause, which is the only pause by hand that a cut-over ends.
const ROLLED_BACK: &str = "rolled back to XXL-JOB";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write paused job files and a report from XXL-JOB's database
    Xxl(Xxl),
    /// Cut over: resume the jobs that were running in XXL-JOB, in jetjob and in their files
    Resume(Switch),
    /// Roll back: pause those jobs again, in jetjob and in their files
    Pause(Switch),
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Xxl {
    /// The database, as mysql://USER@HOST:3306/xxl_job. Its password goes in JETJOB_IMPORT_PASSWORD
    #[arg(long, env = "JETJOB_IMPORT_MYSQL", hide_env_values = true, value_name = "URL", group = "source")]
    mysql: Option<String>,
    /// A file from mysqldump, or - for standard input
    #[arg(long, env = "JETJOB_IMPORT_DUMP", value_name = "FILE|-", group = "source")]
    dump: Option<PathBuf>,
    /// Required: the time zone of the JVM that runs XXL-JOB's admin, such as Asia/Shanghai
    #[arg(long, env = "JETJOB_IMPORT_TZ", value_name = "ZONE", value_parser = parse_zone)]
    tz: Option<Tz>,
    /// Where to write APP/NAME.yaml for each job, and report.md
    #[arg(long, env = "JETJOB_IMPORT_OUT", value_name = "DIR")]
    out: PathBuf,
    /// Replace files that differ from XXL-JOB's jobs, except those of resumed jobs
    #[arg(long, env = "JETJOB_IMPORT_OVERWRITE")]
    overwrite: bool,
}

#[derive(clap::Args)]
pub struct Switch {
    /// Imported files: the whole directory, that of an app, or one job's file
    #[arg(value_name = "DIR|FILE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    api: Api,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Xxl(xxl) => xxl.run(),
            Self::Resume(switch) => switch.resume().await,
            Self::Pause(switch) => switch.pause().await,
        }
    }
}

impl Xxl {
    fn run(self) -> anyhow::Result<()> {
        let zone = self.tz.ok_or_else(|| {
            Code::BadInput
                .error("XXL-JOB does not store its time zone: give that of its admin's JVM, as in --tz Asia/Shanghai")
        })?;
        let folder = read_folder(self.out.exists().then_some(&self.out))?;
        let import = Import::new(self.tables()?, zone, &folder);
        let Saved { written, unchanged, resumed, conflicts, moves, report } =
            folder.save(&import, &self.out, self.overwrite, |job| to_yaml(job, None))?;
        for line in import.warnings().iter().chain(&moves).chain(&conflicts) {
            output::note(format_args!("warning: {line}"));
        }
        let files = format!("files: {written} written, {unchanged} unchanged, {resumed} resumed and left alone");
        let advice = format!("{} lists what was not carried over and what will differ", report.display());
        let printed = import.summary().into_iter().chain([files, advice]).try_for_each(output::line);
        match conflicts.len() {
            0 => printed,
            count => Err(Code::Refused.error(format!(
                "files that do not match XXL-JOB were kept: {count}; --overwrite replaces those that differ"
            ))),
        }
    }

    fn tables(&self) -> anyhow::Result<Tables> {
        let (tables, name) = match self.dump.as_deref() {
            Some(path) if path == Path::new("-") => (read_dump(std::io::stdin()), "standard input".into()),
            Some(path) => (File::open(path).context("cannot be read").and_then(read_dump), path.display().to_string()),
            None => {
                let password = std::env::var(PASSWORD_VARIABLE).ok();
                let database = Database::new(self.mysql.as_deref().unwrap_or_default(), password.as_deref());
                return database.map_err(|cause| Code::BadInput.error(format!("--mysql: {cause}")))?.read();
            }
        };
        tables.map_err(|cause| Code::BadInput.error(format!("{name}: {cause:#}")))
    }
}

impl Switch {
    /// The file changes last, so that a job whose file says it is resumed has been. If such a job is
    /// paused now, somebody wanted that.
    async fn resume(self) -> anyhow::Result<()> {
        let (files, client) = (self.were_running()?, self.api.client()?);
        let mut views = HashMap::new();
        for (id, file) in &files {
            let view = client.fetch::<JobView>(client.job_request(Method::GET, &file.key, None)).await;
            let unapplied = |cause| match Code::of(&cause) {
                Some(Code::NotFound) => Code::NotFound
                    .error(format!("nothing was resumed: there is no job {}; apply the files first", file.key)),
                _ => cause,
            };
            views.insert(id, view.map_err(unapplied)?);
        }
        for (id, file) in &files {
            let view = &views[id];
            let foreign_pause = view.pause.as_ref().filter(|pause| pause.note.as_deref() != Some(ROLLED_BACK));
            if file.paused {
                if foreign_pause.is_none() {
                    set_pause(&client, &file.key, None).await?;
                }
                file.set_paused(false)?;
            }
            if view.state.as_ref().is_some_and(|state| state.app_paused) {
                output::warnings(
                    &file.key,
                    &[format!("its app is paused; `jetjob app resume {}` ends that", file.key.app())],
                );
            }
            let (outcome, is_paused) = match (file.paused, foreign_pause) {
                (true, None) => ("resumed".into(), false),
                (true, Some(pause)) => (format!("{pause}, and left so"), true),
                _ if view.job.paused => ("paused since it was resumed, and left so".into(), true),
                _ => ("already resumed".into(), false),
            };
            self.print(*id, file, &outcome, is_paused);
        }
        Ok(())
    }

    /// The files change first, so that no `apply` resumes a job again even if the admin is down.
    async fn pause(self) -> anyhow::Result<()> {
        let (files, client) = (self.were_running()?, self.api.client()?);
        files.iter().try_for_each(|(_, file)| file.set_paused(true))?;
        for (id, file) in &files {
            match set_pause(&client, &file.key, Some(PauseRequest { note: Some(ROLLED_BACK.into()) })).await {
                Ok(_) => self.print(*id, file, "paused", true),
                Err(cause) if Code::of(&cause) == Some(Code::NotFound) => self.print(*id, file, "not in jetjob", true),
                Err(cause) => return Err(cause),
            }
        }
        if !files.is_empty() {
            let ids: Vec<_> = files.iter().map(|(id, _)| id.to_string()).collect();
            output::note(format_args!("the IDs to start in XXL-JOB: {}", ids.join(",")));
        }
        Ok(())
    }

    fn were_running(&self) -> anyhow::Result<Vec<(i64, JobFile)>> {
        let files = read_folder(&self.paths)?.files;
        if files.is_empty() {
            return Err(Code::BadInput.error("no file there was written by `jetjob import xxl`"));
        }
        let running: Vec<_> = files.into_iter().filter(|(_, file)| file.was_running).collect();
        if running.is_empty() {
            output::note("none of these jobs was running in XXL-JOB");
        }
        Ok(running)
    }

    /// A reader that has gone must not stop a cut-over halfway.
    fn print(&self, id: i64, file: &JobFile, outcome: &str, paused: bool) {
        let _ = match self.api.json {
            true => output::json_line(&json!({"job": file.key, "xxl_job_id": id, "paused": paused})),
            false => output::line(format_args!("{} {outcome}", file.key)),
        };
    }
}

fn read_folder<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> anyhow::Result<Folder> {
    let mut folder = Folder::default();
    let read = paths.into_iter().try_for_each(|path| folder.add(path, &read_job));
    read.map(|()| folder).map_err(|cause| Code::BadInput.error(format!("{cause:#}")))
}

fn read_job(path: &Path) -> anyhow::Result<Job> {
    let mut batch = Batch::default();
    batch.add_path(path);
    match (&batch.mistakes[..], &batch.jobs[..]) {
        ([mistake, ..], _) => Err(anyhow!("{mistake}")),
        (_, [only]) => Ok(only.job.clone()),
        _ => Err(anyhow!("{}: an imported job needs a file of its own", path.display())),
    }
}
