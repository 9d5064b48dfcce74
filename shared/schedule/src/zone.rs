//! Time zones: their names, and the instants at which their clocks change.

use std::sync::OnceLock;

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};

use crate::quoted;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{name} is not a time zone; {}", match .nearest {
    Some(zone) => format!("did you mean `{zone}`?"),
    None => "write an IANA name such as `Asia/Shanghai`, `America/New_York` or `UTC`".into(),
})]
pub struct ZoneError {
    name: String,
    nearest: Option<Tz>,
}

/// Reads an IANA zone name in any letter case.
pub fn parse_zone(name: &str) -> Result<Tz, ZoneError> {
    let name = name.trim();
    Tz::from_str_insensitive(name).map_err(|_| ZoneError { name: quoted(name), nearest: nearest(name) })
}

fn nearest(name: &str) -> Option<Tz> {
    if name.len() > 64 {
        return None;
    }
    let name = name.to_ascii_lowercase().replace(' ', "_");
    let typed_city = city(&name);
    if typed_city == "beijing" {
        return Some(Tz::Asia__Shanghai);
    }
    // A near miss of an abbreviation or an offset is another time: `Etc/GMT+8` is eight hours behind UTC.
    if name.len() <= 4 || name.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let candidates = TZ_VARIANTS.iter().filter_map(|zone| {
        let known = zone.name().to_ascii_lowercase();
        let distance = strsim::osa_distance(typed_city, city(&known));
        (distance <= typed_city.len() / 4).then(|| ((distance, strsim::osa_distance(&name, &known)), *zone))
    });
    candidates.min_by_key(|(distances, _)| *distances).map(|(_, zone)| zone)
}

fn city(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, city)| city)
}

/// A stretch of time, `start..end`, in which a zone keeps one offset from UTC. All in seconds.
pub(crate) struct Era {
    pub start: i64,
    pub end: i64,
    pub offset: i64,
    pub previous_offset: i64,
}

/// The eras of `tz`, from the one that holds `second` on.
pub(crate) fn eras_from(tz: Tz, second: i64) -> &'static [Era] {
    static ERAS: [OnceLock<Box<[Era]>>; TZ_VARIANTS.len()] = [const { OnceLock::new() }; _];
    let eras = ERAS[tz as usize].get_or_init(|| find_eras(tz));
    &eras[eras.partition_point(|era| era.end <= second)..]
}

/// `chrono-tz` keeps its transitions private, so they are found by asking it for offsets.
fn find_eras(tz: Tz) -> Box<[Era]> {
    /// Since 1970, no zone has left an offset and returned to it in less time than this.
    const STRIDE: i64 = 5 * 86_400;
    /// The start of 2101. `chrono-tz` has no transitions after 2099.
    const HORIZON: i64 = 4_133_980_800;
    const FOREVER: i64 = i64::MAX / 2;

    let offset_at = |second| {
        let utc = DateTime::from_timestamp(second, 0).unwrap_or_default().naive_utc();
        i64::from(tz.offset_from_utc_datetime(&utc).fix().local_minus_utc())
    };
    let mut eras = Vec::new();
    let mut era = Era { start: -FOREVER, end: FOREVER, offset: offset_at(0), previous_offset: offset_at(0) };
    let mut inside = 0;
    while inside < HORIZON {
        let mut ahead = inside + STRIDE;
        if offset_at(ahead) != era.offset {
            while ahead - inside > 1 {
                let middle = inside.midpoint(ahead);
                if offset_at(middle) == era.offset { inside = middle } else { ahead = middle }
            }
            let next = Era { start: ahead, end: FOREVER, offset: offset_at(ahead), previous_offset: era.offset };
            eras.push(Era { end: ahead, ..era });
            era = next;
        }
        inside = ahead;
    }
    eras.push(era);
    eras.into()
}
