//! A job's ticks, as its versions tell them.

use jetjob_api::Version;
use jetjob_jetstream::JOB_VERSIONS;
use jetjob_job::{Rules, Schedule};
use jetjob_protocol::Timestamp;
use jetjob_schedule::Tz;

/// Each schedule that the job has had, with the time when it was set and when it was replaced.
pub fn schedules(versions: &[Version]) -> Vec<(&Schedule, Timestamp, Timestamp)> {
    fn schedule_of(version: &Version) -> Option<&Schedule> {
        version.job.as_ref()?.schedule.as_ref()
    }
    let stretches =
        Vec::from_iter(versions.chunk_by(|one, next| schedule_of(one) == schedule_of(next)).map(|it| &it[0]));
    let ends = stretches.iter().skip(1).map(|next| next.at).chain([Timestamp::MAX]);
    stretches.iter().zip(ends).filter_map(|(first, end)| Some((schedule_of(first)?, first.at, end))).collect()
}

/// The tick at or last before `at`, and the one after it. `None` under a `delay`, whose ticks only its runs tell.
///
/// If earlier versions are lost, the oldest schedule was set at an unknown time, and `known` is one of its ticks.
pub fn tick_at(
    versions: &[Version],
    known: Option<Timestamp>,
    at: Timestamp,
    (zone, rules): (Tz, &Rules),
) -> Option<(Timestamp, Option<Timestamp>)> {
    for (schedule, set_at, end) in schedules(versions).into_iter().rev() {
        let is_older = may_lack_earlier(versions) && set_at == versions[0].at;
        let from = if is_older { Timestamp(0) } else { set_at };
        if from <= at {
            let phase =
                schedule.every.zip(known.filter(|_| is_older)).map(|(every, known)| Timestamp(known.0 % every.0));
            let ticks = rules.ticks(&Schedule { start: schedule.start.or(phase), ..schedule.clone() }, zone, set_at)?;
            if let Some(due) = ticks.latest(from, at.min(end), 1).pop() {
                return Some((due, ticks.next_after(due)));
            }
        }
    }
    None
}

pub fn may_lack_earlier(versions: &[Version]) -> bool {
    versions.len() >= JOB_VERSIONS as usize
}

/// The same by the present schedule, continued into the time before it was set. Only a backfill runs such a tick.
/// It leaves the calendar out, since that may have been different then.
pub fn tick_by_rhythm(versions: &[Version], at: Timestamp, zone: Tz) -> Option<Timestamp> {
    let (schedule, set_at, _) = schedules(versions).pop()?;
    schedule.ticks(zone, set_at).ok()??.unbounded().latest(Timestamp(0), at, 1).pop()
}
