use jetjob_api::Why;
use jetjob_protocol::JobKey;
use jetjob_schedule::{Tz, parse_zone};
use reqwest::Method;

use super::moment::Moment;
use super::near_miss::{self, Name};
use super::values::{Language, parse_run_id};
use crate::client::Api;
use crate::exit::Code;
use crate::output;

#[derive(clap::Args)]
pub struct Command {
    /// A job, or the ID of a run
    #[arg(value_name = "APP/JOB|RUN", value_parser = parse_subject)]
    subject: Subject,
    /// Explain the tick at or last before this time, such as 03:00, 'yesterday 03:00' or 8h [default: now]
    #[arg(long, env = "JETJOB_WHY_AT", value_name = "TIME")]
    at: Option<Moment>,
    /// Explain the job's task with this key
    #[arg(long, env = "JETJOB_WHY_TASK", value_name = "KEY", conflicts_with = "at")]
    task: Option<String>,
    #[command(flatten)]
    language: Language,
    #[command(flatten)]
    api: Api,
}

#[derive(Clone)]
enum Subject {
    Job(JobKey),
    Run(String),
}

fn parse_subject(text: &str) -> Result<Subject, String> {
    match text.contains('/') {
        true => text.parse().map(Subject::Job).map_err(|cause| cause.to_string()),
        false => parse_run_id(text).map(Subject::Run).map_err(|_| "give a job as APP/NAME, or the ID of a run".into()),
    }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, lang) = (self.api.client()?, [("lang", self.language.lang)]);
        let why: Why = match &self.subject {
            Subject::Job(job) => {
                let mut request =
                    client.job_request(Method::GET, job, Some("why")).query(&lang).query(&[("task", &self.task)]);
                if let Some(at) = &self.at {
                    request = request.query(&[("at", at.resolve(&client, Some(job)).await?)]);
                }
                near_miss::explain(&client, Name::Job(job), client.fetch(request).await).await?
            }
            Subject::Run(_) if self.at.is_some() || self.task.is_some() => {
                return Err(Code::BadInput
                    .error("--at (JETJOB_WHY_AT) and --task choose among a job's runs, and do not go with a run"));
            }
            Subject::Run(id) => client.fetch(client.request(Method::GET, &["runs", id, "why"]).query(&lang)).await?,
        };
        if self.api.json { output::json(&why) } else { lines(&why, self.language).iter().try_for_each(output::line) }
    }
}

/// The answer first, and what to do last, where it stays on the screen.
fn lines(why: &Why, language: Language) -> Vec<String> {
    let zone = parse_zone(&why.zone).unwrap_or(Tz::UTC);
    let mut lines = vec![why.summary.clone()];
    if !why.story.is_empty() {
        lines.extend([String::new(), format!("{} ({}):", language.pick("What happened", "经过"), zone.name())]);
    }
    let (mut day, mut named) = (String::new(), Vec::new());
    for sentence in &why.story {
        let local = |format| output::or_empty(sentence.at.map(|at| zone.local(at.0).format(format)));
        if sentence.at.is_some() && std::mem::replace(&mut day, local("%Y-%m-%d")) != day {
            lines.push(format!("  {day}"));
        }
        lines.push(format!("    {:8}  {}", local("%H:%M:%S"), sentence.text));
        if let Some(id) = sentence.run_id.filter(|id| !named.contains(id)) {
            named.push(id);
            if !sentence.text.contains(&id.to_string()) {
                lines.push(format!("    {:8}  {} {id}", "", language.pick("run", "运行")));
            }
        }
    }
    if !why.advice.is_empty() {
        lines.extend([String::new(), format!("{}:", language.pick("What to do", "下一步"))]);
    }
    lines.extend(why.advice.iter().map(|advice| format!("  - {advice}")));
    lines
}

#[cfg(test)]
mod tests {
    use jetjob_messages::Lang;
    use serde_json::json;
    use uuid::Uuid;

    use super::*;

    #[test]
    fn the_story_is_told_in_the_jobs_zone_and_names_each_day_and_run_once() {
        let id = Uuid::nil();
        let story = json!([
            {"at": "2027-03-01T15:59:59.900Z", "text": "Due.", "run_id": id},
            {"text": "It waited.", "run_id": id},
            {"at": "2027-03-01T16:00:01Z", "text": "Started.", "run_id": id},
            {"at": "2027-03-01T16:00:02Z", "text": "Failed.", "run_id": id},
        ]);
        let why =
            json!({"job": "a/b", "zone": "Asia/Shanghai", "summary": "No.", "story": story, "advice": ["Rerun."]});
        let expected = "\
No.

What happened (Asia/Shanghai):
  2027-03-01
    23:59:59  Due.
              run 00000000-0000-0000-0000-000000000000
              It waited.
  2027-03-02
    00:00:01  Started.
    00:00:02  Failed.

What to do:
  - Rerun.";
        assert_eq!(lines(&serde_json::from_value(why).unwrap(), Language { lang: Lang::En }).join("\n"), expected);
    }
}
