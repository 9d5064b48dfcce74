//! Reads a stream in order, with a consumer of its own that is made again whenever it is in doubt.
//! While NATS refuses it one, as at an account's `max_consumers`, it polls.

use std::time::Duration;

use async_nats::jetstream::consumer::{self, AckPolicy, DeliverPolicy};
use async_nats::{HeaderMap, Message, StatusCode};
use futures_util::StreamExt;
use jetjob_protocol::Timestamp;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use tracing::debug;
use uuid::Uuid;

use crate::calls::Extent;
use crate::connection::Store;
use crate::error::{RETRY_PAUSE, StoreError, code};
use crate::message::{StoredMessage, payload_of, to_json};
use crate::polling::Scan;

const PULL_MESSAGES: u64 = 2048;
const PULL_BYTES: u64 = 4 << 20;
const PULL_EXPIRES: Duration = Duration::from_secs(2);
const PULL_PATIENCE: Duration = Duration::from_secs(3);
const LOOK_AT_CONNECTION_EVERY: Duration = Duration::from_millis(500);
const CONSUMER_IDLE_LIMIT: Duration = Duration::from_secs(30);
/// Then it asks for a consumer again.
const POLL_FOR: Duration = Duration::from_secs(5);
const ITEMS_AHEAD: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub struct Start {
    /// Reading begins with the next sequence.
    pub after: u64,
    /// The [`Extent::incarnation`] in which `after` counts, if that is known.
    pub incarnation: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum Item {
    /// Comes first, and again each time the consumer is made anew.
    Opened(Extent),
    /// Follows `Opened` if the stream was replaced or has moved back. Reading begins again at its start.
    Restarted,
    Message(StoredMessage),
    /// Nothing more waits for now. Everything up to this sequence has been delivered.
    CaughtUp(u64),
}

struct Reader {
    store: Store,
    stream: String,
    filters: Vec<String>,
    position: Start,
    is_measuring: bool,
    items: mpsc::Sender<Item>,
    consumer: Option<String>,
    replicas: usize,
}

/// A consumer, as NATS has made it.
#[derive(serde::Deserialize)]
struct Made {
    name: String,
    num_pending: u64,
    config: Granted,
}

#[derive(serde::Deserialize)]
struct Granted {
    /// From the server's `max_request_batch`.
    max_batch: Option<u64>,
}

/// What the reply subject of a delivery says.
struct Delivery {
    sequence: u64,
    count: u64,
    stored_at: Timestamp,
    pending: u64,
}

impl Delivery {
    fn of(message: &Message) -> Option<Self> {
        let tokens: Vec<&str> = message.reply.as_ref()?.split('.').collect();
        // The longer form has a domain and an account before the stream's name.
        let numbers = tokens.get(if tokens.len() > 9 { 7..11 } else { 5..9 })?;
        let number = |index: usize| numbers[index].parse::<u64>().ok();
        let stored_at = Timestamp((number(2)? / 1_000_000) as i64);
        Some(Self { sequence: number(0)?, count: number(1)?, stored_at, pending: number(3)? })
    }
}

fn size_by(headers: &HeaderMap) -> usize {
    let lines =
        headers.iter().flat_map(|(name, values)| values.iter().map(move |value| (name.as_ref(), value.as_str())));
    // The server adds this after any of the same name that the writer gave.
    let payload = headers.get_last("Nats-Msg-Size").and_then(|size| size.as_str().parse::<u32>().ok()).unwrap_or(0);
    payload as usize + lines.map(|(name, value): (&str, &str)| name.len() + value.len() + ": \r\n".len()).sum::<usize>()
}

impl Store {
    /// Reads until the receiver is dropped. With no `filters`, it reads every subject.
    pub fn read(&self, stream: impl Into<String>, filters: Vec<String>, start: Start) -> mpsc::Receiver<Item> {
        self.spawn_reader(stream.into(), filters, start, false)
    }

    /// Reads a whole stream, with the size of each message's headers and payload, in digits, as its payload.
    pub(crate) fn read_sizes(&self, stream: &str) -> mpsc::Receiver<Item> {
        self.spawn_reader(stream.into(), Vec::new(), Start::default(), true)
    }

    fn spawn_reader(
        &self,
        stream: String,
        filters: Vec<String>,
        position: Start,
        is_measuring: bool,
    ) -> mpsc::Receiver<Item> {
        let (items, receiver) = mpsc::channel(ITEMS_AHEAD);
        let store = self.clone();
        let mut reader = Reader {
            store,
            stream,
            filters,
            position,
            is_measuring,
            items: items.clone(),
            consumer: None,
            replicas: 1,
        };
        tokio::spawn(async move {
            while !items.is_closed() {
                tokio::select! {
                    Err(cause) = reader.follow() => debug!("reading {} again: {cause}", reader.stream),
                    () = items.closed() => {}
                }
                reader.delete_consumer().await;
                sleep(RETRY_PAUSE).await;
            }
        });
        receiver
    }
}

impl Reader {
    async fn send(&self, item: Item) -> Result<(), StoreError> {
        self.items.send(item).await.map_err(StoreError::other)
    }

    async fn delete_consumer(&mut self) {
        if let Some(name) = self.consumer.take() {
            let _ = self.store.publish(format!("$JS.API.CONSUMER.DELETE.{}.{name}", self.stream), "").await;
        }
    }

    async fn open(&mut self) -> Result<Extent, StoreError> {
        let extent = self.store.extent(&self.stream).await?;
        self.send(Item::Opened(extent)).await?;
        let is_replaced = self.position.incarnation.is_some_and(|known| known != extent.incarnation);
        if self.position.after > extent.last || is_replaced && self.position.after > 0 {
            self.position.after = 0;
            self.send(Item::Restarted).await?;
        }
        self.position.incarnation = Some(extent.incarnation);
        Ok(extent)
    }

    async fn make_consumer(&mut self) -> Result<Made, StoreError> {
        let name = format!("reader-{}", Uuid::new_v4().simple());
        let config = consumer::Config {
            name: Some(name.clone()),
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: self.position.after + 1 },
            ack_policy: AckPolicy::None,
            filter_subject: if let [only] = &self.filters[..] { only.clone() } else { String::new() },
            filter_subjects: if self.filters.len() > 1 { self.filters.clone() } else { Vec::new() },
            headers_only: self.is_measuring,
            max_waiting: 8,
            inactive_threshold: CONSUMER_IDLE_LIMIT,
            memory_storage: true,
            num_replicas: self.replicas,
            ..Default::default()
        };
        self.consumer = Some(name.clone());
        let request = json!({"stream_name": self.stream, "config": config});
        let made = self.store.api(&format!("CONSUMER.CREATE.{}.{name}", self.stream), &request).await;
        self.consumer.take_if(|_| matches!(made, Err(StoreError::Refused { .. })));
        made
    }

    async fn poll(&mut self, mut extent: Extent) -> Result<std::convert::Infallible, StoreError> {
        let (until, mut read) = (Instant::now() + POLL_FOR, None);
        while Instant::now() < until {
            if read != Some(extent.last) {
                let range = (self.position.after, extent.last);
                let mut scan = Scan::of(&self.store, &self.stream, &self.filters, range).await?;
                while let Some(mut message) = scan.next().await? {
                    self.position.after = message.sequence;
                    if self.is_measuring {
                        message.payload = message.payload.len().to_string().into();
                    }
                    self.send(Item::Message(message)).await?;
                }
                self.send(Item::CaughtUp(extent.last)).await?;
                read = Some(extent.last);
            }
            sleep(RETRY_PAUSE).await;
            let earlier = std::mem::replace(&mut extent, self.store.extent(&self.stream).await?);
            if extent.incarnation != earlier.incarnation || extent.last < earlier.last {
                break;
            }
        }
        Err(StoreError::other("it has no consumer"))
    }

    async fn follow(&mut self) -> Result<std::convert::Infallible, StoreError> {
        let connection = self.store.check().await?;
        let extent = self.open().await?;
        let mut made = self.make_consumer().await;
        // A consumer counts in the tier of its own number of copies, and the account may have only the stream's.
        if made.as_ref().is_err_and(|error| error.has_code(code::NO_TIER)) {
            self.replicas = self.store.info(&self.stream).await?.config.num_replicas;
            made = self.make_consumer().await;
        }
        let Made { name, num_pending, config } = match made {
            Err(error @ StoreError::Refused { .. }) if !error.is_passing() => return self.poll(extent).await,
            made => made?,
        };
        if num_pending == 0 {
            self.send(Item::CaughtUp(self.position.after)).await?;
        }
        let inbox = self.store.client().new_inbox();
        let mut deliveries = self.store.subscribe(format!("{inbox}.*")).await?;
        let next = self.store.link().route(format!("$JS.API.CONSUMER.MSG.NEXT.{}.{name}", self.stream));
        let batch = config.max_batch.filter(|most| *most > 0).unwrap_or(PULL_MESSAGES).min(PULL_MESSAGES);
        let expires = PULL_EXPIRES.as_nanos() as u64;
        let max_bytes = PULL_BYTES.max(2 * self.store.client().max_payload() as u64);
        let pull = to_json(&json!({"batch": batch, "max_bytes": max_bytes, "expires": expires}));
        let (mut pulls, mut delivered) = (0_u64, 0);
        loop {
            pulls += 1;
            let reply = format!("{inbox}.{pulls}");
            let client = self.store.client();
            client.publish_with_reply(next.clone(), reply.clone(), pull.clone()).await.map_err(StoreError::other)?;
            let (mut left, mut heard_at) = (batch, Instant::now());
            while left > 0 {
                let delivery = timeout(LOOK_AT_CONNECTION_EVERY, deliveries.next()).await;
                if self.store.connection() != connection {
                    return Err(StoreError::Disconnected);
                }
                let message = match delivery {
                    Ok(message) => message.ok_or(StoreError::Disconnected)?,
                    Err(_) if heard_at.elapsed() < PULL_PATIENCE + self.store.allowance() => continue,
                    Err(_) => return Err(StoreError::NoAnswer),
                };
                if let Some(delivery) = Delivery::of(&message) {
                    (delivered, left) = (delivered + 1, left - 1);
                    if delivery.count != delivered {
                        return Err(StoreError::other("a delivery was lost"));
                    }
                    self.deliver(message, delivery).await?;
                    heard_at = Instant::now();
                } else if *message.subject == reply {
                    self.end_pull(&message, left == batch, extent).await?;
                    break;
                }
            }
        }
    }

    async fn deliver(&mut self, message: Message, delivery: Delivery) -> Result<(), StoreError> {
        let Delivery { sequence, stored_at, pending, .. } = delivery;
        self.position.after = sequence;
        let payload = match message.headers.as_ref().filter(|_| self.is_measuring) {
            Some(headers) => size_by(headers).to_string().into(),
            None => payload_of(&message.subject, message.payload, message.headers.as_ref()),
        };
        self.send(Item::Message(StoredMessage { subject: message.subject, payload, sequence, stored_at })).await?;
        if pending == 0 { self.send(Item::CaughtUp(sequence)).await } else { Ok(()) }
    }

    async fn end_pull(&self, status: &Message, was_empty: bool, extent: Extent) -> Result<(), StoreError> {
        let description = status.description.as_deref().unwrap_or_default();
        match status.status {
            // The pending count can include messages that were removed, so an empty pull settles it.
            Some(StatusCode::TIMEOUT) if was_empty => {
                self.send(Item::CaughtUp(self.position.after.max(extent.last))).await
            }
            Some(StatusCode::TIMEOUT) => Ok(()),
            _ if description.contains("MaxBytes") || description.contains("Batch Completed") => Ok(()),
            // Other statuses say that the consumer or its leader has gone.
            _ if description.starts_with("Exceeded") => {
                let error = StoreError::Refused { code: 0, description: description.into() };
                self.store.shared().refusals.note("$JS.API.CONSUMER.MSG.NEXT", &error);
                Err(error)
            }
            status => Err(StoreError::Other(format!("the pull ended with {status:?} {description}"))),
        }
    }
}
