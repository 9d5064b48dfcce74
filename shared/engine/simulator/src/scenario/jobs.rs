//! Draws job definitions and edits of them.

use jetjob_job::{Canary, Job, Misfire, OnDisconnect, OnHoliday, Overlap, Route, Schedule, Shadow, Step, Steps, When};
use jetjob_protocol::{JobKey, Language, Period, Script, SmolStr, Timestamp};

use crate::dice::Dice;
use crate::plan::Plan;
use crate::rules::{CALENDAR, CANARY, LABELS, POOLS, labels};

const ROUTES: [Route; 11] = [
    Route::Queue,
    Route::First,
    Route::Last,
    Route::Round,
    Route::Random,
    Route::ConsistentHash,
    Route::LeastFrequentlyUsed,
    Route::LeastRecentlyUsed,
    Route::Failover,
    Route::Busyover,
    Route::ShardingBroadcast,
];

const WHENS: [When; 5] = [When::Succeeded, When::Succeeded, When::Succeeded, When::Failed, When::Always];

fn period(dice: &mut Dice, least: i64, most: i64) -> Period {
    Period(dice.scale(least, most))
}

fn schedule(plan: &Plan, now: Timestamp, dice: &mut Dice) -> Schedule {
    let pace = plan.pace_ms * dice.pick(&[1, 2, 2, 3, 5]);
    let mut schedule = Schedule { jitter: dice.maybe(0.15, |dice| period(dice, 100, 5000)), ..Schedule::default() };
    match dice.below(10) {
        0..3 => {
            schedule.cron = Some(format!("*/{} * * * * ?", (pace / 1000).max(1)).into());
            schedule.tz = dice.maybe(0.3, |dice| dice.pick(&["America/New_York", "Asia/Shanghai"]).into());
            if dice.chance(2.0 * plan.jobs_with_rules) {
                (schedule.calendar, schedule.on_holiday) =
                    (Some(CALENDAR.into()), dice.pick(&[OnHoliday::Skip, OnHoliday::Next]));
            }
        }
        3..7 => schedule.every = Some(Period(pace + dice.pick(&[0, 0, 0, 137]))),
        7..9 => schedule.delay = Some(Period(pace)),
        _ => return Schedule { at: Some(now + dice.between(-1000, 12_000)), ..schedule },
    }
    schedule.start = dice.maybe(0.15, |dice| now + dice.between(-10_000, 10_000));
    schedule.end = dice.maybe(0.1, |dice| now + dice.between(10_000, 40_000));
    schedule
}

/// The names are few, so that an edit keeps some steps, and they are in no order.
fn steps(plan: &Plan, dice: &mut Dice) -> Steps {
    let mut names = vec!["a", "b", "c", "d", "e", "f"];
    let mut steps = Steps::new();
    for _ in 0..dice.between(1, 6) {
        let after: Vec<SmolStr> = steps.keys().filter(|_| dice.chance(0.5)).cloned().collect();
        let when = if after.is_empty() { When::Succeeded } else { dice.pick(&WHENS) };
        let mut step = Step { when, optional: dice.chance(0.15), ..Step::default() };
        step.timeout = dice.maybe(0.3, |dice| period(dice, 100, 8000));
        step.approval = dice.chance(0.12) && !steps.values().any(|other| other.approval);
        if !step.approval {
            // An earlier step that is not in `after` will do too.
            let before = after.iter().flat_map(|name| steps[name].after.iter().chain([name]));
            let lists = Vec::from_iter(before.filter(|name| !steps[*name].approval).cloned());
            step.for_each = dice.maybe(if lists.is_empty() { 0.0 } else { 0.4 }, |dice| dice.pick(&lists));
            step.max_parallel = step.for_each.as_ref().and_then(|_| dice.maybe(0.5, |dice| dice.pick(&[1, 2])));
            step.app = dice.maybe(0.2, |dice| dice.pick(&plan.apps));
            step.handler = dice.maybe(0.4, |dice| dice.pick(&["common", "special"]).into());
            step.params = dice.maybe(0.2, |_| "of the step".into());
            step.route = dice.maybe(0.3, |dice| dice.pick(&ROUTES));
            step.shards = dice.maybe(if step.for_each.is_some() { 0.0 } else { 0.1 }, |dice| dice.pick(&[1, 2]));
            step.pool = dice.maybe(plan.jobs_with_rules / 2.0, |dice| dice.pick(&POOLS).into());
            step.labels = dice.maybe(plan.jobs_with_rules / 4.0, |dice| labels(dice.pick(&LABELS)));
            step.retries = dice.maybe(0.3, |dice| dice.pick(&[0, 1, 2]));
            step.lost_after = dice.maybe(0.1, |dice| period(dice, 2000, 10_000));
        }
        steps.insert(names.swap_remove(dice.below(names.len())).into(), Step { after, ..step });
    }
    steps
}

