//! `jetjob blackout`.

use jetjob_api::Named;
use jetjob_job::{Blackout, InBlackout, RuleKind};
use jetjob_protocol::{JobKey, Period, Timestamp};

use super::moment::{Moment, resolve_optional};
use super::values::one_of;
use super::{parse_name, rules};
use crate::client::Api;
use crate::output;

#[derive(clap::Args)]
pub struct Command {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    api: Api,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Create or replace a blackout
    Set(Box<Set>),
    /// List blackouts
    List,
    /// Delete a blackout, which ends it at once
    Delete {
        #[arg(value_parser = parse_name)]
        name: String,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("end").required(true))]
struct Set {
    #[arg(value_parser = parse_name)]
    name: String,
    /// When it begins, such as 'tomorrow 22:00' [default: now]
    #[arg(long, env = "JETJOB_BLACKOUT_FROM", value_name = "TIME")]
    from: Option<Moment>,
    /// When it ends
    #[arg(long, env = "JETJOB_BLACKOUT_TO", value_name = "TIME", group = "end")]
    to: Option<Moment>,
    /// How long it lasts, in place of --to
    #[arg(long = "for", env = "JETJOB_BLACKOUT_FOR", value_name = "DURATION", group = "end")]
    length: Option<Period>,
    /// Why, for the record
    #[arg(long, env = "JETJOB_BLACKOUT_REASON", value_name = "TEXT")]
    reason: String,
    /// All jobs of these apps
    #[arg(long, env = "JETJOB_BLACKOUT_APP", value_name = "APP,...", value_delimiter = ',', value_parser = parse_name)]
    app: Vec<String>,
    /// These jobs
    #[arg(long, env = "JETJOB_BLACKOUT_JOB", value_name = "APP/JOB,...", value_delimiter = ',')]
    job: Vec<JobKey>,
    /// Whether its ticks wait for its end, or get no run
    #[arg(long, env = "JETJOB_BLACKOUT_TICKS", default_value = "hold", ignore_case = true)]
    #[arg(value_parser = one_of::<InBlackout>(&["hold", "skip"]))]
    ticks: InBlackout,
}

const HEADER: [&str; 7] = ["BLACKOUT", "STATE", "FROM", "TO", "TICKS", "ON", "REASON"];

fn row(Named { name, rule, .. }: &Named<Blackout>) -> [String; 7] {
    let (now, [from, to]) = (Timestamp::now(), [rule.from, rule.to].map(|at| output::whole_seconds(at).to_string()));
    let state = if rule.holds(now) {
        "now"
    } else if now < rule.from {
        "planned"
    } else {
        "over"
    };
    let on = Vec::from_iter(rule.apps.iter().map(AsRef::as_ref).chain(rule.jobs.iter().map(JobKey::as_str))).join(", ");
    [name.clone(), state.into(), from, to, rule.ticks.to_string(), output::short(&on), output::short(&rule.reason)]
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        match self.action {
            Action::Set(set) => {
                let Set { name, from, to, length, reason, app, job, ticks } = *set;
                let from = resolve_optional(&from, client, None).await?.unwrap_or_else(Timestamp::now);
                let to = resolve_optional(&to, client, None).await?.or(length.map(|it| from + it.0)).unwrap_or(from);
                let blackout =
                    Blackout { from, to, reason, apps: app.iter().map(Into::into).collect(), jobs: job, ticks };
                let saved =
                    rules::save(client, &name, rules::get_if_any(client, &name).await?.as_ref(), &blackout).await?;
                output::warnings(&name, &saved.warnings);
                if json { output::json(&saved) } else { output::table(HEADER, [row(&saved)]) }
            }
            Action::List => rules::list((client, json), HEADER, row).await,
            Action::Delete { name } => rules::delete(client, RuleKind::Blackout, &name, json).await,
        }
    }
}
