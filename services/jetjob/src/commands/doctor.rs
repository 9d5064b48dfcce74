use jetjob_api::{Diagnosis, Finding, Severity};
use reqwest::Method;

use super::values::Language;
use super::{near_miss, parse_name};
use crate::client::Api;
use crate::exit::Code;
use crate::output::{self, or_empty};

#[derive(clap::Args)]
pub struct Command {
    /// Leave out what concerns other apps
    #[arg(long, env = "JETJOB_DOCTOR_APP", value_parser = parse_name)]
    app: Option<String>,
    #[command(flatten)]
    language: Language,
    #[command(flatten)]
    api: Api,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.api.client()?;
        let request = client.request(Method::GET, &["doctor"]).query(&[("app", &self.app)]);
        let diagnosis: Diagnosis = client.fetch(request.query(&[("lang", self.language.lang)])).await?;
        // A misspelt app must not pass for a healthy one. With errors, the list of apps may be out of reach.
        if let Some(app) = &self.app
            && diagnosis.findings.iter().all(|finding| finding.severity != Severity::Error)
            && let Some(unknown) = near_miss::unknown_app(&client, app).await?
        {
            return Err(Code::NotFound.error(unknown));
        }
        let errors = diagnosis.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        let printed = if self.api.json { output::json(&diagnosis) } else { print(&diagnosis, errors, self.language) };
        if errors > 0 { Err(Code::Unhealthy.error("there are errors")) } else { printed }
    }
}

fn print(diagnosis: &Diagnosis, errors: usize, language: Language) -> anyhow::Result<()> {
    let Diagnosis { findings, incomplete, zone_data } = diagnosis;
    output::line(format_args!("{}{zone_data}", language.pick("Time zone rules: ", "时区规则：")))?;
    output::line("")?;
    findings.iter().try_for_each(|finding| print_finding(finding, language))?;
    if !incomplete.is_empty() {
        let intro = language.pick("There may be more findings of these kinds", "以下类型的问题可能没有全部列出");
        output::line(format_args!("{intro}: {}", incomplete.join(", ")))?;
    }
    if findings.is_empty() {
        return output::line(language.pick("No trouble found.", "未发现问题。"));
    }
    let warnings = findings.len() - errors;
    let english = format!("{}, {}", output::count(errors, "error"), output::count(warnings, "warning"));
    output::line(language.pick(english, format!("{errors} 个错误，{warnings} 个警告")))
}

fn print_finding(finding: &Finding, language: Language) -> anyhow::Result<()> {
    let severity = match finding.severity {
        Severity::Error => language.pick("ERROR", "错误"),
        Severity::Warning => language.pick("warning", "警告"),
    };
    let about = match (&finding.app, &finding.job) {
        (Some(app), Some(job)) => format!("{app}/{job}"),
        (Some(app), None) => app.clone(),
        (None, _) => language.pick("the cluster", "集群").into(),
    };
    output::line(format_args!("{severity}  {about}  ({})", finding.code))?;
    let mut cure = finding.cure.split('\n');
    output::facts([
        (language.pick("  cause", "  原因"), finding.cause.clone()),
        (language.pick("  cure", "  处理"), or_empty(cure.next())),
        (language.pick("  run", "  运行"), or_empty(finding.run_id)),
    ])?;
    cure.try_for_each(|line| output::line(format_args!("    {line}")))?;
    output::line("")
}
