//! What passed between the program and NATS.

use std::cell::{Ref, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use jetjob_protocol::requests::{Request, Response};
use jetjob_protocol::subjects::READ_CLUSTER;
use jetjob_protocol::wire::{Callback, Heartbeat, LogChunk, Outcome, Report, StartReply, StartRequest};
use jetjob_testkit::{Direction, Proxy, Recorded};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The beginnings of subjects.
pub const PULLS: &str = "$JS.API.CONSUMER.MSG.NEXT.";
pub const TRIGGERS: &str = "jetjob.trigger.";
pub const DIRECTIVES: &str = "jetjob.executor.";
pub const STARTS: &str = "jetjob.start.";
pub const CALLBACKS: &str = "jetjob.callback.";
pub const HEARTBEATS: &str = "jetjob.heartbeat.";
pub const LOGS: &str = "jetjob.log.";

pub enum Said {
    WhichCluster,
    Pull,
    Start(StartRequest),
    Heartbeat(Heartbeat),
    Results(Callback),
    Log(Vec<LogChunk>),
    Request(Request),
    /// From the program, and none of the above. Says why not.
    Wrong(String),
    Answer(StartReply),
    Response(Response),
    /// JetStream has the message at this position.
    Stored(usize),
    /// Anything else that the program was sent.
    Told,
}

pub struct Message {
    pub raw: Recorded,
    pub said: Said,
}

pub struct Wire {
    proxy: Rc<Proxy>,
    since: Instant,
    messages: RefCell<Vec<Message>>,
    /// The position of the latest request with each reply subject.
    requests: RefCell<HashMap<String, usize>>,
}

impl Wire {
    pub fn on(proxy: Rc<Proxy>) -> Self {
        proxy.record();
        Self { proxy, since: Instant::now(), messages: RefCell::default(), requests: RefCell::default() }
    }

    pub fn messages(&self) -> Ref<'_, Vec<Message>> {
        let (mut messages, mut requests) = (self.messages.borrow_mut(), self.requests.borrow_mut());
        for raw in self.proxy.take_recorded() {
            let said = if raw.direction == Direction::ToServer {
                requests.extend(raw.reply.clone().map(|reply| (reply, messages.len())));
                from_program(&raw).unwrap_or_else(Said::Wrong)
            } else {
                requests.get(&raw.subject).and_then(|&at| answer(&raw, at, &messages[at].said)).unwrap_or(Said::Told)
            };
            messages.push(Message { raw, said });
        }
        drop(messages);
        self.messages.borrow()
    }

    /// The position of the next message.
    pub fn mark(&self) -> usize {
        self.messages().len()
    }

    /// The messages from `mark` on whose subjects begin with `prefix`.
    pub fn on_subject(&self, mark: usize, prefix: &str) -> Vec<Recorded> {
        self.pick(mark, |message| message.raw.subject.starts_with(prefix).then(|| message.raw.clone()))
    }

    pub fn pick<T>(&self, mark: usize, pick: impl Fn(&Message) -> Option<T>) -> Vec<T> {
        self.messages()[mark..].iter().filter_map(pick).collect()
    }

    pub fn heartbeats(&self, mark: usize) -> Vec<Heartbeat> {
        self.pick(mark, |message| if let Said::Heartbeat(beat) = &message.said { Some(beat.clone()) } else { None })
    }

    pub fn start_requests(&self, mark: usize) -> Vec<StartRequest> {
        self.pick(mark, |message| if let Said::Start(request) = &message.said { Some(request.clone()) } else { None })
    }

    pub fn requests(&self, mark: usize) -> Vec<Request> {
        self.pick(mark, |message| if let Said::Request(request) = &message.said { Some(request.clone()) } else { None })
    }

    pub fn reports(&self) -> Vec<Report> {
        let results = |message: &Message| match &message.said {
            Said::Results(callback) => Some(callback.results.clone()),
            _ => None,
        };
        self.pick(0, results).concat()
    }

    pub fn has_handed_back(&self) -> bool {
        self.reports().iter().any(|report| report.outcome == Outcome::HandedBack)
    }

    /// For people: without idle pulls, acknowledgements, and heartbeats that say nothing new.
    pub fn transcript(&self) -> Vec<String> {
        let (mut lines, mut last_beat) = (Vec::new(), None);
        for Message { raw, said } in self.messages().iter() {
            let is_routine = match said {
                Said::Pull | Said::Stored(_) => !raw.dropped,
                Said::Heartbeat(beat) => last_beat.replace(beat.clone()).as_ref() == Some(beat),
                _ => raw.headers.starts_with("NATS/1.0 408"),
            };
            if !is_routine {
                let seconds = (raw.at - self.since).as_secs_f64();
                let arrow = if raw.direction == Direction::ToServer { '>' } else { '<' };
                let dropped = if raw.dropped { " (dropped)" } else { "" };
                let text = String::from_utf8_lossy(&raw.payload);
                let text = if text.is_empty() { raw.headers.lines().next().unwrap_or_default() } else { &text };
                lines.push(format!("{seconds:5.2} s {arrow}{dropped} {} {text}", raw.subject));
            }
        }
        lines
    }
}

fn from_program(raw: &Recorded) -> Result<Said, String> {
    Ok(match raw.subject.as_str() {
        READ_CLUSTER => Said::WhichCluster,
        subject if subject.starts_with(PULLS) => Said::Pull,
        subject if subject.starts_with(STARTS) && subject.ends_with(".admin") => Said::Request(parse(raw)?),
        subject if subject.starts_with(STARTS) => Said::Start(parse(raw)?),
        subject if subject.starts_with(HEARTBEATS) => Said::Heartbeat(parse(raw)?),
        subject if subject.starts_with(CALLBACKS) => Said::Results(parse(raw)?),
        subject if subject.starts_with(LOGS) => Said::Log(parse(raw)?),
        _ => return Err("the protocol has no such subject".into()),
    })
}

fn answer(raw: &Recorded, at: usize, request: &Said) -> Option<Said> {
    match request {
        Said::Start(_) => return parse(raw).ok().map(Said::Answer),
        Said::Request(_) => return parse(raw).ok().map(Said::Response),
        _ => {}
    }
    let reply: Value = parse(raw).ok()?;
    (reply["seq"].as_u64()? > 0 && reply["error"].is_null()).then_some(Said::Stored(at))
}

fn parse<T: DeserializeOwned>(raw: &Recorded) -> Result<T, String> {
    jetjob_protocol::from_json(&raw.payload).map_err(|cause| format!("an admin cannot read it: {cause}"))
}

pub fn message_id(raw: &Recorded) -> Option<&str> {
    raw.headers.lines().find_map(|line| line.strip_prefix("Nats-Msg-Id:")).map(str::trim)
}
