use jetjob_protocol::api::App;
use reqwest::Method;

use super::near_miss::{self, Name};
use super::parse_name;
use crate::client::Api;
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
    /// List apps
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
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.api.client()?;
        let (app, action, done) = match &self.action {
            Action::Pause { app } => (app, "pause", "paused"),
            Action::Resume { app } => (app, "resume", "resumed"),
            Action::List => {
                let apps: Vec<App> = client.list("apps", &[], usize::MAX).await?;
                return if self.api.json { output::json(&apps) } else { print_list(&apps) };
            }
        };
        let reply = client.send(client.request(Method::POST, &["apps", app, action])).await;
        let reply = near_miss::explain(&client, Name::App(app), reply).await?;
        reply.note_if_pending();
        let document: App = reply.document()?;
        if self.api.json { output::json(&document) } else { output::line(format_args!("{app} {done}")) }
    }
}

fn print_list(apps: &[App]) -> anyhow::Result<()> {
    let row = |app: &App| {
        let state = if app.paused { "paused" } else { "active" };
        [app.name.clone(), state.into(), app.jobs.to_string(), app.executors_online.to_string()]
    };
    output::table(["APP", "STATE", "JOBS", "EXECUTORS"], apps.iter().map(row))?;
    apps.iter().for_each(|app| output::warnings(&app.name, &app.warnings));
    Ok(())
}
