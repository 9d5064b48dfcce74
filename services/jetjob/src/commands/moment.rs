//! A time as someone types it, such as `yesterday 03:00` or `8h`.

use std::collections::BTreeSet;
use std::str::FromStr;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use jetjob_api::{Cluster, JobView};
use jetjob_protocol::{JobKey, Period, Timestamp};
use jetjob_schedule::{Tz, parse_zone};
use reqwest::Method;

use crate::client::Client;
use crate::exit::Code;
use crate::output;

const FORMS: &str = "a time is 03:00, 'yesterday 03:00', '2027-03-01 03:00', now, how long ago as in 8h, or RFC 3339";
const DAYS: [(&str, i64); 3] = [("yesterday", -1), ("today", 0), ("tomorrow", 1)];
/// As `plan`, `cron` and the note of what was understood print a time.
const PRINTED: [&str; 2] = ["%a %Y-%m-%d %H:%M:%S %:z", "%Y-%m-%d %H:%M:%S %:z"];

/// The value of a flag. It may need a zone to become an instant.
#[derive(Clone, Debug)]
pub struct Moment {
    text: String,
    meaning: Meaning,
    typed_at: Timestamp,
}

#[derive(Clone, Copy, Debug)]
enum Meaning {
    Instant(Timestamp),
    Clock(Day, NaiveTime),
}

#[derive(Clone, Copy, Debug)]
enum Day {
    /// Today if the time has passed, and otherwise yesterday.
    Latest,
    FromToday(i64),
    Date(NaiveDate),
}

impl FromStr for Moment {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, Timestamp::now())
    }
}

impl Moment {
    /// The instant, read in the job's zone or else the cluster's. Says on standard error what was understood.
    pub async fn resolve(&self, client: &Client, job: Option<&JobKey>) -> anyhow::Result<Timestamp> {
        let zone = match (zone_of(client, job).await, self.meaning) {
            (Ok(zone), _) => zone,
            // The zone is then only for show. An admin without NATS cannot give it, and still lists runs.
            (Err(_), Meaning::Instant(_)) => Tz::UTC,
            (Err(error), _) => return Err(error),
        };
        self.resolve_in(zone)
    }

    /// The same, for a command that knows its zone without an admin.
    pub fn resolve_in(&self, zone: Tz) -> anyhow::Result<Timestamp> {
        let at = self.instant(zone).map_err(|cause| Code::BadInput.error(cause))?;
        output::note(format_args!("{} is {} ({zone})", self.text, output::in_zone(at, zone)));
        Ok(at)
    }

    pub fn typed_at(&self) -> Timestamp {
        self.typed_at
    }

    fn parse(text: &str, now: Timestamp) -> Result<Self, String> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let meaning = meaning(&text, now).map_err(|cause| format!("{cause}; {FORMS}"))?;
        Ok(Self { text, meaning, typed_at: now })
    }

    fn instant(&self, zone: Tz) -> Result<Timestamp, String> {
        let (day, time) = match self.meaning {
            Meaning::Instant(at) => return Ok(at),
            Meaning::Clock(day, time) => (day, time),
        };
        let now = zone.local(self.typed_at.0).naive_local();
        let today = now.date().and_time(time);
        // While an hour repeats, a time that is ahead on the clock may have passed once.
        let has_passed = || today <= now || instants(today, zone).iter().any(|at| *at <= self.typed_at);
        let clock = match day {
            Day::Latest if has_passed() => today,
            Day::Latest => today - TimeDelta::days(1),
            Day::FromToday(days) => today + TimeDelta::days(days),
            Day::Date(date) => date.and_time(time),
        };
        match instants(clock, zone)[..] {
            [at] => in_range(at),
            [] => Err(format!(
                "{clock} does not exist in {zone}: the clocks skip it, as when daylight saving begins; \
                 give a time before or after the change"
            )),
            [first, .., last] => Err(format!(
                "{clock} comes twice in {zone}: the clocks go back, as when daylight saving ends; write {} or {}",
                first.to_local(zone),
                last.to_local(zone)
            )),
        }
    }
}

/// [`Moment::resolve`], for a flag that may be absent.
pub async fn resolve_optional(
    moment: &Option<Moment>,
    client: &Client,
    job: Option<&JobKey>,
) -> anyhow::Result<Option<Timestamp>> {
    let Some(moment) = moment else { return Ok(None) };
    moment.resolve(client, job).await.map(Some)
}

async fn zone_of(client: &Client, job: Option<&JobKey>) -> anyhow::Result<Tz> {
    if let Some(job) = job {
        match client.fetch::<JobView>(client.job_request(Method::GET, job, None)).await.map(|view| view.job.zone()) {
            Ok(Some(zone)) => return Ok(zone),
            // A deleted job still has runs. If it never existed, the command's own request says so.
            Err(error) if Code::of(&error) != Some(Code::NotFound) => return Err(error),
            _ => {}
        }
    }
    let cluster: Cluster = client.fetch(client.request(Method::GET, &["cluster"])).await?;
    Ok(parse_zone(&cluster.info.zone)?)
}

