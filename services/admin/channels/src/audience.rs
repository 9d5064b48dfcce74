//! Which channels hear of an app or a job.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_api::{AppSettings, ChannelKind};
use jetjob_jetstream::StoreError;
use jetjob_protocol::SmolStr;

use crate::channels::Channels;

pub struct Audiences {
    /// The channels that carry alerts.
    pub carriers: BTreeSet<String>,
    pub settings: BTreeMap<String, AppSettings>,
    defaults: Vec<String>,
}

impl Channels {
    pub async fn audiences(&self) -> Result<Audiences, StoreError> {
        let (mut channels, settings) = tokio::try_join!(self.stored.values(), self.settings.values())?;
        channels.retain(|_, channel| channel.settings.kind != ChannelKind::Ping);
        let defaults = channels.iter().filter(|(_, channel)| channel.is_default()).map(|(name, _)| name.clone());
        Ok(Audiences { defaults: defaults.collect(), carriers: channels.into_keys().collect(), settings })
    }
}

impl Audiences {
    /// The job's own channels, or else its app's, or else the default ones: the first of these of which any exists.
    /// `None` if no channel is even named, or the job has turned its alerts off.
    pub fn of(&self, app: &str, own: Option<&[SmolStr]>) -> Option<Vec<String>> {
        if own.is_some_and(<[_]>::is_empty) {
            return None;
        }
        let own = Vec::from_iter(own.into_iter().flatten().map(SmolStr::to_string));
        let choices = [&own[..], self.settings.get(app).map_or(&[], |it| &it.alerts[..]), &self.defaults];
        let existing =
            |names: &[String]| Vec::from_iter(names.iter().filter(|it| self.carriers.contains(*it)).cloned());
        let chosen = choices.into_iter().map(existing).find(|names| !names.is_empty());
        choices.iter().any(|names| !names.is_empty()).then(|| chosen.unwrap_or_default())
    }
}
