use std::cell::RefCell;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use jetjob_schedule::Tz;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::names::deserialize_parsed;

/// An instant, in milliseconds since the Unix epoch. Written as RFC 3339 in UTC.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// The last instant that RFC 3339 can express.
    pub const MAX: Self = Self(253_402_300_799_999);

    pub fn now() -> Self {
        Self(Utc::now().timestamp_millis())
    }

    pub fn to_utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0.min(Self::MAX.0)).unwrap_or_default()
    }

    /// RFC 3339, with the offset that the zone has at this time.
    pub fn to_local(self, zone: Tz) -> String {
        zone.local(self.0).to_rfc3339_opts(SecondsFormat::AutoSi, false)
    }

    /// Runs that are due together write one time over and over, so the last text is kept.
    fn to_text(self) -> SmolStr {
        thread_local!(static LAST: RefCell<Option<(Timestamp, SmolStr)>> = const { RefCell::new(None) });
        LAST.with_borrow_mut(|last| {
            last.take_if(|(known, _)| *known != self);
            let write = || (self, self.to_utc().to_rfc3339_opts(SecondsFormat::AutoSi, true).into());
            last.get_or_insert_with(write).1.clone()
        })
    }
}

impl Add<i64> for Timestamp {
    type Output = Self;
    fn add(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }
}

impl Sub<i64> for Timestamp {
    type Output = Self;
    fn sub(self, millis: i64) -> Self {
        Self(self.0.saturating_sub(millis))
    }
}

impl Sub for Timestamp {
    type Output = i64;
    fn sub(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_text())
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let instant = DateTime::parse_from_rfc3339(text.trim()).map_err(|cause| {
            format!("not an RFC 3339 time with a zone, such as 2027-03-01T02:00:00+08:00 ({cause})")
        })?;
        let millis = instant.timestamp_millis();
        if (0..=Self::MAX.0).contains(&millis) {
            Ok(Self(millis))
        } else {
            Err("must lie between the years 1970 and 9999".into())
        }
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_text())
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_parsed(deserializer, "an RFC 3339 time")
    }
}

/// A length of time, in milliseconds. Written like `90s` or `1h 30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, examples("10m"))]
pub struct Period(pub i64);

impl Period {
    const LONGEST: Duration = Duration::from_secs(100 * 366 * 86_400);

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds * 1000)
    }
}

impl From<Period> for Duration {
    fn from(period: Period) -> Self {
        Self::from_millis(period.0.max(0) as u64)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Whole days would otherwise come back as months of 30.44 days.
        const DAY: i64 = 86_400_000;
        let (days, rest) = (self.0 / DAY, humantime::format_duration(Self(self.0 % DAY).into()));
        match (days, self.0 % DAY) {
            (0, _) => write!(f, "{rest}"),
            (_, 0) => write!(f, "{days}d"),
            _ => write!(f, "{days}d {rest}"),
        }
    }
}

impl FromStr for Period {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        // humantime panics on a sum of exactly 2^64 seconds, which these two bounds put out of reach.
        if text.len() > 100 || text.split(|c: char| !c.is_ascii_digit()).any(|number| number.len() > 10) {
            return Err("a duration has at most 100 bytes, and a number in it at most 10 digits".into());
        }
        // To humantime `10M` is ten months, where the writer may well mean minutes.
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err("`M` could mean minutes or months: write `m` for minutes, or days as in `30d`".into());
        }
        let duration = humantime::parse_duration(&text.trim().to_lowercase())
            .map_err(|cause| format!("not a duration such as 30s, 10m or 1h 30m ({cause})"))?;
        if duration > Self::LONGEST {
            Err("must be 100 years or less".into())
        } else if duration.subsec_nanos() % 1_000_000 != 0 {
            Err("must be whole milliseconds".into())
        } else {
            Ok(Self(duration.as_millis() as i64))
        }
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_parsed(deserializer, "a duration such as 30s")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instants_are_written_in_utc_with_no_needless_fraction() {
        let instant: Timestamp = "2027-03-01T02:00:00+08:00".parse().unwrap();
        assert_eq!(instant.to_string(), "2027-02-28T18:00:00Z");
        assert_eq!((instant + 5).to_string(), "2027-02-28T18:00:00.005Z");
    }

    #[test]
    fn periods_come_back_as_written() {
        for text in ["0s", "250ms", "1h 30m", "45d", "1d 2h"] {
            assert_eq!(text.parse::<Period>().unwrap().to_string(), text);
        }
        assert_eq!("10S".parse(), Ok(Period::seconds(10)));
        assert!("10M".parse::<Period>().unwrap_err().contains("minutes or months"));
    }
}
