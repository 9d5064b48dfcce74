//! `import resume` and `import pause`, for jobs that were imported paused.

use std::path::PathBuf;

use jetjob_api::PauseRequest;
use jetjob_xxl_import::JobFile;
use serde_json::json;

use super::files::{views, were_running};
use crate::client::Api;
use crate::commands::job::set_pause;
use crate::exit::Code;
use crate::output;

/// The note of a roll-back's pause, which is the only pause by hand that a cut-over ends.
const ROLLED_BACK: &str = "rolled back to XXL-JOB";

#[derive(clap::Args)]
pub struct Switch {
    /// Imported files: the whole directory, that of an app, or one job's file
    #[arg(value_name = "DIR|FILE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    api: Api,
}

impl Switch {
    /// The file changes last, so that a job whose file says it is resumed has been. If such a job is
    /// paused now, somebody wanted that.
    pub async fn resume(self) -> anyhow::Result<()> {
        let (files, client) = (were_running(&self.paths)?, self.api.client()?);
        if let Some((_, file)) = files.iter().find(|(_, file)| file.shadow.is_some_and(|shadow| !shadow.ends())) {
            return Err(Code::Refused.error(format!("{} is in shadow: use `jetjob import cut-over`", file.key)));
        }
        for ((id, file), view) in files.iter().zip(views(&client, &files).await?) {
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
    pub async fn pause(self) -> anyhow::Result<()> {
        let (files, client) = (were_running(&self.paths)?, self.api.client()?);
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

    /// A reader that has gone must not stop a cut-over halfway.
    fn print(&self, id: i64, file: &JobFile, outcome: &str, paused: bool) {
        let _ = match self.api.json {
            true => output::json_line(&json!({"job": file.key, "xxl_job_id": id, "paused": paused})),
            false => output::line(format_args!("{} {outcome}", file.key)),
        };
    }
}
