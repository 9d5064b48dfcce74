//! The yardstick: a JetStream work queue with nothing on top. Each item is one message, published
//! with a dedup ID, pulled, and acknowledged with confirmation.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use async_nats::Request;
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::{Config, RetentionPolicy};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use jetjob_jetstream::subjects::JOURNAL_STREAM;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::clock::progress;
use crate::jetjob::{Jetjob, connect};

const PAYLOAD: Bytes = Bytes::from_static(&[b'x'; 400]);
/// Items between publishing and confirmation. Which is best depends on the server, so all are tried.
/// The client allows 5,000 unconfirmed publishes.
const DEPTHS: [usize; 3] = [250, 1000, 4000];
const PATIENCE: Duration = Duration::from_secs(120);

/// Items a second at the best depth. The stream stays, since deleting one slows the server for a while.
pub async fn measure(jetjob: &Jetjob, name: &str, window: Duration) -> Result<f64> {
    let num_replicas = jetjob.jetstream.get_stream(JOURNAL_STREAM).await?.cached_info().config.num_replicas;
    let config = Config {
        name: name.into(),
        subjects: vec![name.into()],
        retention: RetentionPolicy::WorkQueue,
        num_replicas,
        // The server holds every ID for this long, at a cost that would fall on the next measurement.
        duplicate_window: window,
        ..Config::default()
    };
    jetjob.jetstream.create_stream(config).await.context("cannot create the bare queue")?;

    let client = connect(&jetjob.nats).await?;
    let queue = async_nats::jetstream::new(client.clone()).get_stream(name).await?;
    let worker = pull::Config {
        durable_name: Some("worker".into()),
        ack_policy: AckPolicy::Explicit,
        ack_wait: PATIENCE,
        max_ack_pending: 20_000,
        ..Default::default()
    };
    let messages = queue.create_consumer(worker).await?.stream().max_messages_per_batch(2000).messages().await?;
    let acknowledged = messages.map(async |message| {
        // On the shared inbox, which costs less than the subscription that `double_ack` makes each time.
        let subject = message?.message.reply.context("a message cannot be acknowledged")?;
        client.send_request(subject, Request::new().payload("+ACK".into()).timeout(Some(PATIENCE))).await?;
        anyhow::Ok(())
    });
    let mut acknowledged = std::pin::pin!(acknowledged.buffer_unordered(5000));

    let mut best = 0.0_f64;
    for depth in DEPTHS {
        // A synced server may need longer for a deep pipeline than the whole window.
        if best > 0.0 && depth as f64 > best * window.as_secs_f64() {
            break;
        }
        let (room, began, mut items) = (Semaphore::new(depth), Instant::now(), 0_u32);
        let publish = async {
            let admitted = stream::iter(0_u64..).then(async |item| room.acquire().await.map(|it| (it.forget(), item)));
            let admitted = admitted.take_until(tokio::time::sleep(window)).map_err(anyhow::Error::from);
            let publish = async |((), item)| {
                let message = PublishMessage::build().payload(PAYLOAD).message_id(format!("{depth}-{item}"));
                jetjob.jetstream.send_publish(name.to_owned(), message).await?.await?;
                Ok(())
            };
            admitted.try_for_each_concurrent(None, publish).await?;
            // All of the room is back once the last item is confirmed.
            room.acquire_many(depth as u32).await?.forget();
            anyhow::Ok(())
        };
        let work = async {
            while acknowledged.try_next().await?.is_some() {
                items += 1;
                room.add_permits(1);
            }
            anyhow::bail!("the bare queue's consumer has ended")
        };
        tokio::select! {
            published = timeout(window + PATIENCE, publish) => published.context("the bare queue is stuck")??,
            error = work => return error,
        }
        let rate = f64::from(items) / began.elapsed().as_secs_f64();
        progress(format_args!("bare queue, {depth} in flight: {rate:.0} a second"));
        best = best.max(rate);
    }
    Ok(best)
}
