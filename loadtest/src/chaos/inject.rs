//! Causes one fault, lets it last, and mends it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use futures_util::future::join_all;
use jetjob_engine::MOST_AHEAD_MS;
use jetjob_protocol::Timestamp;
use jetjob_protocol::subjects::TRIGGERS_STREAM;
use jetjob_testkit::{Direction, Method, Proxy};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::kind::Kind;
use super::load::{self, APP};
use super::probe::{Probe, STREAMS};
use super::rig::{EACH, Part};
use super::strike::{Outage, Strike};
use super::trial::{PATIENCE, Trial, until};

/// Longer than `misfire_after`, and than any dedup window.
const AWAY: Duration = Duration::from_secs(120);
const QUICK_AWAY: Duration = Duration::from_secs(6);
const UNREADY_WITHIN: Duration = Duration::from_secs(10);

async fn wait_ms(milliseconds: u64) {
    sleep(Duration::from_millis(milliseconds)).await;
}

async fn writable(probe: &Probe) -> Result<Timestamp> {
    timeout(PATIENCE, probe.writable()).await.context("JetStream did not take writes again")
}

impl Trial {
    /// Adds the strike to `strikes` as it begins, so that it is on record even if it is never mended.
    pub async fn inject(&mut self, kind: Kind, dice: &mut Rng, strikes: &mut Vec<Strike>) -> Result<()> {
        use Kind::*;
        let number = dice.usize(..EACH);
        let probe = Probe::on(self.rig.node(number)).await;
        let (stream, _) = STREAMS[dice.usize(..STREAMS.len())];
        let part = match kind {
            AdminKill | AdminFreeze | AdminTerm | AdminWipe => Part::Admin(number),
            ExecutorKill | ExecutorFreeze | ExecutorTerm => Part::Executor(number),
            LinkCut | LinkOneWay | LinkSlow if dice.bool() => Part::Admin(number),
            LinkCut | LinkOneWay | LinkSlow => Part::Executor(number),
            LeaderKill => Part::Nats(until("a leader", async || probe.leader_of(stream).await.context("none")).await?),
            _ => Part::Nats(number),
        };
        let target = match kind {
            LeaderKill => format!("{}, which leads {stream}", part.name()),
            NatsKillAll | NatsAway | StoreFull | PurgeTriggers | DeleteConsumer => "NATS".into(),
            _ => part.name(),
        };
        // Otherwise every fault would come just after the tick that ended the last recovery.
        wait_ms(dice.u64(..500)).await;
        strikes.push(Strike::new(kind, target));
        let strike = strikes.last_mut().context("it was just added")?;
        match (kind, part) {
            (LinkCut | LinkOneWay | LinkSlow, _) => self.harm_link(kind, part, dice).await,
            (NatsKillAll | NatsAway, _) => self.stop_nats(strike).await?,
            (StoreFull, _) => {
                self.rig.limit_store(true);
                strike.outage = Some(self.watch_outage(Duration::ZERO).await);
                self.rig.limit_store(false);
                strike.writable = Some(Timestamp::now());
            }
            (PurgeTriggers, _) => {
                // A trigger is in the stream unread for an instant, so one purge would rarely hit any.
                while Timestamp::now() - strike.began < 500 {
                    let purge = format!("STREAM.PURGE.{TRIGGERS_STREAM}");
                    until("a purge", async || probe.call(&purge).await.context("refused")).await?;
                }
            }
            (DeleteConsumer, _) => {
                let delete = format!("CONSUMER.DELETE.{TRIGGERS_STREAM}.{APP}");
                until("a deletion", async || probe.call(&delete).await.context("refused")).await?;
            }
            (_, Part::Nats(number)) => self.harm_node(number, strike).await?,
            _ => self.harm_client(part, strike, dice).await?,
        }
        Ok(())
    }

