//! Tells a shortage of executors from the gap that a deploy makes.

use std::collections::BTreeMap;

use jetjob_engine::presence::Member;
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::ExecutorState::{Offline, Online};

use super::service::Alerts;

/// An executor that has died and is restarted is back sooner than this.
const AFTER_A_DEATH_MS: i64 = 5000;
/// For a successor to start, after an executor has stopped in good order.
const DEPLOY_GAP_MS: i64 = 60_000;
/// However orderly it looks.
const LONGEST_DEPLOY_MS: i64 = 300_000;

/// For each app that is short, the most executors that it has lacked, and since when.
#[derive(Default)]
pub struct Shortages(BTreeMap<String, (u32, Timestamp)>);

impl Shortages {
    /// Whether the app's present count is one to go by. Each new low must last, so a notice has the figure that stays.
    pub fn has_lasted(&mut self, alerts: &Alerts, app: &str, lacking: u32, now: Timestamp) -> bool {
        if lacking == 0 {
            self.0.remove(app);
            return true;
        }
        let worst = self.0.entry(app.into()).or_insert((lacking, now));
        if lacking > worst.0 {
            *worst = (lacking, now);
        }
        let roster = alerts.control.scheduler.heartbeats.roster();
        let (members, heard_at) =
            (roster.members(app), |member: &Member| alerts.control.clock.time_of(member.stored_at));
        let is_leaving = |it: &Member| it.beat.state != Online && it.beat.problem.is_none();
        let has_died = |it: &Member| it.beat.state == Online && it.state() == Offline;
        let is_deploy = members.iter().any(|it| is_leaving(it) && now - heard_at(it) < DEPLOY_GAP_MS)
            && !members.iter().any(|it| has_died(it) && worst.1 - heard_at(it) < DEPLOY_GAP_MS);
        now - worst.1 >= if is_deploy { LONGEST_DEPLOY_MS } else { AFTER_A_DEATH_MS }
    }
}
