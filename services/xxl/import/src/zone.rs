//! Time zones as a JVM's settings and a JDBC URL write them.

use jetjob_schedule::{Tz, ZoneError, parse_zone};

/// For offsets that are no whole hours, a zone that keeps one all year.
const BY_MINUTES: [(i64, &str); 8] = [
    (-570, "Pacific/Marquesas"),
    (210, "Asia/Tehran"),
    (270, "Asia/Kabul"),
    (330, "Asia/Kolkata"),
    (345, "Asia/Kathmandu"),
    (390, "Asia/Yangon"),
    (525, "Australia/Eucla"),
    (570, "Australia/Darwin"),
];

/// Also takes an offset, such as `GMT+08:00`.
pub fn parse_jvm_zone(text: &str) -> Result<Tz, ZoneError> {
    let written = text.trim().to_ascii_uppercase().replace("%2B", "+").replace("%3A", ":").replace("%2F", "/");
    let name = match offset_minutes(&written) {
        // The sign in these names is the other way round.
        Some(minutes) if minutes % 60 == 0 => format!("Etc/GMT{:+}", -minutes / 60),
        Some(minutes) => BY_MINUTES.iter().find(|(it, _)| *it == minutes).map_or(text, |(_, name)| name).into(),
        None if written == "CTT" => "Asia/Shanghai".into(),
        None => written,
    };
    parse_zone(&name).or_else(|_| parse_zone(text))
}

fn offset_minutes(text: &str) -> Option<i64> {
    let offset = text.strip_prefix("GMT").or(text.strip_prefix("UTC")).unwrap_or(text).trim_start();
    let digits = offset.strip_prefix(['+', '-'])?.replace(':', "");
    let number = i64::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() > 2 { number / 100 * 60 + number % 100 } else { number * 60 };
    Some(if offset.starts_with('-') { -minutes } else { minutes })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_ahead_of_utc_as_in_java() {
        let offset = |text| parse_jvm_zone(text).map(|zone| zone.local(1_800_000_000_000).offset().to_string());
        for text in ["GMT+08:00", "gmt+8", "GMT+0800", "GMT%2B8", "UTC+8", "+08:00", "CTT", "Asia%2FShanghai", "PRC"] {
            assert_eq!(offset(text).as_deref(), Ok("+08:00"), "{text}");
        }
        for (text, expected) in
            [("GMT-5", "-05:00"), ("GMT+5:30", "+05:30"), ("GMT+0", "+00:00"), ("Etc/GMT+8", "-08:00")]
        {
            assert_eq!(offset(text).as_deref(), Ok(expected), "{text}");
        }
        assert!(["GMT+25", "GMT+8:07", "GMT+"].map(offset).iter().all(Result::is_err));
    }
}
