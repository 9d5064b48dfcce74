//! Operations on apps.

use std::collections::BTreeMap;

use jetjob_admin_history::{Source, jobs};
use jetjob_api::{App, AppSettings, AppSettingsView, Difference, Role};
use jetjob_engine::presence::Roster;
use jetjob_jetstream::Document;
use jetjob_messages::Lang;
use jetjob_protocol::limits::ALERT_CHANNELS;
use serde_json::json;

use crate::failure::{Failure, Given, Result, did_you_mean};
use crate::known_shares::Share;
use crate::operations::{Changed, Operations};
use crate::precondition::Precondition;
use crate::warnings::{handler_sets, near_app};

fn settings_view(stored: Document<AppSettings>) -> AppSettingsView {
    AppSettingsView { revision: stored.live_revision().unwrap_or(0), settings: stored.value.unwrap_or_default() }
}

impl Operations {
    pub async fn apps(&self) -> Result<Vec<App>> {
        let apps = self.job_counts(&self.scheduler.heartbeats.roster()).await?;
        Ok(apps.iter().map(|(app, jobs)| self.app_view(app, *jobs, self.scheduler.meta.is_paused(app))).collect())
    }

    pub async fn set_app_paused(&self, app: &str, paused: bool) -> Result<Changed<App>> {
        self.caller.need(app, Role::Operator)?;
        let apps = self.job_counts(&self.scheduler.heartbeats.roster()).await?;
        let Some(jobs) = apps.get(app).copied().or(self.scheduler.meta.is_paused(app).then_some(0)) else {
            let near = did_you_mean(app, apps.keys().map(String::as_str));
            return Err(Failure::not_found("app_not_found", format!("app {app} has no job and no executor{near}")));
        };
        let differences =
            Difference::between(&json!({"paused": self.scheduler.meta.is_paused(app)}), &json!({"paused": paused}));
        let entry = self.entry(if paused { "app.pause" } else { "app.resume" }, Some(app), app, differences);
        let revision = self.on_record(entry, async { Ok(self.scheduler.meta.set_paused(app, paused).await?) }).await?;
        Ok(Changed { value: self.app_view(app, jobs, paused), is_in_effect: self.confirm_meta(revision).await })
    }

    pub async fn app_settings(&self, app: &str) -> Result<AppSettingsView> {
        self.caller.need(app, Role::Viewer)?;
        Ok(settings_view(self.channels.settings.get(app).await?))
    }

    pub async fn put_app_settings(
        &self,
        app: &str,
        settings: Given<AppSettings>,
        condition: &Precondition,
    ) -> Result<AppSettingsView> {
        self.caller.need(app, Role::Admin)?;
        let settings = settings?;
        let channels = self.channels.audiences().await?.carriers;
        if settings.alerts.len() > ALERT_CHANNELS {
            return Err(Failure::field("alerts", format!("names at most {ALERT_CHANNELS} channels")));
        } else if let Some(name) = settings.alerts.iter().find(|name| !channels.contains(*name)) {
            let near = did_you_mean(name, channels.iter().map(String::as_str));
            return Err(Failure::field("alerts", format!("there is no channel {name} that carries alerts{near}")));
        }
        let kept = Some(settings.clone()).filter(|settings| *settings != AppSettings::default());
        let describe = |old: Option<&AppSettings>, _: Option<&_>| {
            self.entry(
                "app.settings",
                Some(app),
                app,
                Difference::between(&old.cloned().unwrap_or_default(), &settings),
            )
        };
        let (_, saved) =
            self.change_on_record(&self.channels.settings, app, condition, |_| Ok(kept.clone()), describe).await?;
        Ok(settings_view(saved))
    }

    pub(crate) async fn job_counts(&self, roster: &Roster) -> Result<BTreeMap<String, u64>> {
        self.index.catch_up(Source::Jobs).await?;
        let mut apps = self.index.jobs(jobs::counts).await?;
        // The list outlasts an outage of NATS, without the apps that have only settings.
        let settings = self.channels.settings.all().await.unwrap_or_default();
        for app in roster
            .apps
            .keys()
            .map(ToString::to_string)
            .chain(settings.keys().cloned())
            .chain(self.scheduler.quotas.all().into_keys())
        {
            apps.entry(app).or_default();
        }
        apps.retain(|app, _| self.caller.sees(app));
        Ok(apps)
    }

    fn app_view(&self, app: &str, jobs: u64, paused: bool) -> App {
        let roster = &self.scheduler.heartbeats.roster();
        let online = Vec::from_iter(roster.online(app));
        let warning = match online.len() {
            0 if jobs > 0 => Some(format!("no executor is online{}", near_app(roster, &self.caller, app))),
            _ => handler_sets(Lang::En, &online)
                .map(|sets| format!("its online executors have differing handlers: {sets}")),
        };
        let Share { usage, excesses } = self.shares.of(app);
        let warnings = warning.into_iter().chain(excesses.iter().map(|excess| excess.cause(self.lang, app))).collect();
        let quotas = self.scheduler.quotas.of(app);
        App { name: app.into(), paused, jobs, executors_online: online.len() as u32, usage, quotas, warnings }
    }
}