    async fn harm_client(&mut self, part: Part, strike: &mut Strike, dice: &mut Rng) -> Result<()> {
        match (strike.kind, part) {
            (Kind::AdminTerm | Kind::ExecutorTerm, _) => {
                let exit = self.rig.process(part).stop().await;
                ensure!(exit.success(), "{} ended on SIGTERM with {exit}", part.name());
                return self.rig.restart(part).await;
            }
            (Kind::AdminFreeze | Kind::ExecutorFreeze, _) => self.rig.process(part).freeze(),
            (Kind::AdminWipe, Part::Admin(number)) => self.rig.admins[number].wipe(),
            _ => self.rig.process(part).kill(),
        }
        strike.began = Timestamp::now();
        if !self.rig.process(part).is_frozen() {
            self.rig.kill(part);
        }
        // Long enough for every job to be due, and for round robin to come to each executor.
        wait_ms(if matches!(part, Part::Admin(_)) { 1000 } else { 3000 }).await;
        // An executor may hold a grant for a tick that is about to be due. The audit sees to it that this one shows `lost`.
        self.carry_on(strike.began + if matches!(part, Part::Admin(_)) { 0 } else { MOST_AHEAD_MS }).await?;
        if self.rig.process(part).is_frozen() {
            wait_ms(dice.u64(..1000)).await;
            self.rig.process(part).thaw();
            return Ok(());
        }
        self.rig.restart(part).await
    }

    async fn harm_node(&mut self, number: usize, strike: &mut Strike) -> Result<()> {
        let (part, survivor) = (Part::Nats(number), Probe::on(self.rig.node((number + 1) % EACH)).await);
        match strike.kind {
            Kind::NatsFreeze => self.rig.process(part).freeze(),
            Kind::NatsTerm => drop(self.rig.process(part).stop().await),
            _ => {}
        }
        if strike.kind != Kind::NatsFreeze {
            self.rig.kill(part);
        }
        strike.writable = Some(writable(&survivor).await?);
        // The node stays away until the other two have shown that they are enough.
        let after = Timestamp::now();
        wait_ms(1000).await;
        self.carry_on(after).await?;
        if strike.kind == Kind::NatsFreeze {
            self.rig.process(part).thaw();
            return Ok(());
        }
        self.rig.restart(part).await
    }

    async fn stop_nats(&mut self, strike: &mut Strike) -> Result<()> {
        (0..EACH).for_each(|number| self.rig.kill(Part::Nats(number)));
        if strike.kind == Kind::NatsAway {
            strike.outage = Some(self.watch_outage(if self.quick { QUICK_AWAY } else { AWAY }).await);
        }
        for number in 0..EACH {
            self.rig.restart(Part::Nats(number)).await?;
        }
        strike.writable = Some(writable(&Probe::on(self.rig.node(0)).await).await?);
        Ok(())
    }

    /// The harm is short as a rule, and now and then outlasts `lost_after`.
    async fn harm_link(&self, kind: Kind, part: Part, dice: &mut Rng) {
        let direction = if dice.bool() { Direction::ToServer } else { Direction::ToClient };
        let latency = Duration::from_millis(dice.u64(50..700));
        let lasts = if dice.u8(..4) == 0 { 9000 } else { dice.u64(500..3500) };
        for link in self.rig.links(part) {
            match kind {
                Kind::LinkCut => link.cut(),
                Kind::LinkOneWay => link.black_hole_one_way(direction),
                _ => link.slow(latency),
            }
        }
        wait_ms(lasts).await;
        self.rig.links(part).iter().for_each(Proxy::heal);
    }

    async fn watch_outage(&self, at_least: Duration) -> Outage {
        let rig = &self.rig;
        let memory = || Part::clients().map(|part| rig.process(part)).map(|it| it.is_running().then(|| it.rss()));
        let before: Vec<_> = memory().collect();
        let admins = join_all((0..EACH).map(|admin| async move {
            let unready = timeout(UNREADY_WITHIN, async {
                while !matches!(rig.ask(admin, Method::GET, "/readyz", None).await, Ok((503, _))) {
                    wait_ms(100).await;
                }
            });
            let unready = unready.await.is_ok();
            let job = load::unscheduled("edited", json!({"description": Timestamp::now()}));
            (unready, matches!(rig.save(admin, &job).await, Ok((500.., _))))
        }));
        let (admins, ()) = tokio::join!(admins, sleep(at_least));
        let growth = memory().zip(before).filter_map(|(after, before)| Some(after?.saturating_sub(before?))).max();
        Outage {
            unready: admins.iter().all(|(unready, _)| *unready),
            refused_writes: admins.iter().all(|(_, refused)| *refused),
            growth_mb: growth.unwrap_or(0) as f64 / 1e6,
        }
    }
}
