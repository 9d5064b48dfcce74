//! Starts a successful run's children, once each, whichever partition they are in.

use std::sync::Arc;

use jetjob_api::Cause;
use jetjob_messages::Why;
use jetjob_protocol::limits::{LIST_BYTES, RESULT_BYTES, cut};
use jetjob_protocol::{Chain, Parent};

use super::inputs::encoded_bytes;
use super::{Engine, number_at};
use crate::clock::SKEW_MS;
use crate::command::Command;
use crate::fact::{Children, Fact, Order, Origin, Skip, Source};
use crate::ids::record_id;
use crate::state::Run;
use crate::{Effect, Now};

/// Saving refuses a cycle. This ends one that got into the store in some other way.
const MOST_ANCESTORS: u16 = 100;
const ORDER_BYTES: usize = 720;

impl Engine {
    /// Their orders have no numbers yet.
    pub(super) fn children_of(&self, run: &Run) -> Option<Box<Children>> {
        let spec = self.state.jobs.get(&run.job)?.spec.as_ref()?;
        // Children of a run from before a loss of history may have been started already.
        let is_in_doubt = run.number <= self.state.doubt.runs_through;
        if spec.children.is_empty() || is_in_doubt || run.workflow.as_ref().is_some_and(|it| it.has_succeeded) {
            return None;
        }
        let mut result = Vec::from_iter(run.results().map(|(_, result)| result)).join("\n");
        cut(&mut result, RESULT_BYTES);
        let depth = run.parent().map_or(1, |parent| parent.depth.saturating_add(1));
        let chain = self.chain_through(run).filter(|_| self.state.has_format_2());
        let parent =
            Parent { job: spec.name_for(&run.job), run_id: run.id, scheduled_at: run.due, result, depth, chain };
        let jobs = spec.children.iter().map(|job| (0, job.clone())).collect();
        Some(Box::new(Children { parent: Arc::new(parent), jobs, traceparent: self.traceparent_of_run(run) }))
    }

    pub(super) fn number_orders(&mut self, mut children: Box<Children>) -> Box<Children> {
        children.jobs.iter_mut().for_each(|(number, _)| *number = self.next_number());
        children
    }

    /// It depends on jobs and the due time alone, so a chain that is run again is the same chain.
    fn chain_through(&self, run: &Run) -> Option<Chain> {
        let (tz, local) = self.zoned_time(run);
        let before = run.parent().and_then(|parent| parent.chain.as_ref()).map_or("", |chain| &chain.path);
        Some(Chain { path: format!("{:016x}", run.job.stable_hash(before)), tz: tz.into(), scheduled_local: local? })
    }

    /// One list at a time goes to each partition, so that none overtakes another.
    pub(super) fn send_orders(&mut self) {
        let mut effects = Vec::new();
        for (partition, orders) in self.state.outbox.iter().filter(|(partition, _)| self.ordering.insert(**partition)) {
            let mut bytes = 0;
            let fits = |order: &&Order| {
                let before = bytes;
                bytes += ORDER_BYTES + encoded_bytes(&order.parent.result);
                before < LIST_BYTES
            };
            let orders = orders.iter().take_while(fits).cloned().collect();
            let command = Command::Children { from: self.config.partition, orders };
            effects.push(Effect::Command { partition: *partition, command });
        }
        effects.into_iter().for_each(|effect| self.emit(effect));
    }

    /// The command of an [`Effect::Command`] is stored. The driver tries until it is.
    pub fn handle_stored(&mut self, partition: u16, command: &Command, now: Now) {
        self.set_time(now);
        if let Command::Children { orders, .. } = command
            && let Some(last) = orders.last()
        {
            self.ordering.remove(&partition);
            self.record(Fact::ChildrenSent { partition, through: last.number });
        }
    }

    pub(super) fn carry_out(&mut self, from: u16, order: Order) {
        if self.state.orders_done.get(&from).is_some_and(|done| order.number <= *done) {
            return;
        }
        // Numbers follow the clock. An order from before a loss of history may have been carried out in the lost part.
        let doubt = self.state.doubt;
        let in_doubt_through = match from == self.config.partition {
            true => doubt.runs_through,
            false => number_at(doubt.ticks_through + SKEW_MS),
        };
        let refusal = if order.number <= in_doubt_through {
            Some(Why::RequestInLostHistory)
        } else if order.parent.depth > MOST_ANCESTORS {
            Some(Why::ChainTooLong { most: MOST_ANCESTORS })
        } else {
            self.refusal_of_request(&order.job)
        };
        let id = record_id(&order.job, b'c', order.parent.run_id.as_bytes());
        let (source, due) = (Source::Order { from, number: order.number }, order.parent.chain_due());
        let (parent, traceparent) = (Some(order.parent), self.worth_storing(order.traceparent));
        let origin = Some(Box::new(Origin { cause: Cause::Parent, parent, traceparent, ..Origin::default() }));
        match refusal {
            None => self.create_run(&order.job, id, due, source, origin),
            Some(reason) => {
                let skip = Skip { origin, ..self.new_skip(&order.job, reason, source) };
                self.record(Fact::Skipped(Box::new(skip)));
            }
        }
        self.settle();
    }
}
