//! What the engine must know of older storage formats. The same types read both formats.

pub(crate) mod prose;

use std::collections::BTreeMap;
use std::sync::Mutex;

use chrono::{DateTime, Offset, TimeZone};
use jetjob_schedule::{LAST_CLOCK_CHANGE, Tz};

/// The zone rules of every admin of format 1, which wrote none down.
pub const ZONE_DATA_OF_FORMAT_1: &str = chrono_tz::IANA_TZDB_VERSION;

/// An admin of format 1 forgets a command only when it remembers exactly this many, so it must never be left more.
pub(crate) const COMMAND_IDS_OF_FORMAT_1: usize = 4096;

/// The rules by which a partition has read a zone for which its journal has none.
pub(crate) fn rules_of_format_1(zone: Tz) -> Tz {
    static KNOWN: Mutex<BTreeMap<&str, Tz>> = Mutex::new(BTreeMap::new());
    let find = || zone.name().parse().map_or(zone, |old| zone.with_offsets(find_offsets(old)));
    *KNOWN.lock().expect("nothing panics while it is held").entry(zone.name()).or_insert_with(find)
}

/// `chrono-tz` keeps its clock changes private, so they are found by asking it for offsets.
fn find_offsets(zone: chrono_tz::Tz) -> Vec<(i64, i64)> {
    /// Since 1970, no zone has left an offset and returned to it in less time than this.
    const STRIDE: i64 = 5 * 86_400;
    let offset_at = |second| {
        let utc = DateTime::from_timestamp(second, 0).unwrap_or_default().naive_utc();
        i64::from(zone.offset_from_utc_datetime(&utc).fix().local_minus_utc())
    };
    let (mut offsets, mut inside) = (vec![(0, offset_at(0))], 0);
    while inside < LAST_CLOCK_CHANGE {
        let (offset, mut ahead) = (offsets[offsets.len() - 1].1, inside + STRIDE);
        if offset_at(ahead) != offset {
            while ahead - inside > 1 {
                let middle = inside.midpoint(ahead);
                if offset_at(middle) == offset { inside = middle } else { ahead = middle }
            }
            offsets.push((ahead, offset_at(ahead)));
        }
        inside = ahead;
    }
    offsets
}
