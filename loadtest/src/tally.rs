//! Holds each planned tick against what the handlers saw and what the journal says.

use serde::Serialize;

use crate::clock::SECOND_US;
use crate::plan::Plan;
use crate::starts::Start;

#[derive(Clone, Copy, Default)]
struct Tick {
    late_us: i32,
    starts: u8,
    results: u8,
    is_skipped: bool,
}

pub struct Tally {
    pub plan: Plan,
    ticks: Vec<Tick>,
    /// For starts that name no due time: how many each job has had.
    undated: Vec<u32>,
    unplanned: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub ticks: u64,
    /// Started, with a result on record.
    pub runs: u64,
    /// Not started, with a record that says why.
    pub skipped: u64,
    /// Not started, with no such record.
    pub missed: u64,
    /// Started twice, counted twice, or started although on record as skipped.
    pub doubled: u64,
    pub results_missing: u64,
    /// Starts for a time at which the job was not due.
    pub unplanned: u64,
}

impl Counts {
    /// Ticks that more evidence could still settle.
    pub fn open(&self) -> u64 {
        self.missed + self.results_missing
    }

    pub fn add(&mut self, other: &Self) {
        self.ticks += other.ticks;
        self.runs += other.runs;
        self.skipped += other.skipped;
        self.missed += other.missed;
        self.doubled += other.doubled;
        self.results_missing += other.results_missing;
        self.unplanned += other.unplanned;
    }
}

/// In milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

impl Percentiles {
    /// By nearest rank. `None` if there are no times.
    pub fn of(mut times_us: Vec<i32>) -> Option<Self> {
        times_us.sort_unstable();
        let rank = |per_mille: usize| {
            let index = (times_us.len() * per_mille).div_ceil(1000).checked_sub(1)?;
            Some(f64::from(times_us[index]) / 1000.0)
        };
        Some(Self { p50: rank(500)?, p90: rank(900)?, p99: rank(990)?, p999: rank(999)?, max: rank(1000)? })
    }
}

impl Tally {
    pub fn new(plan: Plan) -> Self {
        let (ticks, undated) = (vec![Tick::default(); plan.load.ticks()], vec![0; plan.load.jobs() as usize]);
        Self { plan, ticks, undated, unplanned: 0 }
    }

    pub fn start(&mut self, Start { job, due, at_us }: Start) {
        let due = due.map(|due| i64::from(due.get())).or_else(|| self.next_due(job));
        let Some((index, due)) = due.and_then(|due| Some((self.plan.tick(job, due)?, due))) else {
            self.unplanned += 1;
            return;
        };
        self.start_tick(index, at_us - due * SECOND_US);
    }

    pub fn start_tick(&mut self, index: usize, late_us: i64) {
        let tick = &mut self.ticks[index];
        if tick.starts == 0 {
            tick.late_us = late_us.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        }
        tick.starts = tick.starts.saturating_add(1);
    }

    /// A job's nth start is taken for its nth tick. That is exact unless one was missed, which still shows.
    fn next_due(&mut self, job: u32) -> Option<i64> {
        let earlier = self.undated.get_mut(job as usize)?;
        *earlier += 1;
        Some((self.plan.first + i64::from(*earlier) - 1).min(self.plan.last()))
    }

    pub fn result(&mut self, tick: usize) {
        self.ticks[tick].results = self.ticks[tick].results.saturating_add(1);
    }

    pub fn skip(&mut self, job: u32, from: i64, through: i64) {
        for second in from.max(self.plan.first)..=through.min(self.plan.last()) {
            if let Some(index) = self.plan.tick(job, second) {
                self.ticks[index].is_skipped = true;
            }
        }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts { ticks: self.ticks.len() as u64, unplanned: self.unplanned, ..Counts::default() };
        for tick in &self.ticks {
            *match (tick.starts, tick.results, tick.is_skipped) {
                (1, 1, false) => &mut counts.runs,
                (1, 0, false) => &mut counts.results_missing,
                (0, 0, true) => &mut counts.skipped,
                (0, _, false) => &mut counts.missed,
                _ => &mut counts.doubled,
            } += 1;
        }
        counts
    }

    /// Of each start that was due in these seconds of the plan, counted from 0.
    pub fn lateness_us(&self, seconds: std::ops::Range<u32>) -> Vec<i32> {
        let first_of = |second: u32| second as usize * self.plan.load.rate as usize;
        let ticks = &self.ticks[first_of(seconds.start)..first_of(seconds.end)];
        ticks.iter().filter(|tick| tick.starts > 0).map(|tick| tick.late_us).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Load;

    #[test]
    fn every_tick_gets_one_verdict_from_starts_results_and_skips() {
        // Even jobs are due at 100 and 102, odd jobs at 101 and 103.
        let plan = Plan { load: Load { period: 2, ..Load::new(2, 4) }, first: 100 };
        let mut tally = Tally::new(plan);
        let mut start = |job, due: u32, late_ms: i64| {
            let start = Start { job, due: due.try_into().ok(), at_us: i64::from(due) * SECOND_US + late_ms * 1000 };
            tally.start(Start::from_bytes(&start.to_bytes()));
        };
        start(0, 100, 5);
        start(0, 102, 40);
        start(1, 101, 7);
        start(1, 101, 900);
        start(1, 103, 9);
        start(3, 101, 6);
        start(0, 101, 1);
        start(4, 100, 1);
        for (job, due) in [(0, 100), (0, 102), (1, 101)] {
            tally.result(plan.tick(job, due).unwrap());
        }
        tally.skip(2, 90, 110);
        tally.skip(3, 101, 101);

        let counts = Counts { ticks: 8, runs: 2, skipped: 2, missed: 1, doubled: 2, results_missing: 1, unplanned: 2 };
        assert_eq!(tally.counts(), counts);
        let lateness = Percentiles::of(tally.lateness_us(1..4)).unwrap();
        assert_eq!((lateness.p50, lateness.p99), (7.0, 40.0));
        assert_eq!(Percentiles::of(Vec::new()), None);

        let mut undated = Tally::new(Plan { load: Load::new(2, 2), first: 100 });
        for (job, at_ms) in [(0, 101_200), (0, 101_300), (0, 101_400), (1, 100_100)] {
            undated.start(Start { job, due: None, at_us: at_ms * 1000 });
        }
        assert_eq!(undated.lateness_us(0..2), [1_200_000, 100_000, 300_000]);
        assert_eq!((undated.counts().missed, undated.counts().doubled), (1, 1));
    }
}