pub fn draw(key: &JobKey, plan: &Plan, now: Timestamp, dice: &mut Dice) -> Job {
    let script = dice.maybe(0.1, |_| Box::new(Script { language: Language::Shell, source: "true".into() }));
    // Children come later in the list, so there are no cycles.
    let later = plan.jobs.iter().skip_while(|other| *other != key).skip(1);
    Job {
        app: key.app().into(),
        name: key.name().into(),
        schedule: dice.maybe(0.9, |dice| schedule(plan, now, dice)),
        handler: script.is_none().then(|| dice.pick(&["common", "common", "special"]).into()),
        script,
        params: dice.below(100).to_string(),
        route: dice.maybe(0.7, |dice| dice.pick(&ROUTES)),
        shards: dice.maybe(0.15, |dice| dice.pick(&[1, 2, 3])),
        overlap: dice.maybe(0.8, |dice| {
            dice.pick(&[Overlap::Serial, Overlap::DiscardLater, Overlap::CoverEarly, Overlap::Parallel])
        }),
        max_waiting: dice.maybe(0.7, |dice| dice.pick(&[0, 1, 2, 4])),
        misfire: dice.maybe(0.8, |dice| dice.pick(&[Misfire::FireOnce, Misfire::Skip, Misfire::FireAll])),
        misfire_after: dice.maybe(0.8, |dice| period(dice, 300, 8000)),
        timeout: dice.maybe(0.3, |dice| period(dice, 100, 8000)),
        retries: dice.maybe(0.65, |dice| dice.pick(&[1, 1, 2, 3])),
        retry_backoff: dice.maybe(0.97, |dice| Period(dice.scale(10, 3000) - 10)),
        lost_after: dice.maybe(0.97, |dice| period(dice, 2000, 10_000)),
        make_up_within: dice.maybe(0.7, |dice| Period(dice.pick(&[0, 0, 3000]))),
        on_disconnect: dice.maybe(plan.jobs_with_leases, |_| OnDisconnect::Cancel),
        children: later.filter(|_| dice.chance(0.12)).cloned().collect(),
        labels: dice.maybe(plan.jobs_with_rules, |dice| labels(dice.pick(&LABELS))),
        canary: dice.maybe(plan.jobs_with_rules, |dice| {
            Box::new(Canary { labels: labels(CANARY), percent: dice.pick(&[30, 100]) })
        }),
        pool: dice.maybe(plan.jobs_with_rules, |dice| dice.pick(&POOLS).into()),
        pool_key: dice.maybe(plan.jobs_with_rules / 3.0, |_| "tenant".into()),
        priority: if plan.has_priorities { dice.pick(&[0, 0, 1, -1]) } else { 0 },
        shadow: dice.maybe(plan.jobs_with_rules / 2.0, |dice| {
            let from = now + dice.between(-5000, 10_000);
            Box::new(Shadow::Between {
                from: Some(from),
                until: dice.maybe(0.8, |dice| from + dice.between(0, 15_000)),
            })
        }),
        paused: dice.chance(0.04),
        steps: dice.maybe(plan.jobs_with_steps, |dice| steps(plan, dice)).unwrap_or_default(),
        ..Job::default()
    }
}

/// Takes some settings from `other`.
pub fn edit(job: &Job, other: Job, dice: &mut Dice) -> Job {
    let job = job.clone();
    match dice.below(10) {
        0 => Job { description: other.params.clone(), owner: "someone".into(), params: other.params, ..job },
        1 | 2 => Job { paused: !job.paused, ..job },
        3 => Job { schedule: other.schedule, ..job },
        4 => Job { overlap: other.overlap, max_waiting: other.max_waiting, shadow: other.shadow, ..job },
        5 => Job { route: other.route, shards: other.shards, labels: other.labels, pool: other.pool, ..job },
        6 => Job { handler: other.handler, script: other.script, children: other.children, ..job },
        7 => Job { schedule: job.schedule, ..other },
        8 => Job { steps: other.steps, ..job },
        _ => other,
    }
}
