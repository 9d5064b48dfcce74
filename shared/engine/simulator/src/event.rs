//! All that can happen at a moment: a message arrives, a timer ends, or the scenario acts.

use std::rc::Rc;

use bytes::Bytes;
use jetjob_engine::command::{Command, Need};
use jetjob_engine::journal::SnapshotRef;
use jetjob_engine::ownership::Message;
use jetjob_engine::permit::Note;
use jetjob_engine::{Append, Claim};
use jetjob_protocol::wire::{AttemptId, Callback, Directive, Heartbeat, StartReply, StartRequest, Trigger};
use jetjob_protocol::{JobKey, SmolStr};
use jetjob_sdk::core::{Ending, Ticket};

use crate::address::Address;

pub enum Event {
    Server(Request),
    Admin(Address, AdminInput),
    Executor(Address, ExecutorInput),
    Action(Action),
}

pub enum AdminInput {
    Beat,
    /// The heartbeat stream has been delivered up to here.
    Beats(usize),
    Wake(u16),
    Answer {
        partition: u16,
        id: u32,
        call: Rc<Call>,
        reply: Option<Reply>,
    },
    Delivered {
        partition: u16,
        ends: Ends,
    },
    Start {
        partition: u16,
        app: SmolStr,
        request: StartRequest,
        reply_to: usize,
    },
    HandOver {
        partition: u16,
        to: SmolStr,
    },
    Released {
        partition: u16,
        to: SmolStr,
    },
    /// Another job's owner asks. Only the answer is checked, so no job waits for it.
    Need(Need),
    Note(u16, Note),
    Shutdown,
}

#[derive(Clone)]
pub enum ExecutorInput {
    Wake,
    /// The client has noticed that it is cut off.
    Disconnected,
    Reconnect,
    Ack(Ticket),
    Pulled(Trigger),
    PullExpired(Ticket),
    Directive(Directive),
    Reply(Ticket, StartReply),
    HandlerReturns(AttemptId, Ending),
    Shutdown {
        grace_ms: i64,
    },
}

pub enum Action {
    Boot(usize),
    Save(JobKey),
    Operate,
    Fault,
    EndExecutor(usize),
    /// Moves the clocks of one admin, or of all admins and the server.
    MoveClock(Option<usize>, i64),
    Trim,
    Calm,
    /// Approves all that waits, so that the work can end.
    Approve,
    Inspect,
}

/// What an admin asks about one partition.
#[derive(Debug)]
pub enum Call {
    ReadClaim,
    SwapClaim { revision: u64, claim: Claim },
    Append(Append),
    ReadLast,
    ReadSnapshot(SnapshotRef),
    ReadJournal { after: u64 },
    ReadEnds,
    PutSnapshot(SnapshotRef, Bytes),
    DeleteSnapshotsBefore(SnapshotRef),
    Command { to: u16, command: Command },
}

pub enum Reply {
    Claim(u64, Claim),
    Stored(u64),
    Refused,
    Messages(Vec<Message>),
    Ends(Ends),
}

/// How many messages each of the streams that an owner follows has had.
#[derive(Clone, Copy, Default)]
pub struct Ends {
    pub edits: usize,
    pub pauses: usize,
    pub rules: usize,
    pub inbox: usize,
}

#[derive(Clone, Copy)]
pub struct Caller {
    pub from: Address,
    pub id: u32,
    pub deadline: i64,
}

#[derive(Clone)]
pub enum Request {
    Call { partition: u16, call: Rc<Call>, caller: Option<Caller>, sent_at: i64 },
    Start { partition: u16, app: SmolStr, request: StartRequest, reply_to: (Address, Ticket) },
    Callback { partition: u16, app: SmolStr, id: String, callback: Callback, reply_to: (Address, Ticket) },
    Heartbeat { from: Address, beat: Beat, ticket: Option<Ticket> },
    Queue { app: SmolStr, trigger: Trigger },
    Pull { app: SmolStr, expires_ms: i64, reply_to: (Address, Ticket) },
    PullExpires { app: SmolStr, reply_to: (Address, Ticket) },
    ToExecutor(Address, ExecutorInput),
    Note(u16, Note),
    AskForPartition { partition: u16, to: SmolStr },
    Released { partition: u16, to: SmolStr },
}

#[derive(Clone)]
pub enum Beat {
    Executor { app: SmolStr, instance: SmolStr, heartbeat: Rc<Heartbeat> },
    Admin { sent: i64 },
}
