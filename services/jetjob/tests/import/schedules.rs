//! Schedules, and their comparison with the fire times that XXL-JOB stored.

use jetjob_protocol::Timestamp;
use jetjob_schedule::Tz;
use jetjob_testkit::json;
use serde_json::Value;

use crate::schema::job;
use crate::support::{Desk, SHANGHAI, assert_has};

fn crons<'a>(expressions: impl IntoIterator<Item = &'a str>) -> Vec<Value> {
    (1..).zip(expressions).map(|(id, cron)| job(id, json!({"schedule_conf": cron}))).collect()
}

fn at(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().0
}

fn running(id: i64, cron: &str, last: i64, next: i64) -> Value {
    job(id, json!({"schedule_conf": cron, "trigger_status": 1, "trigger_last_time": last, "trigger_next_time": next}))
}

#[tokio::test]
async fn an_odd_cron_is_rewritten_to_what_xxl_job_makes_of_it() {
    let odd = [
        ("0 0 9 ? * MON-FRI/2", "0 0 9 ? * MON-FRI"),
        ("0 0 9 1 jan/3 ?", "0 0 9 1 JAN ?"),
        ("0 0 9 ? * MONDAY-FRIDAY", "0 0 9 ? * MON"),
        ("0 */0 9 5C * ?", "0 * 9 5 * ?"),
        ("0 1.5 99 1-5W * ?", "0 1 * 1-5 * ?"),
        ("0 1,,2, 3-9/0 * * ?", "0 1,2 3 * * ?"),
        ("0 0 9 * * ? * daily", "0 0 9 * * ? *"),
    ];
    let plain =
        ["0/0  /5 22-2/2 ? * 6#3", "0 0 9 l-2 * ? 2020-2099", "0 0 9 15W * ?", "0 0 9 ? * fril", "0 0 9 ? * 6L"];
    let desk = Desk::with(&crons(odd.iter().map(|(written, _)| *written).chain(plain))).await;
    let found: Vec<_> = desk.jobs().await.into_values().map(|job| job.schedule.unwrap().cron.unwrap()).collect();
    assert_eq!(found[..odd.len()], odd.map(|(_, heeded)| heeded));
    assert_eq!(found[odd.len()..], plain.map(|cron| cron.to_uppercase().replace("  ", " ")));
    let line = |(id, (written, heeded))| format!("billing/job-{id}: \"{written}\" is now \"{heeded}\"");
    assert_eq!(desk.reported("Oddly"), Vec::from_iter((1..).zip(odd).map(line)));
    assert_eq!(desk.reported("`L` and `W`"), ["billing/job-9", "billing/job-10"]);
}

#[tokio::test]
async fn a_job_whose_schedule_cannot_be_carried_arrives_without_one() {
    let mut jobs = crons(["0 0 9 1 1 ? 2020", "0 9 * * *", "", "0 0 25 * * ?"]);
    for (id, kind, setting) in [(5, "FIX_RATE", "0"), (6, "FIX_DELAY", "5"), (7, "NONE", "0 0 9 * * ?")] {
        jobs.push(job(id, json!({"schedule_type": kind, "schedule_conf": setting})));
    }
    let desk = Desk::new();
    assert_eq!(desk.import(&jobs, &SHANGHAI).await.success().stderr.matches("warning: no schedule for").count(), 6);
    assert_eq!(Vec::from_iter(desk.jobs().await.into_values().map(|job| job.schedule)), vec![None; 7]);
    let causes = ["no time left", "fewer than six", "fewer than six", "hour `25`", "number of seconds", "FIX_DELAY"];
    let reported = desk.reported("Schedules left out");
    assert_eq!(reported.len(), causes.len());
    reported.iter().zip(causes).for_each(|(line, cause)| assert_has(line, &[cause]));
}

#[tokio::test]
async fn only_jobs_that_a_change_of_the_clocks_touches_are_listed() {
    let jobs = crons(["0 30 2 1 * ?", "0 0/5 * * * ?", "0 0 3 * * ?", "0 30 1 * * ?"]);
    for (zone, ids) in [("Europe/Berlin", &[1, 2][..]), ("America/New_York", &[1, 2, 4]), ("Asia/Shanghai", &[])] {
        let desk = Desk::new();
        desk.import(&jobs, &["--tz", zone]).await.success();
        assert_eq!(
            desk.reported("Daylight"),
            Vec::from_iter(ids.iter().map(|id| format!("billing/job-{id}"))),
            "{zone}"
        );
    }
}

