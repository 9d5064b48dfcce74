//! What a seed draws: a cluster, a stormy time of work and faults, and then calm.

mod faults;
mod jobs;
mod operator;

use jetjob_engine::Config;
use jetjob_protocol::wire::Directive;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use jetjob_schedule::Tz;

use self::faults::Fault;
use crate::admin::Admin;
use crate::check::Rule;
use crate::dice::Dice;
use crate::executor;
use crate::world::{Event, World};

pub const HANDLERS: [&str; 3] = ["common", "special", "script:shell"];

/// Work that the storm left must be done this long after it.
const PROGRESS_WITHIN_MS: i64 = 300_000;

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
    pub handlers_fail: f64,
    pub handlers_slow: f64,
    pub weather: Weather,
    /// Each seed has only some kinds, so that no kind is drowned out by the others.
    faults: Vec<Fault>,
}

impl Plan {
    pub fn draw(dice: &mut Dice) -> Self {
        let is_long = dice.chance(0.05);
        let apps: Vec<SmolStr> = ["red", "blue"][..dice.pick(&[1, 1, 2])].iter().map(|app| (*app).into()).collect();
        let key = |index: i64| JobKey::new(&dice.pick(&apps), &format!("j{index}")).expect("the names are plain");
        let jobs = (0..6).map(key).collect::<Vec<_>>()[..1 + dice.below(6)].to_vec();
        Self {
            origin: dice.pick(&ORIGINS).parse::<Timestamp>().expect("it is RFC 3339") + dice.between(0, 999),
            calm_at: if is_long { dice.between(90_000, 300_000) } else { dice.between(20_000, 60_000) },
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
        Config { partition, partitions, level: jetjob_format::STORAGE, zone, seed: 0, least_tail_bytes }
    }
}

pub enum Action {
    Boot(usize),
    Save(JobKey),
    Operate,
    Fault,
    EndExecutor(usize),
    /// Moves the clocks of one admin, or of all admins and the server.
    MoveClock(Option<usize>, i64),
    Trim,
    Calm,
    Inspect,
}

impl World {
    pub fn begin(&mut self) {
        let env = &mut self.env;
        env.trace(format_args!("{:?}", env.plan));
        let mut actions = vec![(env.plan.calm_at, Action::Calm), (0, Action::Trim)];
        for machine in 0..env.machines.len() {
            actions.push((env.dice.scale(1, 4000), Action::Boot(machine)));
        }
        for key in &env.plan.jobs {
            actions.push((env.dice.scale(1, 2000), Action::Save(key.clone())));
        }
        let (operations, faults) = (env.dice.pick(&[0, 5, 15, 40, 80]), env.dice.pick(&[2, 4, 8, 14]));
        for index in 0..operations + faults {
            let action = if index < operations { Action::Operate } else { Action::Fault };
            actions.push((env.dice.between(2000, env.plan.calm_at - 1), action));
        }
        actions.into_iter().for_each(|(at, action)| env.schedule(at, Event::Action(action)));
    }

    pub fn act(&mut self, action: Action) {
        let env = &mut self.env;
        match action {
            Action::Boot(machine) => self.boot(machine),
            Action::Save(key) => self.save_new(key),
            Action::Operate => self.operate(),
            Action::Fault => self.inject_fault(),
            Action::EndExecutor(machine) if env.dice.chance(0.7) => env.crash(machine, "executor crashed"),
            Action::EndExecutor(machine) => self.shut_down(machine),
            Action::MoveClock(machine, by_ms) => self.move_clock(machine, by_ms),
            Action::Trim => {
                env.store.shelves.iter_mut().for_each(|shelf| shelf.trim());
                let at = env.now + env.dice.scale(200, 8000);
                env.schedule(at, Event::Action(Action::Trim));
            }
            Action::Calm => {
                env.trace(format_args!("calm"));
                env.schedule(env.now + 3000, Event::Action(Action::Inspect));
            }
            Action::Inspect => self.inspect(),
        }
    }

    fn boot(&mut self, index: usize) {
        let env = &mut self.env;
        let machine = &mut env.machines[index];
        (machine.is_up, machine.life, machine.paused_until) = (true, machine.life + 1, 0);
        env.trace(format_args!("boot: {:?}", env.address(index)));
        match index.checked_sub(env.plan.admins) {
            None => self.admins[index] = Some(Admin::boot(index, env)),
            Some(index) => self.executors[index].boot(env),
        }
    }

    /// Ends the simulation once all that the storm left has been dealt with.
    fn inspect(&mut self) {
        let env = &mut self.env;
        // A request to drain may have been on its way until now.
        for machine in env.plan.admins..env.machines.len() {
            env.tell_executor(env.address(machine), executor::Input::Directive(Directive::Drain(false)));
        }
        let undone = (0..env.plan.partitions).find_map(|partition| {
            let claim = &env.store.shelves[usize::from(partition)].claim;
            let alive = self.admins.iter().flatten().filter(|admin| admin.is_alive(env));
            match alive.filter_map(|admin| admin.engine(partition)).find(|engine| engine.epoch() == claim.epoch) {
                Some(engine) => env.checker.undone_by_owner(&engine, &env.store, env.server_time()),
                None => Some(format!("partition {partition} has no owner")),
            }
        });
        match undone.map(|what| (Rule::Progress, what)).or_else(|| env.checker.undone(env.server_time())) {
            None => self.is_over = true,
            Some((rule, what)) if env.now > env.plan.calm_at + PROGRESS_WITHIN_MS => env.checker.fail(rule, what),
            Some(_) => env.schedule(env.now + 1700, Event::Action(Action::Inspect)),
        }
    }
}
