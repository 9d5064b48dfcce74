//! What every scenario does: put a load on a scheduler, stay out of its way, then collect the evidence.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jetjob_sdk::NatsOptions;
use serde::Serialize;

use crate::clock::{SECOND_US, now_us, progress, sleep_until, wait_until};
use crate::evidence::Evidence;
use crate::executor::{self, Noop};
use crate::jetjob::{Jetjob, Own};
use crate::journal::Journal;
use crate::options::{Needs, Options};
use crate::peer::Peer;
use crate::plan::{Load, Plan};
use crate::processes::{Meter, Pids, Usage};
use crate::program::Program;
use crate::starts::{MOST_TICKS, Totals};
use crate::tally::{Counts, Percentiles, Tally};

pub struct Harness {
    pub options: Options,
    pub app: String,
    pub executors: Vec<Noop>,
    /// With `--program`, these run in place of the executors above.
    pub programs: Vec<Program>,
    pub slots: u32,
    pub system: System,
    /// Of all the loads that count towards the verdict.
    pub counts: Cell<Counts>,
    /// Checks that failed, beside the counts.
    pub problems: RefCell<Vec<String>>,
    /// A load was given up before its first tick was counted, so the history has more than `counts`.
    pub has_tried_again: Cell<bool>,
    /// Tells how far ahead a load must begin.
    jobs_saved_per_second: Cell<f64>,
}

pub enum System {
    Jetjob(Box<Jetjob>),
    Peer(Peer),
}

/// A load whose jobs are saved, and not yet due.
pub struct Scheduled {
    pub plan: Plan,
    /// Of the first try.
    pub save_seconds: f64,
    pub is_confirmed: bool,
    /// An earlier try, or a peer's repeating schedule, may fire outside the plan.
    has_other_ticks: bool,
    journal: Option<Journal>,
    before: Totals,
}

#[derive(Serialize)]
pub struct Outcome {
    pub rate: u32,
    pub seconds: u32,
    #[serde(skip)]
    pub counts: Counts,
    pub lateness_ms: Option<Percentiles>,
    /// From the last due time until the last result was on record.
    pub results_done_ms: f64,
    /// From the last due time until the run index was seen to have caught up; at least a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index_done_ms: Option<f64>,
    pub cpu_us_per_run: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub journal_bytes_per_run: Option<f64>,
    pub processes: BTreeMap<String, Usage>,
    #[serde(skip)]
    pub takeovers: u32,
    #[serde(skip)]
    pub starts_per_executor: Vec<usize>,
    #[serde(skip)]
    pub tally: Tally,
}

impl Outcome {
    pub fn lateness(&self) -> Result<Percentiles> {
        self.lateness_ms.context("no handler was started")
    }
}

impl Harness {
    pub async fn start(options: Options, needs: &Needs) -> Result<Self> {
        if cfg!(debug_assertions) {
            eprintln!("warning: this is a debug build, so the figures mean nothing; build with --release");
        }
        let app = format!("loadtest-{:.8}", uuid::Uuid::new_v4().simple().to_string());
        let jetjob = match options.peer.peer {
            Some(_) => None,
            None => Some(Jetjob::start(&app, &options.own, &options.given, needs).await?),
        };
        let nats = jetjob.as_ref().map_or_else(NatsOptions::default, |jetjob| jetjob.nats.clone());
        let (mut executors, mut programs, slots) = (Vec::new(), Vec::new(), options.slots.unwrap_or(needs.slots));
        for _ in 0..options.executors.unwrap_or(needs.executors) {
            match &options.program {
                Some(command) => programs.push(Program::start(command, &app, slots, &nats)?),
                None => executors.push(Noop::start(&app, (1, slots), &nats, &options.peer).await?),
            }
        }
        let (system, jobs_saved_per_second) = match jetjob {
            Some(jetjob) => {
                let are_online = async || {
                    executors.iter().try_for_each(Noop::check)?;
                    programs.iter().try_for_each(Program::check)?;
                    Ok(jetjob.executors_online(&app).await? == executors.len() + programs.len())
                };
                wait_until("the executors to be online", are_online).await?;
                (System::Jetjob(Box::new(jetjob)), 8000.0)
            }
            None => {
                let urls = executors.iter().map(|noop| noop.url.as_str());
                (System::Peer(Peer::open(&options.peer, &app, urls).await?), 800.0)
            }
        };
        let (counts, problems, has_tried_again) = Default::default();
        let jobs_saved_per_second = Cell::new(jobs_saved_per_second);
        Ok(Self {
            options,
            app,
            executors,
            programs,
            slots,
            system,
            counts,
            problems,
            has_tried_again,
            jobs_saved_per_second,
        })
    }

