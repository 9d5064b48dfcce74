//! Times, lengths of time and people's own words, as a sentence shows them.

use jetjob_protocol::limits::cut;
use jetjob_protocol::{Period, Timestamp};
use jetjob_schedule::Tz;

use crate::{Lang, tr};

/// Of what a handler or a person wrote.
const QUOTED_BYTES: usize = 300;
const NAMES_SHOWN: usize = 5;

/// RFC 3339, so that it can be pasted into a command.
pub fn time(at: Timestamp, zone: Tz) -> String {
    zone.local(at.0).to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true)
}

/// For a moment that nobody will paste.
pub fn moment(at: Timestamp, zone: Tz) -> String {
    time(at - at.0 % 1000, zone)
}

/// Rounded to about two units.
pub fn span(millis: i64) -> Period {
    let unit = match millis {
        ..1000 => 1,
        1000..10_000 => 100,
        10_000..3_600_000 => 1000,
        3_600_000..86_400_000 => 60_000,
        _ => 3_600_000,
    };
    Period((millis.max(0) + unit / 2) / unit * unit)
}

/// Someone's text, short and on one line.
pub fn quote(text: &str) -> String {
    let mut text = text.trim().to_owned();
    cut(&mut text, QUOTED_BYTES);
    text.replace(char::is_control, " ")
}

pub fn some_of(lang: Lang, names: &[impl AsRef<str>]) -> String {
    let shown = names.iter().take(NAMES_SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(NAMES_SHOWN) {
        0 => shown,
        more => tr!(lang, "{shown} and {more} more", "{shown} 及另外 {more} 个"),
    }
}

/// In the largest unit that leaves at least 1.
pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let number = (bytes as f64 / (1_u64 << (10 * power)) as f64 * 10.0).round() / 10.0;
    format!("{number} {}", ["B", "KiB", "MiB", "GiB", "TiB"][power as usize])
}
