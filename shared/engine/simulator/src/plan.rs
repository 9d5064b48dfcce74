//! What a seed draws: a cluster, its jobs' names, and the kinds of fault that it meets.

use std::sync::Arc;

use jetjob_engine::Config;
use jetjob_job::Rules;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use jetjob_schedule::Tz;

use crate::dice::Dice;
use crate::rules;

pub const HANDLERS: [&str; 3] = ["common", "special", "script:shell"];

/// Ordinary days, and the last seconds before New York's clocks go forward and back.
const ORIGINS: [&str; 4] =
    ["2027-01-31T23:59:45Z", "2027-06-15T12:00:00Z", "2027-03-14T06:59:45Z", "2027-11-07T05:59:45Z"];

/// The chances of each fault, for each message or step, while it is stormy.
#[derive(Debug)]
pub struct Weather {
    pub latency_ms: i64,
    pub loss: f64,
    pub doubling: f64,
    pub late: f64,
    pub stumble: f64,
    pub tearing: f64,
}

#[derive(Debug)]
pub struct Plan {
    /// The true time when the simulation begins.
    pub origin: Timestamp,
    pub calm_at: i64,
    pub partitions: u16,
    pub admins: usize,
    pub executors: usize,
    pub apps: Vec<SmolStr>,
    pub jobs: Vec<JobKey>,
    pub zone: Tz,
    /// The shortest period of a schedule. Long storms have slow jobs.
    pub pace_ms: i64,
    pub least_tail_bytes: usize,
    pub timeout_ms: i64,
    /// The share of jobs that say `on_disconnect: cancel`.
    pub jobs_with_leases: f64,
    pub jobs_with_steps: f64,
    /// For each of a calendar, labels, a canary and a pool, the share of jobs that have it.
    pub jobs_with_rules: f64,
    pub has_priorities: bool,
    /// As they are at first.
    pub rules: Arc<Rules>,
    pub handlers_fail: f64,
    pub handlers_slow: f64,
    pub weather: Weather,
    /// Each seed has only some kinds, so that no kind is drowned out by the others.
    pub faults: Vec<Fault>,
}

impl Plan {
    pub fn draw(dice: &mut Dice) -> Self {
        let is_long = dice.chance(0.05);
        let apps: Vec<SmolStr> = ["red", "blue"][..dice.pick(&[1, 1, 2])].iter().map(|app| (*app).into()).collect();
        let key = |index: i64| JobKey::new(&dice.pick(&apps), &format!("j{index}")).expect("the names are plain");
        let jobs = (0..6).map(key).collect::<Vec<_>>()[..1 + dice.below(6)].to_vec();
        let origin = dice.pick(&ORIGINS).parse::<Timestamp>().expect("it is RFC 3339") + dice.between(0, 999);
        let calm_at = if is_long { dice.between(90_000, 300_000) } else { dice.between(20_000, 60_000) };
        let jobs_with_rules = dice.pick(&[0.0, 0.0, 0.0, 0.3, 0.7]);
        Self {
            origin,
            calm_at,
            jobs_with_rules,
            has_priorities: dice.chance(jobs_with_rules),
            rules: Arc::new(if jobs_with_rules > 0.0 {
                rules::draw(origin, calm_at, &jobs, dice)
            } else {
                Rules::default()
            }),
            partitions: dice.pick(&[1, 1, 2, 2, 3]),
            admins: dice.pick(&[1, 2, 2, 3]),
            executors: apps.len() + dice.below(3),
            apps,
            jobs,
            zone: dice.pick(&[Tz::UTC, jetjob_schedule::parse_zone("America/New_York").expect("it is a zone")]),
            pace_ms: if is_long { 4000 } else { dice.pick(&[500, 1000, 1000, 2000]) },
            least_tail_bytes: dice.pick(&[500, 8000, 8000, 60_000]),
            timeout_ms: dice.pick(&[500, 1000, 2000, 5000]),
            jobs_with_leases: dice.pick(&[0.2, 0.5, 1.0]),
            jobs_with_steps: dice.pick(&[0.0, 0.0, 0.3, 0.9]),
            handlers_fail: dice.pick(&[0.0, 0.1, 0.3, 0.7]),
            handlers_slow: dice.pick(&[0.0, 0.1, 0.3, 0.8]),
            weather: Weather {
                latency_ms: dice.pick(&[1, 3, 20, 120]),
                loss: dice.pick(&[0.0, 0.0, 0.005, 0.03, 0.12]),
                doubling: dice.pick(&[0.0, 0.02, 0.15]),
                late: dice.pick(&[0.0, 0.005, 0.03, 0.12]),
                stumble: dice.pick(&[0.0, 0.0, 0.001, 0.005]),
                tearing: dice.pick(&[0.0, 0.0, 0.02, 0.1]),
            },
            faults: Fault::draw_mix(dice),
        }
    }

    pub fn config(&self, partition: u16) -> Config {
        let Self { partitions, zone, least_tail_bytes, .. } = *self;
        Config { partition, partitions, level: jetjob_format::STORAGE, zone, seed: 0, least_tail_bytes, tracer: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    AdminCrash,
    AdminPause,
    AdminCut,
    AdminShutdown,
    AllAdminsDown,
    ExecutorCrash,
    ExecutorPause,
    ExecutorCut,
    ExecutorShutdown,
    /// It is cut off, and then crashes or is shut down with results that it could not send.
    ExecutorStranded,
    ServerDown,
    ForgetMessageIds,
    ForeignMessage,
    PurgeTriggers,
    OneClock,
    AllClocks,
    LoseJournal,
}

impl Fault {
    pub fn draw_mix(dice: &mut Dice) -> Vec<Self> {
        use Fault::*;
        // The rarest cases need several faults of one family in a row.
        match dice.below(20) {
            0..3 => return vec![OneClock, AllClocks, AllClocks],
            3..6 => return vec![ExecutorPause, ExecutorCut, ExecutorCut, ExecutorStranded],
            _ => {}
        }
        let processes = [AdminCrash, AdminPause, AdminCut, AdminShutdown, AllAdminsDown];
        let executors = [ExecutorCrash, ExecutorPause, ExecutorCut, ExecutorShutdown, ExecutorStranded];
        let server = [ServerDown, ForgetMessageIds, ForeignMessage, PurgeTriggers];
        // After a loss only the clock tells what may have happened, so the two never go wrong together.
        let last: &[Self] = if dice.chance(0.1) { &[LoseJournal; 4] } else { &[OneClock, AllClocks] };
        let all = processes.into_iter().chain(executors).chain(server).chain(last.iter().copied());
        all.filter(|_| dice.chance(0.4)).collect()
    }
}
