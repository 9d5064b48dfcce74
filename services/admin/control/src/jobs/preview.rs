//! Says when a schedule would fire.

use jetjob_api::{Preview, PreviewRequest, SkippedTick};
use jetjob_job::{Date, Job, Part, Rules, Schedule};
use jetjob_messages::{Reason, RuleWhy};
use jetjob_protocol::Timestamp;
use jetjob_schedule::Slip;
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::operations::{Operations, off_thread};

pub const NEXT_TIMES: u32 = 5;
const MOST_TIMES: u32 = 1000;
/// Days with ticks that are searched for those that are skipped.
const MOST_DAYS: usize = 4000;

impl Operations {
    pub async fn preview(&self, PreviewRequest { schedule, after, count }: PreviewRequest) -> Result<Preview> {
        let count = Some(count.unwrap_or(NEXT_TIMES)).filter(|count| (1..=MOST_TIMES).contains(count));
        let count =
            count.ok_or_else(|| Failure::field("count", format!("must be a whole number from 1 to {MOST_TIMES}")))?;
        let job = Job::from_value(&json!({"app": "any", "name": "any", "handler": "any", "schedule": schedule}));
        let (job, after) = (job.map_err(Failure::invalid)?, after.unwrap_or(self.clock.now().wall));
        job.check_schedule(self.cluster.zone, after).map_err(|error| Failure::invalid(vec![error]))?;
        let (rules, operations) = (self.rules_for([&job]).await?, self.clone());
        self.check_uses(&job, None, &rules)?;
        off_thread(move || {
            let schedule = job.schedule.clone().unwrap_or_default();
            let next = operations.next_times(&schedule, &rules, after, count);
            let through = next.last().copied().filter(|_| next.len() == count as usize).unwrap_or(Timestamp::MAX);
            let skipped = operations.skipped_ticks(&schedule, &rules, (after, through), count).unwrap_or_default();
            let slip = schedule.cron.as_deref().and_then(Slip::find).map(|slip| slip.to_string());
            let warnings = slip.into_iter().chain(operations.calendar_warning(&job, &rules)).collect();
            Ok(Preview { zone: job.zone().unwrap_or(operations.cluster.zone).name().into(), next, skipped, warnings })
        })
        .await
    }

    /// Those that get a run, if the schedule was set at `after`.
    pub(super) fn next_times(
        &self,
        schedule: &Schedule,
        rules: &Rules,
        after: Timestamp,
        count: u32,
    ) -> Vec<Timestamp> {
        let Some(ticks) = rules.ticks(schedule, self.cluster.zone, after).map(|ticks| ticks.part(Part::Runs)) else {
            let first = schedule.start.filter(|at| *at > after);
            return Vec::from_iter(schedule.delay.map(|delay| first.unwrap_or(after + delay.0)));
        };
        std::iter::successors(ticks.next_after(after), |at| ticks.next_after(*at)).take(count as usize).collect()
    }

    /// It ends with the first that is past the calendar's end.
    fn skipped_ticks(
        &self,
        schedule: &Schedule,
        rules: &Rules,
        (after, through): (Timestamp, Timestamp),
        count: u32,
    ) -> Option<Vec<SkippedTick>> {
        let (name, ticks) = (schedule.calendar.as_ref()?, rules.ticks(schedule, self.cluster.zone, after)?);
        let (calendar, zone, mut skipped) = (rules.calendar(name)?, ticks.zone()?, Vec::new());
        let days = std::iter::successors(ticks.next_after(after), |at| ticks.next_after(ticks.fate(*at).1));
        for at in days.take(MOST_DAYS).take_while(|at| *at <= through) {
            let why = RuleWhy::of_fate(ticks.fate(at).0, (name, Some(calendar)), Date::of(at, zone));
            skipped.extend(why.map(|why| {
                let mut reason = Reason::new(why.into());
                reason.localise(self.lang);
                SkippedTick { at, reason }
            }));
            if skipped.len() == count as usize || Date::of(at, zone) > calendar.through && !skipped.is_empty() {
                break;
            }
        }
        Some(skipped)
    }
}