    pub fn jetjob(&self) -> Result<&Jetjob> {
        match &self.system {
            System::Jetjob(jetjob) => Ok(jetjob),
            System::Peer(_) => bail!("this needs jetjob, not a peer"),
        }
    }

    pub fn own(&self) -> Result<&Own> {
        self.jetjob()?.own.as_ref().context("this needs a cluster of its own")
    }

    pub fn pids(&self) -> Pids {
        let mut pids = match &self.system {
            System::Jetjob(jetjob) => jetjob.own.as_ref().map(Own::pids).unwrap_or_default(),
            System::Peer(_) => self.options.peer.pids(),
        };
        let executors = self.executors.iter().map(|it| &it.process).chain(self.programs.iter().map(|it| &it.process));
        pids.extend(executors.zip(1..).map(|(process, n)| (format!("executor-{n}"), process.pid())));
        pids.insert("loadtest".into(), std::process::id());
        pids
    }

    pub fn expect(&self, is_so: bool, otherwise: impl Into<String>) {
        if !is_so {
            self.problems.borrow_mut().push(otherwise.into());
        }
    }

    /// Makes a load count towards the verdict.
    pub fn count(&self, outcome: &Outcome) {
        let mut counts = self.counts.get();
        counts.add(&outcome.counts);
        self.counts.set(counts);
    }

    /// Runs a load of which every tick must run.
    pub async fn run(&self, load: Load) -> Result<Outcome> {
        self.finish(self.schedule(load).await?).await
    }

    /// [`measure`](Self::measure), for a load of which every tick must run.
    pub async fn finish(&self, scheduled: Scheduled) -> Result<Outcome> {
        let outcome = self.measure(scheduled).await?;
        self.count(&outcome);
        self.expect(outcome.counts.skipped == 0, format!("{} ticks were skipped", outcome.counts.skipped));
        Ok(outcome)
    }

    /// Seconds from saving a load's jobs to their first tick, which leave room for the saving.
    pub fn lead(&self, load: &Load) -> f64 {
        let read_ahead = if let System::Peer(peer) = &self.system { peer.read_ahead() } else { 0.0 };
        1.0 + read_ahead + 1.3 * f64::from(load.jobs()) / self.jobs_saved_per_second.get()
    }

    pub async fn schedule(&self, load: Load) -> Result<Scheduled> {
        ensure!(load.ticks() <= MOST_TICKS, "{} ticks are more than one load may have, {MOST_TICKS}", load.ticks());
        let mut save_seconds = None;
        for earlier_tries in 0..4 {
            if let System::Peer(peer) = &self.system {
                peer.delete_jobs().await?;
            }
            let lead = self.lead(&load) * (1.0 + 0.3 * f64::from(earlier_tries));
            let mut plan = Plan { load, first: (now_us() as f64 / 1e6 + lead).ceil() as i64 };
            progress(format_args!("saving {} jobs", load.jobs()));
            let began = Instant::now();
            let (is_confirmed, margin) = match &self.system {
                System::Jetjob(jetjob) => match jetjob.save(&plan).await {
                    // The admin refuses a schedule that has ended.
                    Err(cause) if now_us() >= plan.last() * SECOND_US => {
                        progress(format_args!("the save failed: {cause:#}"));
                        (false, 0.0)
                    }
                    saved => (saved?, 0.0),
                },
                System::Peer(peer) => (peer.save(&mut plan).await.map(|()| true)?, peer.read_ahead()),
            };
            let took = began.elapsed().as_secs_f64();
            let save_seconds = *save_seconds.get_or_insert(took);
            // The time for a few jobs says little about many.
            if load.jobs() >= 1000 || took > 1.0 {
                self.jobs_saved_per_second.set(f64::from(load.jobs()) / took);
            }
            let journal = match &self.system {
                System::Jetjob(jetjob) => {
                    Some(Journal::from_now(&jetjob.jetstream, &self.app, !self.programs.is_empty()).await?)
                }
                System::Peer(_) => None,
            };
            let before = executor::totals(&self.executors).await?;
            if (plan.first_us() - now_us()) as f64 / 1e6 > 0.3 + margin {
                let has_other_ticks = earlier_tries > 0 || journal.is_none();
                return Ok(Scheduled { plan, save_seconds, is_confirmed, has_other_ticks, journal, before });
            }
            progress(format_args!("saving took {took:.1} s, too long for the first tick; trying again"));
            self.has_tried_again.set(true);
        }
        bail!("the jobs could not be saved before their first tick")
    }

