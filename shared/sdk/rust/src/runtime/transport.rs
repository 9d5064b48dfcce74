//! Turns the core's outputs into NATS messages, and NATS messages into its inputs.

use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

use async_nats::header::NATS_MESSAGE_ID;
use async_nats::{Client, HeaderMap, Message, StatusCode, Subject, Subscriber};
use futures_util::StreamExt;
use futures_util::stream::{Select, select};
use futures_util::{FutureExt, future};
use jetjob_connect::Link;
use jetjob_protocol::wire::{Callback, Directive, Heartbeat, LogChunk, StartReply, StartRequest, Trigger};
use jetjob_protocol::{JobKey, subjects};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::Error;
use crate::core::{Kind, Ticket};

const COMPLAIN_EVERY: Duration = Duration::from_secs(30);

pub(super) enum Input {
    Pulled(Option<Trigger>),
    PullEnded { ticket: Ticket, expired: bool },
    Directive(Directive),
    StartReply(Ticket, StartReply),
    Ack { ticket: Ticket, sequence: u64 },
}

#[derive(Deserialize)]
struct PublishAck {
    #[serde(default)]
    seq: u64,
    error: Option<ApiError>,
}

#[derive(Deserialize)]
struct ApiError {
    #[serde(default)]
    description: String,
}

pub(super) struct Transport {
    client: Client,
    incoming: Select<Subscriber, Subscriber>,
    /// Ends in a dot. A ticket follows it.
    inbox: String,
    own: Subject,
    triggers: Subject,
    pull: Subject,
    heartbeat: Subject,
    malformed: Tally,
    unstored: Tally,
    unsendable: Tally,
}

impl Transport {
    pub async fn subscribe(link: &Link, app: &str, instance: &str) -> Result<Self, Error> {
        let client = link.client.clone();
        let inbox = format!("{}.{instance}.", subjects::inbox_prefix(app));
        let own = Subject::from(subjects::executor(app, instance));
        let subscribed = future::try_join(client.subscribe(format!("{inbox}>")), client.subscribe(own.clone())).await;
        let (answers, directives) = subscribed.map_err(io::Error::other).map_err(Error::system("subscribe"))?;
        Ok(Self {
            client,
            incoming: select(answers, directives),
            inbox,
            own,
            triggers: subjects::trigger(app).into(),
            pull: link.route(subjects::pull(app)).into(),
            heartbeat: subjects::heartbeat(app, instance).into(),
            malformed: Tally::default(),
            unstored: Tally::default(),
            unsendable: Tally::default(),
        })
    }

    pub async fn receive(&mut self) -> Message {
        match self.incoming.next().await {
            Some(message) => message,
            None => future::pending().await,
        }
    }

    pub fn decode(&mut self, message: &Message) -> Option<Input> {
        // A pulled message keeps the subject it was published on.
        if message.subject == self.triggers {
            return Some(Input::Pulled(match self.parse(message) {
                Some(Directive::Trigger(trigger)) => Some(trigger),
                Some(_) => self.skip("it was pulled and is not a trigger"),
                None => None,
            }));
        }
        if message.subject == self.own {
            return self.parse(message).map(Input::Directive);
        }
        let Some(ticket) = message.subject.strip_prefix(&self.inbox).and_then(Ticket::parse) else {
            return self.skip(format_args!("nothing is expected on {}", message.subject));
        };
        match (ticket.kind, message.status) {
            (Kind::Pull, status) => Some(Input::PullEnded { ticket, expired: status == Some(StatusCode::TIMEOUT) }),
            // The partition has no owner just now, and the request will be repeated.
            (Kind::Start, Some(_)) => None,
            (Kind::Start, None) => self.parse(message).map(|reply| Input::StartReply(ticket, reply)),
            (kind, Some(_)) => Some(Input::Ack { ticket, sequence: self.not_stored(kind, "no stream answers") }),
            (kind, None) => {
                let PublishAck { seq, error } = self.parse(message)?;
                let sequence = error.map_or(seq, |error| self.not_stored(kind, &error.description));
                Some(Input::Ack { ticket, sequence })
            }
        }
    }

    pub fn skip<T>(&mut self, cause: impl Display) -> Option<T> {
        if let Some(count) = self.malformed.count() {
            let cause: String = cause.to_string().escape_debug().take(300).collect();
            warn!("skipped a malformed message ({count} so far): {cause}");
        }
        None
    }

    pub fn pull(&mut self, expires_ms: i64, ticket: Ticket) {
        let request = serde_json::json!({"batch": 1, "expires": expires_ms * 1_000_000});
        self.publish(self.pull.clone(), None, &request, ticket);
    }

    pub fn start(&mut self, subject: &str, request: &StartRequest, ticket: Ticket) {
        self.publish(subject.into(), None, request, ticket);
    }

    pub fn heartbeat(&mut self, id: String, heartbeat: &Heartbeat, ticket: Ticket) {
        self.publish(self.heartbeat.clone(), Some(id), heartbeat, ticket);
    }

    pub fn callback(&mut self, subject: &str, id: String, callback: &Callback, ticket: Ticket) {
        self.publish(subject.into(), Some(id), callback, ticket);
    }

    pub fn log(&mut self, job: &JobKey, id: String, chunks: &[LogChunk], ticket: Ticket) {
        self.publish(subjects::log(job).into(), Some(id), chunks, ticket);
    }

    /// Never waits: if the client's queue is full, the message is lost like any other.
    fn publish(&mut self, subject: Subject, id: Option<String>, body: &(impl Serialize + ?Sized), ticket: Ticket) {
        let reply = format!("{}{ticket}", self.inbox);
        let payload = serde_json::to_vec(body).expect("messages have only text for keys").into();
        let publish = async {
            let Some(id) = id else { return self.client.publish_with_reply(subject, reply, payload).await };
            let mut headers = HeaderMap::new();
            headers.insert(NATS_MESSAGE_ID, id);
            self.client.publish_with_reply_and_headers(subject, reply, headers, payload).await
        };
        if let Some(Err(error)) = tokio::task::unconstrained(publish).now_or_never()
            && let Some(count) = self.unsendable.count()
        {
            warn!("cannot send a {} message ({count} so far): {error}", ticket.kind.as_str());
        }
    }

    fn parse<'a, T: Deserialize<'a>>(&mut self, message: &'a Message) -> Option<T> {
        jetjob_protocol::from_json(&message.payload)
            .map_or_else(|cause| self.skip(format_args!("on {}: {cause}", message.subject)), Some)
    }

    fn not_stored(&mut self, kind: Kind, cause: &str) -> u64 {
        if let Some(count) = self.unstored.count() {
            warn!("NATS did not store a {} ({count} so far), trying again: {}", kind.as_str(), cause.escape_debug());
        }
        0
    }
}

/// Counts a fault that may come in floods.
#[derive(Default)]
struct Tally {
    total: u64,
    reported_at: Option<Instant>,
}

impl Tally {
    /// Returns the total if it is time to report it.
    fn count(&mut self) -> Option<u64> {
        self.total += 1;
        self.reported_at.is_none_or(|at| at.elapsed() >= COMPLAIN_EVERY).then(|| {
            self.reported_at = Some(Instant::now());
            self.total
        })
    }
}
