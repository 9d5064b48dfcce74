//! Runs the engine's ownership machine for each partition, and spreads the partitions over the admins.

mod driver;
mod effects;
mod inputs;
mod lead;
mod leader;
mod starts;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jetjob_engine::ownership::{self, HAND_OVER_WITHIN_MS};
use jetjob_engine::partitions_to_ask_for;
use jetjob_protocol::subjects;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::feed::Feed;
use crate::index::Index;
use crate::lock;
use crate::node::Node;
use crate::questions::Question;
use leader::Partition;

pub async fn drive(
    node: Arc<Node>,
    number: u16,
    feed: Feed,
    index: Index,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (journal, claimed) = (subjects::journal(number), watch::Sender::default());
    let partition = Partition { node, number, feed, index, stop, journal, claimed };
    ownership::run(&partition).await.with_context(|| format!("partition {number}"))
}

/// Asks for partitions while this admin has fewer than its share. One at a time, so that few ticks wait.
pub async fn even_out(node: Arc<Node>) {
    loop {
        let is_skewed = lock(&node.clock).is_skewed();
        let wanted = is_skewed.map(|is_skewed| partitions_to_ask_for(&node.id, is_skewed, &node.claims()));
        let mut has_moved = false;
        if let Some(number) = fastrand::choice(wanted.unwrap_or_default())
            && node.ask(number, &Question::HandOver { to: node.id.clone() }).await == Some(true)
        {
            let is_mine = async {
                while !lock(&node.partitions)[usize::from(number)].is_firing {
                    sleep(Duration::from_millis(20)).await;
                }
            };
            has_moved = timeout(Duration::from_millis(HAND_OVER_WITHIN_MS as u64), is_mine).await.is_ok();
        }
        // Other admins' claims are looked at a few times a second, and the next choice needs fresh ones.
        sleep(Duration::from_millis(if has_moved { 250 } else { fastrand::u64(500..1000) })).await;
    }
}