#[tokio::test]
async fn a_fixed_rate_keeps_its_phase_from_one_import_to_the_next() {
    let (next, period) = (at("2026-03-02T07:11:13Z"), 7 * 3_600_000);
    let fixed = |next: i64| {
        let mut job = running(1, "25200", 0, next + 420);
        job["schedule_type"] = "FIX_RATE".into();
        [job]
    };
    let desk = Desk::with(&fixed(next)).await;
    let ticks = desk.jobs().await[&1].schedule.as_ref().unwrap().ticks(Tz::UTC, Timestamp::now()).unwrap().unwrap();
    assert_eq!(ticks.next_after(Timestamp(next - period)), Some(Timestamp(next)));
    assert_has(&desk.import(&fixed(next + 5 * period), &SHANGHAI).await.success().stdout, &["1 unchanged"]);
}

#[tokio::test]
async fn stored_fire_times_expose_a_wrong_zone_and_a_job_that_would_fire_otherwise() {
    let daily = running(1, "0 0 10 * * ?", at("2026-02-02T10:00:00+08:00"), at("2026-02-03T10:00:00+08:00"));
    let hourly = running(2, "0 0 * * * ?", at("2026-02-02T15:00:00+08:00"), at("2026-02-02T16:00:00+08:00"));
    let skipping = running(3, "0 0 1 L * ?", at("2026-01-31T01:00:00+08:00"), at("2026-03-31T01:00:00+08:00"));
    let import = async |jobs: &[Value], zone| Desk::new().import(jobs, &["--tz", zone]).await.success();

    let jobs = [daily, hourly, skipping];
    let right = import(&jobs, "Asia/Shanghai").await;
    assert_has(&right.stdout, &["2 of 3 running cron jobs next fire when XXL-JOB would, in Asia/Shanghai\n"]);
    let difference = "job-3: XXL-JOB fires at Tue 2026-03-31 01:00:00, and jetjob at Sat 2026-02-28 01:00:00";
    assert_has(&right.stderr, &[difference]);
    assert_has(
        &import(&jobs[..2], "UTC").await.stdout,
        &["1 of 2", "all would at UTC+08:00, so --tz is probably wrong"],
    );
    assert_has(&import(&jobs[1..2], "UTC").await.stdout, &["1 of 1", "does not confirm --tz"]);
    assert_has(&import(&[job(1, json!({}))], "UTC").await.stdout, &["no fire times to compare"]);
}

#[tokio::test]
async fn a_gap_between_stored_times_is_no_difference() {
    let old = running(1, "0 0 2 * * ?", at("2026-02-02T02:00:00+08:00"), at("2026-02-11T02:00:00+08:00"));
    let other = running(2, "0 0/5 * * * ?", at("2026-02-01T15:00:00+08:00"), at("2026-02-20T16:00:00+08:00"));
    let output = Desk::new().import(&[old, other], &["--tz", "GMT+08:00"]).await.success();
    assert_has(&output.stdout, &["2 of 2 running cron jobs next fire when XXL-JOB would, in Etc/GMT-8\n"]);
}

#[tokio::test]
async fn years_after_2100_are_left_out() {
    let years = [("2020-2120", "2020-2100"), ("2020-9999/2", "2020-2100/2"), ("2099,2150,2200-2300", "2099")];
    let written = years.map(|(written, _)| format!("0 0 2 * * ? {written}"));
    let desk = Desk::with(&crons(written.iter().map(String::as_str))).await;
    let found = desk.jobs().await.into_values().map(|job| job.schedule.unwrap().cron.unwrap().to_string());
    assert_eq!(Vec::from_iter(found), years.map(|(_, kept)| format!("0 0 2 * * ? {kept}")));
    assert_eq!(desk.reported("Years after").len(), 3);
}

#[tokio::test]
async fn a_cron_that_is_likely_a_slip_is_carried_with_a_warning() {
    let desk = Desk::new();
    let said = desk.import(&crons(["* 0/10 * * * ?", "* * * * * ?"]), &SHANGHAI).await.success().stderr;
    assert_has(&said, &["billing/job-1", "60 times", "`0 0/10 * * * ?`"]);
    assert_eq!(desk.reported("Cron expressions that are likely a slip").len(), 1);
    assert_eq!(desk.jobs().await[&1].schedule.as_ref().unwrap().cron.as_deref(), Some("* 0/10 * * * ?"));
}
