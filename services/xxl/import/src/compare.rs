//! Compares the ticks of a job in shadow with what XXL-JOB fired.

use std::ops::RangeInclusive;

use jetjob_api::{Discrepancy, DiscrepancyKind, JobComparison, SkippedTicks};
use jetjob_job::{Job, Schedule};
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_schedule::Tz;

use crate::log::{Firing, work};

/// XXL-JOB's own limit for a firing that is on time, and a second for the rounding in its table.
pub const ON_TIME_MS: i64 = 6000;
const EXAMPLES: usize = 5;

/// The due times that a record of skipped ticks stands for. `None` if the job has another schedule by now.
pub fn ticks_of(job: &Job, record: SkippedTicks, within: &RangeInclusive<Timestamp>) -> Option<Vec<Timestamp>> {
    let schedule = Schedule { start: Some(record.from), end: Some(record.through), ..job.schedule.clone()? };
    let ticks = schedule.ticks(Tz::UTC, record.from).ok()??;
    ticks.span(record.from - 1, record.through).filter(|span| SkippedTicks::from(*span) == record)?;
    let all = std::iter::successors(ticks.next_after(*within.start() - 1), |tick| ticks.next_after(*tick));
    Some(all.take_while(|tick| within.contains(tick)).collect())
}

/// `ticks` and `firings` are all that lie `within`. Near its ends, one may belong to another that is outside.
pub fn compare(
    (key, job, xxl_job_id): (JobKey, &Job, i64),
    ticks: &[Timestamp],
    firings: &[Firing],
    within: RangeInclusive<Timestamp>,
) -> JobComparison {
    let mut firings = Vec::from_iter(firings.iter().copied().filter(|firing| within.contains(&firing.at)));
    firings.sort_by_key(|firing| (firing.at, firing.log_id));
    let (of_ticks, strays) = assign(ticks, &firings);
    let own_work = work(job.handler.as_deref().unwrap_or_default(), &job.params);
    let judge = |tick: Timestamp, fired: &[Firing]| match fired {
        [] => Some(DiscrepancyKind::NotFired),
        [_, _, ..] => Some(DiscrepancyKind::FiredTwice),
        [firing] if !firing.is_delivered => Some(DiscrepancyKind::NotDelivered),
        [firing] if firing.at - tick > ON_TIME_MS => Some(DiscrepancyKind::Late),
        // XXL-JOB keeps a script's old handler, which means nothing.
        [firing] => (firing.work != own_work && job.handler.is_some()).then_some(DiscrepancyKind::OtherWork),
    };
    let judged = ticks.iter().zip(&of_ticks).map(|(tick, fired)| (*tick, judge(*tick, fired), &fired[..]));
    let strays = strays.iter().map(|firing| (firing.at, Some(DiscrepancyKind::NoTick), std::slice::from_ref(firing)));

    let mut result = JobComparison::new(key, xxl_job_id);
    let sure = *within.start() + ON_TIME_MS..=*within.end() - ON_TIME_MS;
    for (at, kind, fired) in judged.chain(strays).filter(|(at, ..)| sure.contains(at)) {
        *result.count_of(kind) += 1;
        if let Some(kind) = kind
            && result.discrepancies.iter().filter(|it| it.kind == kind).count() < EXAMPLES
        {
            let log_ids = fired.iter().take(EXAMPLES).map(|firing| firing.log_id).collect();
            result.discrepancies.push(Discrepancy { kind, at, log_ids });
        }
    }
    result.discrepancies.sort_by_key(|it| it.at);
    result
}

/// The firings of each tick, and those of none. The log does not say which tick a firing is for.
fn assign(ticks: &[Timestamp], firings: &[Firing]) -> (Vec<Vec<Firing>>, Vec<Firing>) {
    let (mut of_ticks, mut strays) = (vec![Vec::new(); ticks.len()], Vec::new());
    for firing in firings {
        let due = ticks.partition_point(|tick| *tick <= firing.at);
        let mut near = (0..due).rev().take_while(|index| firing.at - ticks[*index] <= ON_TIME_MS);
        let latest = near.clone().next();
        let is_free = |index: &usize| of_ticks[*index].is_empty();
        match near.find(is_free).or(latest).or(due.checked_sub(1).filter(is_free)) {
            Some(index) => of_ticks[index].push(*firing),
            None => strays.push(*firing),
        }
    }
    (of_ticks, strays)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(ticks: &[i64], firings: &[i64]) -> Vec<(i64, DiscrepancyKind)> {
        let job = Job { handler: Some("work".into()), ..Job::default() };
        let ticks = Vec::from_iter(ticks.iter().map(|second| Timestamp(second * 1000)));
        let firing =
            |at: &i64| Firing { at: Timestamp(at * 1000), log_id: 1, is_delivered: true, work: work("work", "") };
        let firings = Vec::from_iter(firings.iter().map(firing));
        let result = compare(("a/b".parse().unwrap(), &job, 1), &ticks, &firings, Timestamp(0)..=Timestamp(1_000_000));
        result.discrepancies.iter().map(|it| (it.at.0 / 1000, it.kind)).collect()
    }

    #[test]
    fn a_firing_is_matched_with_its_tick() {
        use DiscrepancyKind::*;
        assert_eq!(kinds(&[10, 11, 12, 13], &[11, 12, 12, 13]), []);
        assert_eq!(kinds(&[10, 11, 12, 13], &[10, 12, 13]), [(11, NotFired)]);
        assert_eq!(kinds(&[10, 11, 12], &[10, 11, 11, 12]), [(11, FiredTwice)]);
        assert_eq!(kinds(&[100, 200, 300], &[230, 300, 350]), [(100, NotFired), (200, Late), (350, NoTick)]);
        assert_eq!(kinds(&[], &[50]), [(50, NoTick)]);
        assert_eq!(kinds(&[999], &[2]), []);
    }
}
