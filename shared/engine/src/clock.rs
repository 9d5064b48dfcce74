//! The time that an admin believes.

use jetjob_protocol::Timestamp;

/// A smaller step of the wall clock is followed without question.
const JUMP_MS: i64 = 1000;
pub(crate) const SKEW_MS: i64 = 5000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    pub wall: Timestamp,
    /// Milliseconds on a clock that never jumps, from any origin.
    pub mono: i64,
}

/// Something to tell the operator. Positive numbers are milliseconds ahead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockChange {
    /// The wall clock jumped and the server's did not.
    JumpIgnored(i64),
    /// The wall clock jumped, and now agrees with the server's.
    JumpBelieved(i64),
    Skewed(i64),
    Agrees,
}

/// Follows the wall clock, except through jumps that the NATS server's clock does not share.
/// The offsets are from the monotonic clock.
#[derive(Clone, Debug)]
pub struct Clock {
    believed: i64,
    server: Option<i64>,
    ignored: Option<i64>,
    skewed: bool,
}

impl Clock {
    pub fn new(local: Now) -> Self {
        Self { believed: local.wall.0 - local.mono, server: None, ignored: None, skewed: false }
    }

    pub fn now(&mut self, local: Now) -> Now {
        let offset = local.wall.0 - local.mono;
        if (offset - self.believed).abs() <= JUMP_MS {
            self.believed = offset;
        }
        Now { wall: Timestamp(local.mono + self.believed), mono: local.mono }
    }

    /// `None` until the server's time is known.
    pub fn is_skewed(&self) -> Option<bool> {
        self.server.map(|_| self.skewed)
    }

    /// The believed time at which the server's clock showed `stamp`.
    pub fn from_server(&self, stamp: Timestamp) -> Timestamp {
        // A small difference is as likely to be the error of measuring it.
        let ahead = self.server.map_or(0, |server| self.believed - server);
        if ahead.abs() > JUMP_MS { stamp + ahead } else { stamp }
    }

    /// The server's clock showed `stamp` at some moment between the monotonic time `sent` and `local`.
    pub fn handle_server_time(&mut self, stamp: Timestamp, sent: i64, local: Now) -> Vec<ClockChange> {
        let mut changes = Vec::new();
        if local.mono - sent > JUMP_MS {
            return changes;
        }
        self.now(local);
        let (offset, server) = (local.wall.0 - local.mono, stamp.0 - (sent + local.mono) / 2);
        self.server = Some(server);
        let (jump, skewed) = (offset - self.believed, (offset - server).abs() > SKEW_MS);
        if jump != 0 && !skewed {
            self.believed = offset;
            changes.push(ClockChange::JumpBelieved(jump));
        } else if jump != 0 && self.ignored.is_none_or(|ignored| (ignored - offset).abs() > JUMP_MS) {
            changes.push(ClockChange::JumpIgnored(jump));
        }
        self.ignored = (self.believed != offset).then_some(offset);
        if std::mem::replace(&mut self.skewed, skewed) != skewed {
            changes.push(if skewed { ClockChange::Skewed(offset - server) } else { ClockChange::Agrees });
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MONTH: i64 = 30 * 86_400_000;

    fn local(wall: i64, mono: i64) -> Now {
        Now { wall: Timestamp(wall), mono }
    }

    #[test]
    fn a_jump_that_the_server_does_not_share_is_reported_once_and_not_believed() {
        let mut clock = Clock::new(local(50_000, 0));
        assert_eq!(clock.now(local(MONTH + 51_000, 1000)).wall, Timestamp(51_000));
        let changes = clock.handle_server_time(Timestamp(52_000), 2000, local(MONTH + 52_000, 2000));
        assert_eq!(changes, [ClockChange::JumpIgnored(MONTH), ClockChange::Skewed(MONTH)]);
        assert_eq!(clock.handle_server_time(Timestamp(53_000), 3000, local(MONTH + 53_000, 3000)), []);
        assert_eq!(clock.handle_server_time(Timestamp(54_000), 4000, local(54_000, 4000)), [ClockChange::Agrees]);
    }

    #[test]
    fn a_jump_that_the_server_shares_is_believed() {
        let mut clock = Clock::new(local(50_000, 0));
        let jumped = local(MONTH + 51_000, 1000);
        assert_eq!(clock.handle_server_time(jumped.wall, 1000, jumped), [ClockChange::JumpBelieved(MONTH)]);
        assert_eq!(clock.now(jumped).wall, jumped.wall);
    }
}