fn meaning(typed: &str, now: Timestamp) -> Result<Meaning, String> {
    let text = &*typed.to_lowercase();
    if text == "now" {
        return Ok(Meaning::Instant(now));
    }
    let printed = || PRINTED.iter().find_map(|format| DateTime::parse_from_str(text, format).ok());
    if let Some(at) = DateTime::parse_from_rfc3339(text).ok().or_else(printed) {
        return in_range(Timestamp(at.timestamp_millis())).map(Meaning::Instant);
    }
    if !text.contains(':') {
        // Letter case matters in a duration, where `M` is refused.
        return match (day(text), typed.trim_end_matches("ago").parse()) {
            (Ok(_), _) => Err("a day needs a time of day, with quotes around the two".into()),
            (_, Ok(Period(millis))) => Ok(Meaning::Instant((now - millis).max(Timestamp(0)))),
            (Err(cause), _) if text.contains(['-', '/']) => Err(cause),
            (_, Err(cause)) => Err(cause),
        };
    }
    let has_date = text.starts_with(|c: char| c.is_ascii_digit()) && text.contains(['-', '/']);
    let (day, time) = match text.split_once(|c| c == ' ' || has_date && c == 't') {
        Some((first, time)) if !first.contains(':') => (day(first)?, time),
        _ => (Day::Latest, text),
    };
    let parsed = ["%H:%M", "%H:%M:%S%.f"].iter().find_map(|format| NaiveTime::parse_from_str(time, format).ok());
    Ok(Meaning::Clock(day, parsed.ok_or_else(|| format!("`{time}` is not a time of day from 00:00 to 23:59:59"))?))
}

fn day(text: &str) -> Result<Day, String> {
    match DAYS.iter().find(|(word, _)| *word == text) {
        Some((_, days)) => Ok(Day::FromToday(*days)),
        // With a short year, 01-02-03 could be any of three days.
        None => (NaiveDate::parse_from_str(text, "%Y-%m-%d").ok().filter(|_| text.find('-') == Some(4)).map(Day::Date))
            .ok_or_else(|| format!("`{text}` is not a day such as yesterday or 2027-03-01")),
    }
}

/// When the zone's clocks show this, earliest first.
fn instants(clock: NaiveDateTime, zone: Tz) -> Vec<Timestamp> {
    let millis = clock.and_utc().timestamp_millis();
    let candidates: BTreeSet<_> = zone.offsets().map(|(_, offset)| millis - offset * 1000).collect();
    let shows_it = |at: &i64| zone.local(*at).naive_local().and_utc().timestamp_millis() == millis;
    candidates.into_iter().filter(shows_it).map(Timestamp).collect()
}

fn in_range(at: Timestamp) -> Result<Timestamp, String> {
    let is_in_range = (Timestamp(0)..=Timestamp::MAX).contains(&at);
    if is_in_range { Ok(at) } else { Err("a time must lie between the years 1970 and 9999".into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, now: &str, zone: &str) -> Result<String, String> {
        let zone = parse_zone(zone).unwrap();
        Ok(Moment::parse(text, now.parse().unwrap())?.instant(zone)?.to_local(zone))
    }

    #[test]
    fn days_and_clocks_are_those_of_the_zone() {
        // In UTC it is still the 1st.
        let now = "2027-03-02T07:30:00+08:00";
        for (text, expected) in [
            ("now", "03-02T07:30:00"),
            ("8h", "03-01T23:30:00"),
            ("7h 60m ago", "03-01T23:30:00"),
            ("03:00", "03-02T03:00:00"),
            ("7:30", "03-02T07:30:00"),
            ("07:30:01", "03-01T07:30:01"),
            ("today 23:00", "03-02T23:00:00"),
            (" Yesterday\u{a0} 03:00\r", "03-01T03:00:00"),
            ("tomorrow 00:00", "03-03T00:00:00"),
            ("2027-02-28 03:00", "02-28T03:00:00"),
            ("2027-02-28T03:00:05.250", "02-28T03:00:05.250"),
            ("2027-02-28T03:00:00Z", "02-28T11:00:00"),
            ("Sun 2027-02-28 03:00:00 -01:00", "02-28T12:00:00"),
        ] {
            assert_eq!(read(text, now, "Asia/Shanghai"), Ok(format!("2027-{expected}+08:00")), "{text}");
        }
        assert_eq!(read("99years", now, "UTC").unwrap(), "1970-01-01T00:00:00+00:00");
    }

    #[test]
    fn what_is_no_time_is_refused_with_the_cause() {
        for (text, cause) in [
            ("", "not a duration"),
            ("8", "not a duration"),
            ("10M", "minutes or months"),
            ("yesterday", "needs a time of day"),
            ("2027-03-01", "needs a time of day"),
            ("24:00", "`24:00` is not a time of day"),
            ("3:00 pm", "`3:00 pm` is not a time of day"),
            ("03:00+08:00", "is not a time of day"),
            ("monday 03:00", "`monday` is not a day"),
            ("2027-02-30 03:00", "`2027-02-30` is not a day"),
            ("01/02/2027 03:00", "is not a day"),
            ("01-02-03 03:00", "is not a day"),
            ("1969-12-31 03:00", "1970"),
        ] {
            let found = read(text, "2027-03-02T07:30:00Z", "UTC").unwrap_err();
            assert!(found.contains(cause), "{text}: {found}");
        }
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_is_not_guessed() {
        let read = |text, now| read(text, now, "Europe/Berlin");
        let skipped = read("02:30", "2027-03-28T09:00:00+02:00").unwrap_err();
        assert!(skipped.starts_with("2027-03-28 02:30:00 does not exist in Europe/Berlin"), "{skipped}");
        assert_eq!(read("02:30", "2027-03-28T01:00:00+01:00").unwrap(), "2027-03-27T02:30:00+01:00");
        assert_eq!(read("yesterday 09:00", "2027-03-28T09:00:00+02:00").unwrap(), "2027-03-27T09:00:00+01:00");
        for now in ["2027-10-31T02:15:00+01:00", "2027-10-31T09:00:00+01:00"] {
            let repeated = read("02:30", now).unwrap_err();
            assert!(repeated.ends_with("2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00"), "{repeated}");
        }
    }
}
