use jetjob_api::{ByHand, Cause};
use jetjob_engine::command::{Answer, Command};
use jetjob_job::RuleKind::{Blackout, Calendar};
use jetjob_messages::Code;
use serde_json::{Value, json};

use crate::bench::{Bench, code, key, time};

/// 1 January 2027 is a Friday.
fn january(off: &[u8], on: &[u8], through: &str) -> Value {
    let dates = |days: &[u8]| Vec::from_iter(days.iter().map(|day| format!("2027-01-{day:02}")));
    json!({"from": "2026-12-01", "through": through, "off": dates(off), "on": dates(on)})
}

fn with(calendar: Value, mut schedule: Value) -> Bench {
    let mut bench = Bench::new();
    bench.set_rule(Calendar, "cn", calendar);
    schedule["calendar"] = "cn".into();
    bench.save(json!({"schedule": schedule}));
    bench
}

fn days(bench: &Bench) -> Vec<i64> {
    bench.ticks().iter().map(|second| 1 + second / 86_400).collect()
}

fn skipped_days(bench: &Bench) -> Vec<(Code, i64)> {
    bench.skips().iter().map(|(code, first, ..)| (*code, 1 + first / 86_400)).collect()
}

fn backfill(bench: &mut Bench) -> u64 {
    let (from, to, by) = (bench.origin, bench.now.wall, "someone".into());
    let command = Command::Backfill { job: key(), from, to, by, evidence: None, since_created: true, dry_run: false };
    let Answer::Backfilled(counts) = bench.command(command) else { panic!("it is refused") };
    counts.queued
}

#[test]
fn a_holiday_is_on_record_and_a_make_up_day_runs() {
    let mut bench = with(january(&[1], &[3], "2027-12-31"), json!({"cron": "0 9 * * *"}));
    assert_eq!(bench.owner.engine.job_state(&key()).unwrap().next_at, Some(time("2027-01-03T09:00:00Z")));
    bench.advance_to("2027-01-05T00:00:00Z");
    assert_eq!(days(&bench), [3, 4]);
    assert_eq!(skipped_days(&bench), [(Code::Holiday, 1), (Code::Holiday, 2)]);
    assert_eq!(backfill(&mut bench), 0, "a backfill leaves holidays out");
}

#[test]
fn ticks_that_land_on_one_instant_are_one() {
    let mut bench = with(january(&[1], &[], "2027-12-31"), json!({"cron": "0 9 * * *", "on_holiday": "next"}));
    bench.advance_to("2027-01-06T00:00:00Z");
    assert_eq!(days(&bench), [4, 5]);
    assert!(bench.history()[0].reason.as_ref().unwrap().message.ends_with("moves to 2027-01-04"));
}

#[test]
fn a_changed_calendar_repeats_no_tick() {
    let mut bench = with(january(&[1], &[], "2027-12-31"), json!({"cron": "0 9 * * *", "business_day": 1}));
    bench.advance_to("2027-01-04T12:00:00Z");
    bench.set_rule(Calendar, "cn", january(&[1, 4], &[], "2027-12-31"));
    bench.outage(0);
    bench.advance_to("2027-02-02T00:00:00Z");
    assert_eq!(days(&bench), [4, 32]);
}

#[test]
fn a_changed_calendar_moves_a_future_tick_and_never_into_the_past() {
    let schedule = json!({"cron": "0 9 8 * *", "on_holiday": "previous"});
    let mut bench = with(january(&[], &[], "2027-12-31"), schedule.clone());
    bench.set_rule(Calendar, "cn", january(&[8], &[], "2027-12-31"));
    bench.advance_to("2027-01-10T00:00:00Z");
    assert_eq!(days(&bench), [7]);

    let mut bench = with(january(&[], &[], "2027-12-31"), schedule);
    bench.advance_to("2027-01-07T12:00:00Z");
    bench.set_rule(Calendar, "cn", january(&[8], &[], "2027-12-31"));
    bench.advance_to("2027-01-10T00:00:00Z");
    assert_eq!((days(&bench), skipped_days(&bench)), (vec![], vec![(Code::CalendarChanged, 8)]));
    assert_eq!(backfill(&mut bench), 1);
}

