//! When things are due: cron expressions in the Quartz and Unix dialects, and fixed intervals.
//!
//! Instants are milliseconds since the Unix epoch.

mod cron;
mod timetable;
mod workdays;
mod zone;

pub use crate::cron::{Business, Cron, CronError, Fate, Part, Pin, Slip};
pub use crate::timetable::{Span, Timetable};
pub use crate::workdays::{Rule, Workdays};
pub use crate::zone::{LAST_CLOCK_CHANGE, Tz, ZONE_DATA, ZoneError, parse_zone};

/// Someone's text for an error message: quoted, escaped and short.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("`{}…`", text[..cut].escape_debug()),
        None => format!("`{}`", text.escape_debug()),
    }
}
