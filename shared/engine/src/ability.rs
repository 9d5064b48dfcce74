//! What an attempt asks of its executor.

use jetjob_job::Settings;
use jetjob_protocol::wire::Heartbeat;
use jetjob_protocol::{Labels, SmolStr};
use uuid::Uuid;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ability {
    pub handler: SmolStr,
    pub is_step: bool,
    pub has_secrets: bool,
    pub labels: Option<Labels>,
    /// The canary's labels, and whether the attempt is in its share.
    pub canary: Option<(Labels, bool)>,
}

/// With no regard to a canary.
impl From<Settings<'_>> for Ability {
    fn from(settings: Settings) -> Self {
        let (handler, labels) = (settings.handler_name(), settings.labels().cloned());
        let has_secrets = !settings.secrets().is_empty();
        Self { handler, is_step: settings.step.is_some(), has_secrets, labels, canary: None }
    }
}

impl Ability {
    /// The share follows from the run's ID, so every owner and every step puts the run on the same side.
    pub fn of_run(settings: Settings, run: Uuid) -> Self {
        let is_below = |percent: u8| run.as_u128() % 100 < percent.into();
        Self { canary: settings.canary().map(|it| (it.labels.clone(), is_below(it.percent))), ..settings.into() }
    }

    /// It asks for nothing but a handler.
    pub(crate) fn is_plain(&self) -> bool {
        !self.is_step && !self.has_secrets && self.labels.is_none() && self.canary.is_none()
    }

    /// The labels that it asks for and the executor does not have.
    pub fn lacked_by<'a>(&'a self, beat: &'a Heartbeat) -> impl Iterator<Item = (&'a SmolStr, &'a SmolStr)> {
        self.labels.iter().flat_map(|wanted| beat.labels.lacking(wanted))
    }

    /// The labels of a reserved executor that it does not name.
    pub fn unnamed_of<'a>(&'a self, beat: &'a Heartbeat) -> impl Iterator<Item = (&'a SmolStr, &'a SmolStr)> {
        let named = || self.labels.iter().chain(self.canary.iter().map(|(labels, _)| labels));
        beat.labels.iter().filter(move |(name, value)| beat.reserved && !named().any(|it| it.get(*name) == Some(value)))
    }

    pub(crate) fn is_canary(&self, beat: &Heartbeat) -> bool {
        self.canary.as_ref().is_some_and(|(labels, _)| beat.labels.has_all(labels))
    }
}
