//! Finds a job that one run of another starts along several paths of `children`, and so runs several times.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_admin_control::Operations;
use jetjob_admin_history::{Database, IndexError, jobs};
use jetjob_api::Finding;
use jetjob_api::Severity::Warning;
use jetjob_job::{Job, Step, in_order};
use jetjob_messages::{Lang, tr};
use jetjob_protocol::{JobKey, SmolStr};
use serde_json::json;

use super::report::Report;

const CODE: &str = "diamond";
/// Jobs with several children that are looked at, and the descendants that are followed of each.
const MOST_FORKS: usize = 200;
const MOST_JOBS: usize = 50;

/// A job and its descendants, each with its parents among them.
type Family = BTreeMap<JobKey, (Job, Vec<JobKey>)>;

pub async fn check(
    operations: &Operations,
    is_wanted: impl Fn(&str) -> bool,
    lang: Lang,
    report: &mut Report,
) -> Result<(), IndexError> {
    let mut forks = operations.index.ask(|database| jobs::with_several_children(database)).await?;
    forks.retain(|fork| is_wanted(fork.app()));
    report.incomplete.extend((forks.len() > MOST_FORKS).then(|| CODE.into()));
    let mut named = BTreeSet::new();
    for top in forks.into_iter().take(MOST_FORKS) {
        let (root, caller) = (top.clone(), operations.caller.clone());
        let family = operations.index.ask(move |database| family(database, root, |app| caller.sees(app))).await?;
        let Some(join) = family.iter().find(|(key, (_, parents))| parents.len() > 1 && !named.contains(*key)) else {
            continue;
        };
        let (join, parents) = (join.0, Vec::from_iter(join.1.1.iter().map(JobKey::as_str)).join(", "));
        let cause = tr!(
            lang,
            "One run of {top} starts {join} more than once, since it is a child of each of {parents}.",
            "{top} 的一次运行会多次启动 {join}，因为它同时是 {parents} 的子任务。",
        );
        let yaml = as_workflow(&top, &family);
        let cure = tr!(
            lang,
            "If it should run once, after all of them, give {top} these steps in place of its own work and its children:\n{yaml}",
            "如果它只应在这些任务都结束后运行一次，请用以下步骤取代 {top} 自身的工作和子任务：\n{yaml}",
        );
        report.add(Finding::new(Warning, CODE, cause, cure).of_job(&top));
        named.extend(family.iter().filter(|(_, (_, parents))| parents.len() > 1).map(|(key, _)| key.clone()));
    }
    Ok(())
}

fn family(database: &Database, top: JobKey, is_shown: impl Fn(&str) -> bool) -> anyhow::Result<Family> {
    let (mut family, mut next) = (Family::new(), vec![(top, None)]);
    while let Some((key, parent)) = next.pop() {
        if let Some((_, parents)) = family.get_mut(&key) {
            parents.extend(parent);
            parents.sort_unstable();
        } else if family.len() < MOST_JOBS
            && let Some(job) = jobs::get(database, &key)?.job.filter(|job| is_shown(key.app()) && job.steps.is_empty())
        {
            next.extend(job.children.iter().map(|child| (child.clone(), Some(key.clone()))));
            family.insert(key, (job, Vec::from_iter(parent)));
        }
    }
    Ok(family)
}

/// One line for each step. JSON is YAML too, and keeps any text on its line.
fn as_workflow(top: &JobKey, family: &Family) -> String {
    let name_of = |key: &JobKey| -> SmolStr {
        let is_alone = family.keys().filter(|other| other.name() == key.name()).count() == 1;
        if is_alone { key.name().into() } else { key.as_str().replace('/', "-").into() }
    };
    // The top job's settings become the steps' defaults.
    let first = family[top].0.explicit();
    let steps = family.iter().map(|(key, (job, parents))| {
        let (job, own) = (job.clone(), job.explicit());
        let step = Step {
            after: parents.iter().map(name_of).collect(),
            app: (key.app() != top.app()).then(|| job.app.clone()),
            handler: job.handler,
            script: job.script,
            params: (job.params != first.params).then_some(job.params),
            secrets: (job.secrets != first.secrets).then_some(job.secrets),
            route: own.route.filter(|_| own.route != first.route),
            shards: job.shards.or(first.shards.map(|_| 1)),
            timeout: job.timeout,
            retries: own.retries.filter(|_| own.retries != first.retries),
            retry_backoff: own.retry_backoff.filter(|_| own.retry_backoff != first.retry_backoff),
            lost_after: own.lost_after.filter(|_| own.lost_after != first.lost_after),
            on_disconnect: own.on_disconnect.filter(|_| own.on_disconnect != first.on_disconnect),
            exit_codes: (own.exit_codes != first.exit_codes).then_some(own.exit_codes),
            ..Step::default()
        };
        (name_of(key), step)
    });
    let steps = steps.collect();
    let lines = in_order(&steps).into_iter().map(|(name, step)| format!("\n  {name}: {}", json!(step)));
    format!("steps:{}", String::from_iter(lines))
}