    pub async fn measure(&self, scheduled: Scheduled) -> Result<Outcome> {
        let Scheduled { plan, journal, mut before, has_other_ticks, .. } = scheduled;
        let (load, last_us) = (plan.load, plan.last() * SECOND_US);
        let since_last_ms = |at_us: i64| (at_us - last_us) as f64 / 1000.0;
        let starts_per_executor = vec![0; self.executors.len()];
        let mut evidence = Evidence { tally: Tally::new(plan), journal, starts_per_executor };
        progress(format_args!("{} ticks a second for {} s", load.rate, load.length()));
        if has_other_ticks && now_us() < plan.first_us() - 200_000 {
            sleep_until(plan.first_us() - 200_000).await;
            before = executor::totals(&self.executors).await?;
        }

        sleep_until(plan.first_us() + i64::from(load.warm_up) * SECOND_US - 20_000).await;
        let meter = Meter::start(&self.pids());
        for second in (load.warm_up + 5..load.length()).step_by(5) {
            // Late in the second, when its ticks are done.
            sleep_until(plan.first_us() + i64::from(second) * SECOND_US - 100_000).await;
            progress(format_args!("{second} of {} s", load.length()));
            if load.is_long {
                evidence.collect(&self.executors).await?;
            }
        }
        sleep_until(last_us + SECOND_US).await;

        let mut drained = std::pin::pin!(async {
            let executors_done_us = self.wait_for_executors(load.ticks() as u64, before).await?;
            let (System::Jetjob(jetjob), false) = (&self.system, load.is_beside_more) else {
                return anyhow::Ok((executors_done_us, None));
            };
            jetjob.wait_for_index().await?;
            Ok((executors_done_us, Some(since_last_ms(now_us()))))
        });
        let (mut results_done_us, index_done_ms) = loop {
            tokio::select! {
                done = &mut drained => break done?,
                () = tokio::time::sleep(Duration::from_secs(3)), if load.is_long => evidence.collect(&self.executors).await?,
            }
        };
        let processes = meter.read(&self.pids());

        let mut counts = evidence.settle(&self.executors, before, self.options.peer.starts_only).await?;
        let Evidence { tally, journal, starts_per_executor } = evidence;
        counts.unplanned *= u64::from(!has_other_ticks);
        if let Some(journal) = &journal {
            results_done_us = journal.last_result.0 * 1000;
            let unread = journal.unread;
            self.expect(
                unread == 0 || counts.open() == 0,
                format!("{unread} journal entries were trimmed unread, so the counts are in doubt"),
            );
        }
        let lateness = tally.lateness_us(load.warm_up..load.length());
        let cpu_seconds: f64 = processes.iter().filter(|it| it.0 != "loadtest").map(|it| it.1.cpu_seconds).sum();
        Ok(Outcome {
            rate: load.rate,
            seconds: load.seconds,
            counts,
            cpu_us_per_run: cpu_seconds * 1e6 / lateness.len() as f64,
            journal_bytes_per_run: journal.as_ref().map(|journal| journal.bytes as f64 / load.ticks() as f64),
            lateness_ms: Percentiles::of(lateness),
            results_done_ms: since_last_ms(results_done_us.max(last_us)),
            index_done_ms,
            processes,
            takeovers: journal.map_or(0, |journal| journal.takeovers),
            starts_per_executor,
            tally,
        })
    }

    /// Waits, at next to no cost, until the executors have done all ticks or nothing for a while.
    /// Tells when they were last seen to do something.
    async fn wait_for_executors(&self, ticks: u64, before: Totals) -> Result<i64> {
        let (mut last, mut changed_us) = (before, now_us());
        if !self.programs.is_empty() {
            // They cannot be asked, so their backlog is waited for in the journal.
            return self.programs.iter().try_for_each(Program::check).map(|()| changed_us);
        }
        let by_results = matches!(self.system, System::Peer(_)) && !self.options.peer.starts_only;
        wait_until("the last handlers to start", async || {
            let totals = executor::totals(&self.executors).await?;
            if std::mem::replace(&mut last, totals) != totals {
                changed_us = now_us();
            }
            let done = if by_results { totals.reported - before.reported } else { totals.started - before.started };
            Ok(done >= ticks || now_us() - changed_us > 2 * SECOND_US)
        })
        .await?;
        Ok(changed_us)
    }

    pub async fn clean_up(&self) -> Result<()> {
        match &self.system {
            System::Jetjob(jetjob) => jetjob.clean_up().await,
            System::Peer(_) if self.options.peer.starts_only => Ok(()),
            System::Peer(peer) => peer.clean_up().await,
        }
    }
}
