//! Converts a job's schedule.

use jetjob_job::Schedule;
use jetjob_protocol::{Period, Timestamp};
use jetjob_schedule::{Cron, Slip, Tz};

use crate::notes::{About, Topic};
use crate::quartz;
use crate::row::Row;

const HOUR: i64 = 3_600_000;
/// The start of 2020. A phase counted from here is the same at every import.
const PHASE_ORIGIN: i64 = 1_577_836_800_000;
/// XXL-JOB shifts the phase of a job that is late, so that of a short period says little.
const LONGEST_WITHOUT_PHASE: Period = Period::seconds(60);

/// The zone of XXL-JOB's admin, seen from now.
pub struct Clock {
    pub zone: Tz,
    now: Timestamp,
    /// Ticks in shadow are compared one by one, so even a short period keeps its phase.
    pub is_shadow: bool,
    /// The wall times that the coming year skips or repeats, as if they were UTC.
    changes: Vec<(i64, i64)>,
}

impl Clock {
    pub fn new(zone: Tz, now: Timestamp, is_shadow: bool) -> Self {
        let offset = |at: i64| i64::from(zone.local(at).offset().local_minus_utc()) * 1000;
        // Clocks change on the half hour.
        let instants = (0..366 * 48).map(|step| (now.0 / HOUR * 2 + step) * HOUR / 2);
        let change = |at| {
            let (before, after) = (offset(at - 1), offset(at));
            (before != after).then(|| (at + before.min(after), at + before.max(after)))
        };
        Self { zone, now, is_shadow, changes: instants.filter_map(change).collect() }
    }

    /// Goes by the time of day alone, since the date of a change moves from year to year.
    fn changes_under(&self, expression: &str) -> bool {
        let time_of_day: Vec<_> = expression.split(' ').take(3).collect();
        let Ok(daily) = Cron::parse(&format!("{} * * ?", time_of_day.join(" "))) else { return false };
        self.changes.iter().any(|(from, until)| daily.next_after(from - 1, Tz::UTC).is_some_and(|tick| tick < *until))
    }
}

pub fn convert(row: &Row, clock: &Clock, notes: &mut About) -> Option<Schedule> {
    // A database that was upgraded from 2.2 may still have the old column.
    let (kind, setting) = match !row.text("schedule_type").is_empty() || !row.has("job_cron") {
        true => (row.word("schedule_type"), row.text("schedule_conf").trim()),
        false => ("CRON".into(), row.text("job_cron").trim()),
    };
    let schedule = match kind.as_str() {
        "NONE" => return None,
        "CRON" => cron(setting, clock, notes),
        "FIX_RATE" => fixed_rate(setting, row, clock, notes),
        _ => Err("no release has this type".into()),
    };
    schedule.map_err(|cause| notes.tell(Topic::NoSchedule, format_args!("{kind} \"{setting}\": {cause}"))).ok()
}

fn cron(written: &str, clock: &Clock, notes: &mut About) -> Result<Schedule, String> {
    let heeded = quartz::as_heeded(written);
    let expression = quartz::within_known_years(&heeded);
    // jetjob would take five fields for Unix cron.
    let Some(day) = expression.split(' ').nth(3).filter(|_| expression.split(' ').count() >= 6) else {
        return Err("it has fewer than six fields, so XXL-JOB never fires it".into());
    };
    let cron = Cron::parse(&expression).map_err(|cause| cause.to_string())?;
    cron.next_after(clock.now.0, clock.zone).ok_or("it has no time left to fire at")?;
    if !heeded.split(' ').eq(written.to_ascii_uppercase().split_whitespace()) {
        notes.tell(Topic::OddCron, format_args!("\"{written}\" is now \"{expression}\""));
    }
    notes.list_if(expression != heeded, Topic::FarYears);
    if let Some(slip) = Slip::find(&expression) {
        notes.tell(Topic::Slip, slip);
    }
    notes.list_if(day.contains(['L', 'W']), Topic::MonthEnd);
    notes.list_if(clock.changes_under(&expression), Topic::DaylightSaving);
    Ok(Schedule { cron: Some(expression.into()), tz: Some(clock.zone.name().into()), ..Schedule::default() })
}

fn fixed_rate(seconds: &str, row: &Row, clock: &Clock, notes: &mut About) -> Result<Schedule, String> {
    let seconds = seconds.parse::<i32>().ok().filter(|seconds| *seconds > 0);
    let every = Period::seconds(seconds.ok_or("it is not a number of seconds")?.into());
    let next = row.number("trigger_next_time") / 1000 * 1000;
    let has_phase = row.is_running() && next > 0 && (clock.is_shadow || every > LONGEST_WITHOUT_PHASE);
    let start = has_phase.then(|| Timestamp(PHASE_ORIGIN + (next - PHASE_ORIGIN).rem_euclid(every.0)));
    notes.list_if(true, Topic::FixedRate);
    Ok(Schedule { every: Some(every), start, ..Schedule::default() })
}
