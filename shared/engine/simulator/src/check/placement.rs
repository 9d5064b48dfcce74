//! Calendars, blackouts, labels and pools: what must not start, and where.

use jetjob_api::{Cause, Status};
use jetjob_engine::fact::{Fact, Source};
use jetjob_job::{Date, InBlackout, OnHoliday};
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::AttemptId;

use super::books::Checker;
use super::rule::{Checked, require};

impl Checker {
    /// Call it once the fact's other checks have booked it.
    pub(super) fn check_rules(&mut self, partition: u16, fact: &Fact, at: Timestamp) -> Checked {
        let (key, due, code) = match fact {
            Fact::Started { attempts, .. } => {
                return attempts.iter().try_for_each(|start| self.check_placement(start.attempt, at));
            }
            Fact::Created(created) if created.source == Source::Schedule => (&created.job, created.due, None),
            Fact::Skipped(skip) if skip.source == Source::Schedule => {
                (&skip.job, skip.ticks.map(|ticks| ticks.through), Some(skip.reason.code))
            }
            _ => return Ok(()),
        };
        let book = &self.jobs[key];
        let (Some(due), Some(spec), Some(schedule)) = (due, &book.spec, book.schedule()) else { return Ok(()) };
        let is_skipped =
            self.rules.blackouts.of(key, &spec.app).any(|(_, it)| it.ticks == InBlackout::Skip && it.holds(due));
        let is_right = code.map_or(!is_skipped, |code| code != Code::Blackout || is_skipped);
        require!(RulesHold, is_right, "the tick of {key} at {due} is {code:?}, against its blackouts");
        let is_right = code.map_or(!spec.is_in_shadow(due), |code| code != Code::Shadow || spec.is_in_shadow(due));
        require!(RulesHold, is_right, "the tick of {key} at {due} is {code:?}, against its shadow");
        // A clock that is set back comes again to ticks that an earlier calendar has settled.
        let Some(name) = schedule.calendar.as_ref().filter(|_| self.are_clocks_right) else { return Ok(()) };
        let (calendars, date) = (
            &self.journals[usize::from(partition)].replayed.calendars,
            Date::of(due, spec.zone().unwrap_or(book.zone)),
        );
        let works = calendars.by_name.get(name).filter(|it| date <= it.through).map(|it| !it.off.contains(&date));
        let is_right = match code {
            _ if schedule.on_holiday != OnHoliday::Skip => code.is_some() || works == Some(true),
            None => works == Some(true),
            Some(Code::Holiday) => works == Some(false),
            Some(Code::CalendarEnded) => works.is_none(),
            Some(_) => true,
        };
        require!(
            RulesHold,
            is_right,
            "the tick of {key} at {due} is {code:?}, and whether {date} is worked is {works:?}"
        );
        Ok(())
    }

    fn line_of(&self, attempt: &AttemptId) -> Option<(&str, &str)> {
        let (settings, origin) =
            (self.attempts[attempt].settings(), &self.runs[&(attempt.partition, attempt.run)].created.origin);
        let by_hand = origin.as_ref().and_then(|origin| origin.by_hand.as_ref()?.pool_key.as_deref());
        Some((settings.pool()?, settings.pool_key(by_hand)))
    }

    fn check_placement(&mut self, attempt: AttemptId, at: Timestamp) -> Checked {
        let (book, run) = (&self.attempts[&attempt], &self.runs[&(attempt.partition, attempt.run)]);
        let (settings, executor) = (book.settings(), &self.executors[&book.holder].config);
        let has_labels = settings.labels().is_none_or(|wanted| executor.labels.has_all(wanted));
        let named = || settings.labels().into_iter().chain(settings.canary().map(|canary| &canary.labels));
        let is_named = executor.labels.iter().all(|(name, value)| named().any(|it| it.get(name) == Some(value)));
        require!(RulesHold, has_labels && (is_named || !executor.reserved), "{attempt} starts on {executor:?}");

        let is_by_hand = run.created.origin.as_ref().is_some_and(|it| it.by_hand.is_some() && it.cause != Cause::Task);
        let is_first = run.flow.is_none() && run.shards.iter().map(|shard| shard.attempts.len()).sum::<usize>() == 1;
        let is_held =
            self.rules.blackouts.of(&run.created.job, &book.spec.app).any(|(_, it)| it.holds(at) && it.holds(at - 200));
        require!(RulesHold, !is_held || is_by_hand || !is_first, "{attempt} begins its run in a blackout, at {at}");

        let Some(line @ (name, _)) = self.line_of(&attempt) else { return Ok(()) };
        let pool = &self.rules.pools[name];
        let others =
            self.attempts.iter().filter(|(other, book)| !book.is_returned && self.line_of(other) == Some(line));
        let running = others.clone().filter(|(_, book)| book.status == Status::Running).count() as u32;
        require!(
            RulesHold,
            pool.limit.is_none_or(|limit| running <= limit),
            "with {attempt}, {running} run in {line:?}"
        );
        if let Some(rate) = pool.rate.filter(|_| self.are_clocks_right && self.now < self.calm_at) {
            let starts = others.filter(|(_, book)| book.granted_at > self.now - rate.per.0).count() as u32;
            require!(RulesHold, starts <= rate.starts, "with {attempt}, {starts} start in {line:?}, above {rate}");
        }
        let is_full = pool.limit == Some(running);
        self.tally.add("pool", if is_full { "filled" } else { "used" });
        Ok(())
    }
}
