use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jetjob_api::{JobView, Named};
use jetjob_job::{Blackout, Calendar, Job, Pool, Rule};
use jetjob_protocol::{JobKey, Language, NameError, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};

use super::near_miss::{self, Name};
use super::{parse_name, rules};
use crate::client::{Api, Client};
use crate::exit::Code;
use crate::job_files::{rules_to_yaml, to_yaml, without_defaults};
use crate::output;

#[derive(clap::Args)]
pub struct Command {
    /// Only this job, or this app's, with the calendars and pools that they name [default: all]
    #[arg(value_name = "APP[/JOB]", value_parser = parse_scope)]
    scope: Option<Scope>,
    /// Write DIR/APP/JOB.yaml for each job, with its script beside it [default: to standard output]
    #[arg(long, env = "JETJOB_EXPORT_DIR")]
    dir: Option<PathBuf>,
    /// Replace files there that differ
    #[arg(long, env = "JETJOB_EXPORT_OVERWRITE")]
    overwrite: bool,
    #[command(flatten)]
    api: Api,
}

#[derive(Clone)]
enum Scope {
    App(String),
    Job(JobKey),
}

fn parse_scope(text: &str) -> Result<Scope, NameError> {
    if text.contains('/') { text.parse().map(Scope::Job) } else { parse_name(text).map(Scope::App) }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.api.client()?;
        let views = fetch(&client, self.scope.as_ref()).await?;
        for JobView { job, pause, .. } in &views {
            if let Some(pause) = pause.as_ref().filter(|pause| !pause.also_in_definition) {
                let warning = format!("it is {pause}, which its file does not say: in another cluster it would run");
                output::warnings(format_args!("{}/{}", job.app, job.name), &[warning]);
            }
        }
        let definition = |view: JobView| without_defaults(view.job.without_pause(view.pause.as_ref()));
        let jobs: Vec<Job> = views.into_iter().map(definition).collect();
        if jobs.is_empty() {
            output::note("no jobs");
        }
        let rules = fetch_rules(&client, self.scope.as_ref().map(|_| &jobs[..])).await?;
        let shared = (!rules.is_empty()).then(|| rules_to_yaml(&rules));
        match &self.dir {
            Some(dir) => {
                let mut files = files(&jobs, dir)?;
                files.extend(shared.map(|yaml| (dir.join("rules.yaml"), yaml)));
                write(&files, self.overwrite)?;
                let paths: Vec<_> = files.iter().map(|(path, _)| path.display().to_string()).collect();
                if self.api.json { output::json(&paths) } else { paths.iter().try_for_each(output::line) }
            }
            None if self.api.json && rules.is_empty() => output::json(&jobs),
            None if self.api.json => {
                let mut document = json!(rules);
                document["jobs"] = json!(jobs);
                output::json(&document)
            }
            None => {
                let documents = shared
                    .map(Ok)
                    .into_iter()
                    .chain(jobs.iter().map(|job| to_yaml(job, None)))
                    .collect::<anyhow::Result<Vec<_>>>()?;
                documents.join("---\n").lines().try_for_each(output::line)
            }
        }
    }
}

async fn fetch(client: &Client, scope: Option<&Scope>) -> anyhow::Result<Vec<JobView>> {
    match scope {
        None => client.list("jobs", &[], usize::MAX).await,
        Some(Scope::Job(job)) => {
            let view = client.fetch(client.job_request(Method::GET, job, None)).await;
            Ok(vec![near_miss::explain(client, Name::Job(job), view).await?])
        }
        Some(Scope::App(app)) => {
            let views = Some(client.list("jobs", &[("app", Some(app))], usize::MAX).await?);
            let views = views.filter(|views| !views.is_empty());
            let none = || Code::NotFound.error(format!("{app} has no jobs"));
            near_miss::explain(client, Name::App(app), views.ok_or_else(none)).await
        }
    }
}

/// Those that the jobs name, or else all but the blackouts that are over.
async fn fetch_rules(
    client: &Client,
    only: Option<&[Job]>,
) -> anyhow::Result<BTreeMap<&'static str, BTreeMap<String, Value>>> {
    fn kept<T: Rule>(all: Vec<Named<T>>, only: Option<&[Job]>) -> (&'static str, BTreeMap<String, Value>) {
        let is_named = |name: &str| {
            only.is_none_or(|jobs| jobs.iter().flat_map(Job::uses).any(|it| it.0 == T::KIND && it.1 == name))
        };
        (
            T::KIND.plural(),
            all.into_iter().filter(|it| is_named(&it.name)).map(|it| (it.name, json!(it.rule))).collect(),
        )
    }
    let mut blackouts = rules::all::<Blackout>(client).await?;
    blackouts.retain(|blackout| blackout.rule.to > Timestamp::now());
    let (calendars, pools) = (rules::all::<Calendar>(client).await?, rules::all::<Pool>(client).await?);
    let kinds = [kept(calendars, only), kept(pools, only), kept(blackouts, only)];
    Ok(kinds.into_iter().filter(|(_, named)| !named.is_empty()).collect())
}

/// Each file's path and content.
fn files(jobs: &[Job], dir: &Path) -> anyhow::Result<Vec<(PathBuf, String)>> {
    let (mut files, mut namesakes) = (Vec::new(), HashMap::<_, u32>::new());
    for job in jobs {
        // Names that differ only in letter case would be one file on macOS and Windows.
        let count = namesakes.entry((job.app.to_lowercase(), job.name.to_lowercase())).or_default();
        *count += 1;
        let stem = if *count == 1 { job.name.to_string() } else { format!("{}~{count}", job.name) };
        // In a file of its own, a CR could pass for a line end.
        let script = job
            .script
            .as_ref()
            .filter(|script| !script.source.contains('\r'))
            .map(|script| (format!("{stem}.{}", extension(script.language)), script));
        let dir = dir.join(&job.app);
        files.push((dir.join(format!("{stem}.yaml")), to_yaml(job, script.as_ref().map(|(name, _)| name.as_str()))?));
        files.extend(script.map(|(name, script)| (dir.join(name), script.source.clone())));
    }
    Ok(files)
}

fn extension(language: Language) -> &'static str {
    match language {
        Language::Shell => "sh",
        Language::Python | Language::Python2 => "py",
        Language::Groovy => "groovy",
        Language::Node => "js",
        Language::Php => "php",
        Language::Powershell => "ps1",
    }
}

fn write(files: &[(PathBuf, String)], overwrite: bool) -> anyhow::Result<()> {
    let differs = |(path, text): &&(PathBuf, String)| fs::read(path).is_ok_and(|old| old != text.as_bytes());
    if !overwrite && let Some((path, _)) = files.iter().find(differs) {
        let path = path.display();
        return Err(
            Code::Refused.error(format!("nothing was written: {path} holds something else; --overwrite replaces it"))
        );
    }
    files.iter().try_for_each(|(path, text)| {
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
        written.with_context(|| format!("cannot write {}", path.display()))
    })
}
