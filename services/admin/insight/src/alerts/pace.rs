//! When an alert speaks: once at first, then ever more rarely, and once when it is over.

use jetjob_api::Stage;
use jetjob_protocol::{Period, Timestamp};

use super::examine::Verdict;
use super::raised::Raised;

const LONGEST_SILENCE_MS: i64 = 86_400_000;
/// An alert that has come back this often must stay calm for a while before it ends.
const RELAPSES: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub struct State {
    /// Something has gone wrong that no notice has counted, even if it has passed since.
    pub has_news: bool,
    pub verdict: Verdict,
    /// It is worse than the last notice said.
    pub is_worse: bool,
    /// It has a channel that has not heard of it.
    pub has_newcomer: bool,
    /// When it was last seen wrong, or had news.
    pub wrong_at: Timestamp,
}

/// A first notice of an alert that is open already is for its new channels alone.
pub fn next_stage(last: Option<&Raised>, state: State, remind_after: Period, now: Timestamp) -> Option<Stage> {
    let has_cause = state.has_news || state.verdict == Verdict::Wrong;
    let Some(last) = last.filter(|last| last.is_open()) else { return has_cause.then_some(Stage::First) };
    let is_settled = last.relapses < RELAPSES || now - state.wrong_at >= remind_after.0;
    let silence = (remind_after.0 << last.reminders.min(16)).min(LONGEST_SILENCE_MS.max(remind_after.0));
    match state.verdict {
        Verdict::Unwatched => Some(Stage::Closed),
        Verdict::Mended if is_settled => Some(Stage::AllClear),
        Verdict::Passed if is_settled => Some(Stage::Closed),
        _ if state.is_worse || has_cause && now - last.notice.at >= silence => Some(Stage::Reminder),
        Verdict::Wrong | Verdict::Paused if state.has_newcomer => Some(Stage::First),
        _ => None,
    }
}

/// The `reminders` and `relapses` of the notice that follows `last`.
pub fn counters(last: Option<&Raised>, stage: Stage, remind_after: Period, now: Timestamp) -> (u32, u32) {
    match last {
        Some(last) if last.is_open() => (last.reminders + u32::from(stage == Stage::Reminder), last.relapses),
        Some(last) if now - last.notice.at < remind_after.0 => (0, last.relapses + 1),
        _ => (0, 0),
    }
}

#[cfg(test)]
mod tests {
    use jetjob_messages::Lang;

    use super::*;
    use jetjob_admin_channels::channel::test_notice;

    const HOUR: Period = Period::seconds(3600);

    /// The notices of an alert that is looked at each minute, with their minutes.
    fn notices(minutes: i64, is_wrong: impl Fn(i64) -> bool) -> Vec<(i64, Stage)> {
        let (mut last, mut wrong_at, mut sent) = (None, Timestamp(0), Vec::new());
        for minute in 0..minutes {
            let (now, is_wrong) = (Timestamp(minute * 60_000), is_wrong(minute));
            wrong_at = if is_wrong { now } else { wrong_at };
            let verdict = if is_wrong { Verdict::Wrong } else { Verdict::Mended };
            let state = State { has_news: is_wrong, verdict, is_worse: false, has_newcomer: false, wrong_at };
            if let Some(stage) = next_stage(last.as_ref(), state, HOUR, now) {
                let (reminders, relapses) = counters(last.as_ref(), stage, HOUR, now);
                let mut notice = test_notice("", "", Lang::En, now);
                notice.stage = stage;
                let (chinese, channels, others, seen, incident, lacking) = Default::default();
                last = Some(Raised { notice, chinese, channels, others, seen, incident, lacking, reminders, relapses });
                sent.push((minute, stage));
            }
        }
        sent
    }

    #[test]
    fn reminders_come_ever_further_apart_up_to_a_day() {
        let hours = Vec::from_iter(notices(6000, |minute| minute < 80 * 60).into_iter().map(|(at, _)| at / 60));
        assert_eq!(hours, [0, 1, 3, 7, 15, 31, 55, 79, 80]);
    }

    #[test]
    fn a_job_that_fails_every_other_time_does_not_flood_its_channel() {
        use Stage::{AllClear, First, Reminder};
        let sent = notices(400, |minute| minute < 120 && minute % 2 == 0);
        assert_eq!(
            sent,
            [(0, First), (1, AllClear), (2, First), (3, AllClear), (4, First), (64, Reminder), (178, AllClear)]
        );
    }
}
