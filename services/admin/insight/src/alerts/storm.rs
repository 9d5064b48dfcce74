//! Bounds the alerts that one app can raise, so that no other app's notice waits behind them or is pushed out.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_protocol::Timestamp;

use super::raised::Raised;

/// Of one app's jobs, for the same channels, in an hour.
pub const MOST_ALERTS: usize = 1000;
const HOUR_MS: i64 = 3_600_000;

/// How many alerts have begun in the last hour, by app and channels.
#[derive(Clone, Default)]
pub struct Storms(BTreeMap<(String, BTreeSet<String>), usize>);

impl Storms {
    pub fn of<'a>(raised: impl Iterator<Item = &'a Raised>, now: Timestamp) -> Self {
        let mut storms = Self::default();
        for raised in raised.filter(|it| it.notice.job.is_some() && now - it.notice.since < HOUR_MS) {
            *storms.count(&raised.notice.app, raised.told()) += 1;
        }
        storms
    }

    fn count<'a>(&mut self, app: &str, channels: impl IntoIterator<Item = &'a String>) -> &mut usize {
        self.0.entry((app.into(), channels.into_iter().cloned().collect())).or_default()
    }

    pub fn has_room(&mut self, app: &str, channels: &[String]) -> bool {
        *self.count(app, channels) < MOST_ALERTS
    }

    /// Counts one more, if there is room.
    pub fn admit(&mut self, app: &str, channels: &[String]) -> bool {
        let count = self.count(app, channels);
        *count += 1;
        *count <= MOST_ALERTS
    }

    pub fn apps(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(_, count)| **count >= MOST_ALERTS).map(|((app, _), _)| app)
    }
}
