use jetjob_api::{App, AppSettingsView};
use jetjob_messages::size;
use reqwest::Method;

use super::near_miss::{self, Name};
use super::{parse_name, quota};
use crate::client::{Api, Client, note_if_pending};
use crate::output;

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    api: Api,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List apps, with what each uses
    List,
    /// Stop the schedules of all of an app's jobs
    Pause {
        #[arg(value_parser = parse_name)]
        app: String,
    },
    /// Start them again
    Resume {
        #[arg(value_parser = parse_name)]
        app: String,
    },
    /// Show an app's alert settings
    Show {
        #[arg(value_parser = parse_name)]
        app: String,
    },
    /// Change them; what is left out stays
    Set {
        #[arg(value_parser = parse_name)]
        app: String,
        #[command(flatten)]
        changes: Changes,
    },
    /// Show an app's quotas, or change them; what is left out stays
    Quota(quota::Command),
}

#[derive(clap::Args)]
#[group(required = true)]
struct Changes {
    /// The channels of the app, and of its jobs that name none; '' for the default channels
    #[arg(long, env = "JETJOB_APP_ALERTS", value_name = "CHANNEL,...", value_delimiter = ',')]
    alerts: Option<Vec<String>>,
    /// Fewer online executors than this raise an alert; 0 for never
    #[arg(long, env = "JETJOB_APP_MIN_EXECUTORS", value_name = "N")]
    min_executors: Option<u32>,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.api.client()?;
        let (app, action, done) = match &self.action {
            Action::Pause { app } => (app, "pause", "paused"),
            Action::Resume { app } => (app, "resume", "resumed"),
            Action::Show { app } => return settings(&client, app, None, self.api.json).await,
            Action::Set { app, changes } => return settings(&client, app, Some(changes), self.api.json).await,
            Action::Quota(command) => return command.run(&client, self.api.json).await,
            Action::List => {
                let apps: Vec<App> = client.list("apps", &[], usize::MAX).await?;
                return if self.api.json { output::json(&apps) } else { print_list(&apps) };
            }
        };
        let reply = client.send(client.request(Method::POST, &["apps", app, action])).await;
        let reply = near_miss::explain(&client, Name::App(app), reply).await?;
        note_if_pending(&reply);
        let document: App = reply.document()?;
        if self.api.json { output::json(&document) } else { output::line(format_args!("{app} {done}")) }
    }
}

async fn settings(client: &Client, app: &str, changes: Option<&Changes>, json: bool) -> anyhow::Result<()> {
    let path = ["apps", app, "settings"];
    let mut view: AppSettingsView = client.fetch(client.request(Method::GET, &path)).await?;
    // Only a warning: settings may come before an app's first job.
    if let Some(unknown) = near_miss::unknown_app(client, app).await? {
        output::note(format_args!("warning: {unknown}"));
    }
    if let Some(Changes { alerts, min_executors }) = changes {
        let mut settings = view.settings;
        if let Some(names) = alerts {
            settings.alerts =
                names.iter().map(|name| name.trim().to_string()).filter(|name| !name.is_empty()).collect();
        }
        settings.min_executors = min_executors.unwrap_or(settings.min_executors);
        view = client.replace(&path, view.revision, &settings).await?;
    }
    if json {
        return output::json(&view);
    }
    let settings = view.settings;
    let alerts =
        if settings.alerts.is_empty() { "the default channels, if any".into() } else { settings.alerts.join(", ") };
    output::facts([("app", app.into()), ("alerts", alerts), ("min executors", settings.min_executors.to_string())])
}

fn print_list(apps: &[App]) -> anyhow::Result<()> {
    let row = |app: &App| {
        let state = if app.paused { "paused" } else { "active" };
        let of = |used: String, quota: Option<String>| quota.map_or(used.clone(), |quota| format!("{used} of {quota}"));
        let App { usage, quotas, .. } = app;
        [
            app.name.clone(),
            state.into(),
            of(app.jobs.to_string(), quotas.jobs.map(|it| it.to_string())),
            app.executors_online.to_string(),
            of(usage.runs_per_second.to_string(), quotas.runs_per_second.map(|it| it.to_string())),
            of(size(usage.log_bytes), quotas.log_bytes.map(size)),
            size(usage.history_bytes),
            of(usage.tasks.to_string(), quotas.tasks.map(|it| it.to_string())),
        ]
    };
    output::table(["APP", "STATE", "JOBS", "EXECUTORS", "RUNS/S", "LOGS", "HISTORY", "TASKS"], apps.iter().map(row))?;
    apps.iter().for_each(|app| output::warnings(&app.name, &app.warnings));
    Ok(())
}
