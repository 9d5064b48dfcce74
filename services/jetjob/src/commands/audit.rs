use jetjob_api::AuditEntry;

use super::near_miss::{self, Name};
use super::parse_name;
use crate::client::Api;
use crate::{differences, output};

#[derive(clap::Args)]
pub struct Command {
    /// Only what concerns this: APP/JOB, APP/EXECUTOR, or the name of an app, user, token or channel
    target: Option<String>,
    /// Only this app's
    #[arg(long, env = "JETJOB_LIST_APP", value_parser = parse_name)]
    app: Option<String>,
    /// Only what they did: a user's name, token:NAME or root
    #[arg(long, env = "JETJOB_LIST_BY", value_name = "WHO")]
    by: Option<String>,
    /// Only entries with all of these words in the target, the action or who did it
    #[arg(long, env = "JETJOB_LIST_SEARCH", value_name = "TEXT")]
    search: Option<String>,
    /// At most this many
    #[arg(long, env = "JETJOB_LIST_LIMIT", value_name = "N", default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    api: Api,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.api.client()?;
        let filters = [
            ("app", self.app.as_deref()),
            ("target", self.target.as_deref()),
            ("by", self.by.as_deref()),
            ("q", self.search.as_deref()),
        ];
        let entries: Vec<AuditEntry> = client.list("audit", &filters, self.limit).await?;
        if self.api.json {
            return output::json(&entries);
        }
        if entries.is_empty() {
            return near_miss::note_none(&client, "entries", self.app.as_deref().map(Name::App)).await;
        }
        entries.iter().try_for_each(
            |AuditEntry { at, by, action, target, run_id, differences, unconfirmed, .. }| {
                let run = output::or_empty(run_id.map(|id| format!("  run {id}")));
                let doubt = if *unconfirmed { "  (unconfirmed)" } else { "" };
                output::line(format_args!("{}  {by}  {action}  {target}{run}{doubt}", output::whole_seconds(*at)))?;
                differences::print(differences, "    ")
            },
        )
    }
}