#[test]
fn past_the_end_nothing_is_guessed_and_a_backfill_mends_it() {
    let mut bench = with(january(&[], &[], "2027-01-01"), json!({"cron": "0 9 * * *"}));
    bench.advance_to("2027-01-06T00:00:00Z");
    assert_eq!(skipped_days(&bench), [2, 3, 4, 5].map(|day| (Code::CalendarEnded, day)));
    bench.set_rule(Calendar, "cn", january(&[], &[], "2027-12-31"));
    assert_eq!(days(&bench), [1], "extending it fires nothing into the past");
    assert_eq!(backfill(&mut bench), 2);
    assert_eq!(days(&bench), [1, 4, 5]);
}

#[test]
fn after_an_outage_only_business_days_are_made_up() {
    for (misfire, made_up) in [("fire_once", vec![8]), ("fire_all", vec![1, 4, 6, 7, 8])] {
        let mut bench = with(january(&[5], &[], "2027-12-31"), json!({"cron": "0 9 * * *"}));
        bench.save(json!({"schedule": {"cron": "0 9 * * *", "calendar": "cn"}, "misfire": misfire}));
        bench.outage(10 * 86_400_000);
        assert_eq!(days(&bench), made_up);
        let holidays = skipped_days(&bench).into_iter().filter(|(code, _)| *code == Code::Holiday);
        assert_eq!(Vec::from_iter(holidays.map(|(_, day)| day)), [2, 3, 5, 9, 10]);
    }
}

fn blackout(bench: &mut Bench, ticks: &str) {
    let (from, to) = (bench.origin + 2000, bench.origin + 5000);
    bench.set_rule(
        Blackout,
        "freeze",
        json!({"from": from, "to": to, "reason": "upgrade", "apps": ["app"], "ticks": ticks}),
    );
    bench.save(json!({"schedule": {"every": "1s"}}));
}

#[test]
fn a_blackout_skips_its_ticks_with_one_record() {
    let mut bench = Bench::new();
    blackout(&mut bench, "skip");
    bench.advance(1500);
    assert_eq!(bench.owner.engine.job_state(&key()).unwrap().next_at, Some(bench.origin + 5000));
    bench.advance(5000);
    assert_eq!((bench.ticks(), bench.skips()), (vec![1, 5, 6], vec![(Code::Blackout, 2, 4, 3)]));
}

#[test]
fn a_blackout_holds_ticks_until_it_ends_through_a_takeover() {
    let mut bench = Bench::new();
    blackout(&mut bench, "hold");
    bench.advance(3500);
    bench.outage(0);
    let waiting = bench.owner.engine.job_state(&key()).unwrap().waiting_reason.unwrap();
    assert!(waiting.code == Code::Blackout && waiting.message.contains("upgrade"), "{waiting:?}");
    bench.advance(2000);
    let starts = bench.runs().into_iter().map(|run| (run.attempts[0].started_at - bench.origin) / 1000);
    assert_eq!(Vec::from_iter(starts), [1, 5, 5, 5, 5]);
}

#[test]
fn a_person_can_run_a_job_in_a_blackout_and_deleting_it_frees_the_rest() {
    let mut bench = Bench::new();
    blackout(&mut bench, "hold");
    bench.save(json!({"schedule": {"every": "1s"}, "overlap": "parallel"}));
    bench.advance(2500);
    assert_eq!(bench.run_by_hand(None, ByHand::default()), Answer::Done);
    let waiting =
        |bench: &Bench| Vec::from_iter(bench.runs().iter().filter(|run| code(run).is_some()).map(|run| run.cause));
    assert_eq!(waiting(&bench), [Cause::Schedule]);
    bench.set_rule(Blackout, "freeze", Value::Null);
    assert_eq!(waiting(&bench), []);
}
