//! The cases, each with the rule that it checks.

mod checkpoints;
mod connecting;
mod declared;
mod handlers;
mod installed;
mod outages;
mod placement;
mod starting;
mod steps;
mod stopping;
mod taking;
mod tasks;

use futures_util::future::LocalBoxFuture;

use crate::case::Case;

pub struct Definition {
    /// Also the name of its app.
    pub name: &'static str,
    pub rule: &'static str,
    pub steps: for<'a> fn(&'a Case) -> LocalBoxFuture<'a, ()>,
}

macro_rules! case {
    ($name:literal, $steps:path, $rule:literal) => {
        Definition { name: $name, rule: $rule, steps: |case| Box::pin($steps(case)) }
    };
}

pub const EXAMPLE: Definition =
    case!("billing", installed::example, "Given `3`, the handler `statements` logs a line and returns `wrote 3`.");

pub const BROADCAST: Definition =
    case!("broadcast", installed::broadcast, "Each program runs one shard of a broadcast, all at the same time.");

/// Those that wait longest come first, since programs start in this order.
#[rustfmt::skip]
pub const SUITE: &[Definition] = &[
    case!("on-disconnect", outages::lease, "Stored heartbeats renew a lease. Without them, the handler ends before it could be lost, and the executor dials again."),
    case!("outage", outages::outage, "Handlers go on without NATS. The executor never stops reconnecting, and then reports."),
    case!("stop-in-outage", outages::shutdown, "A shutdown without NATS saves results with their outputs, and the next process sends them."),
    case!("unchecked", declared::unchecked, "An executor whose `check_jobs` gets no answer within 10 s starts all the same."),
    case!("deploys", declared::deploys, "A declared job changes when all live executors agree, keeps a pause by hand, and is withdrawn when none declares it."),
    case!("late-start", connecting::late_start, "An executor waits for NATS and for an admin, says so once, and outlives a restart of NATS."),
    case!("late-grant", starting::late_grant, "A grant older than 3 s starts nothing, and an ask is handed back after 5 s."),
    case!("task-repeats", tasks::repeats, "A request is repeated unchanged after silence or `unavailable`, and has one effect and one answer."),
    case!("checkpoints", checkpoints::checkpoints, "Saving a checkpoint returns once it is stored. The next attempt gets it, also after a crash."),
    case!("blocking", taking::blocking, "Heartbeats go on while every handler blocks its thread."),
    case!("slots", taking::slots, "No more handlers run than there are slots, and a full executor pulls nothing."),
    case!("other-cluster", outages::other_cluster, "After reconnecting to another cluster, the executor says so, and neither sends nor runs anything."),
    case!("lost-acks", outages::lost_acks, "A result is held and resent under one ID until a reply has no error and a `seq` above 0."),
    case!("restart", outages::restart, "A save that fails is tried again, and counts as soon as it is written. After a crash, the next process sends the saved results, and only then names the dead one in `replaces`."),
    case!("wiped", outages::deleted, "A data directory that is deleted is made again, with its lock and its unsent results, and the executor says so."),
    case!("taken-over", outages::taken_over, "An executor whose data directory another has locked says so, works on, and leaves nothing there."),
    case!("drain", stopping::drain, "A drained executor finishes what it holds, and takes nothing until it is undrained."),
    case!("timeout", stopping::timeout, "The executor's own timer stops a handler, which counts as running until it ends."),
    case!("sigterm", stopping::sigterm, "On SIGTERM the executor takes nothing new, finishes, reports and says `stopped`."),
    case!("directed", taking::directed, "Directed triggers start as slots free up, and are never handed back."),
    case!("rank", placement::rank, "Directed offers start by rank and then by arrival, ahead of the queue. A repeat changes nothing."),
    case!("full-backlog", placement::full_backlog, "A better offer gets into a full backlog, and does not push out the best."),
    case!("reserved", placement::reserved, "A reserved executor says so, takes directed offers, and never pulls."),
    case!("labels", placement::labels, "Labels of any script reach the heartbeat, and the executor still takes work that asks for none."),
    case!("doubled", starting::doubled, "Doubled and stale triggers, and doubled grants, start a handler once."),
    case!("lost-grant", starting::lost_grant, "An unanswered start request is repeated under the same nonce."),
    case!("early-kill", starting::early_kill, "An ask that is cancelled is handed back, and its grant then starts nothing."),
    case!("no-handler", starting::no_handler, "An offer or a grant for a handler that the executor lacks is handed back."),
    case!("unknown-fields", starting::unknown_fields, "Unknown fields are ignored. Unreadable messages and other apps' subjects are skipped."),
    case!("kill", stopping::kill, "A cancel asks the handler to stop. A failure is then `cancelled` or `timed_out`, and a success stands."),
    case!("grace", stopping::grace, "Handlers that outlast the grace period are stopped, and reported as `interrupted`. Heartbeats give the grace."),
    case!("context", handlers::context, "Heartbeats describe the executor, and the context has all that the grant says."),
    case!("zoned", handlers::zoned, "The context has the due time with the offset that the admin gave, and none if the admin gave none."),
    case!("outcomes", handlers::outcomes, "A handler can succeed, fail, give up, or ask to be tried later."),
    case!("throwing", handlers::throwing, "A handler that throws fails only its own attempt, with the trace in its log."),
    case!("chinese", handlers::chinese, "Names, params, logs, progress and messages are UTF-8, and arrive unchanged."),
    case!("oversized", handlers::oversized, "A message is cut visibly at 16 KiB, between characters, and lists of them fit in a NATS message."),
    case!("logs", handlers::logs, "Each log line arrives once, long ones and progress bars are split, and a log is cut at its limit with a note."),
    case!("steps", steps::steps, "A step gets its inputs and its item, and gives an output. Its log names it, also if the job is another app's."),
    case!("outputs", steps::outputs, "An output is never cut, and lists of them fit in a NATS message. What cannot be read or written fails the attempt by name."),
    case!("tasks", tasks::tasks, "A handler sets, moves, cancels, reads and lists tasks, long lists in parts. A task's handler gets its key and params."),
    case!("declared", declared::declared, "Declared jobs appear and run. A wrong one gives one clear message that names its handler."),
    case!("lists", taking::lists, "Start requests and results travel in lists."),
    case!("confined", connecting::confined, "A NATS user that is confined to one app is enough. A wrong password gives one clear message."),
    case!("token", connecting::token, "The executor logs in with a token."),
    case!("creds", connecting::creds, "The executor logs in with a credentials file. Once that is refused it keeps dialling, and reads the file again each time."),
    case!("announced", connecting::announced, "When its server is gone, the executor dials one that the cluster announced."),
    case!("leaf", connecting::leaf, "The executor works through a leaf node without JetStream, which begins with TLS and knows it by an NKey."),
    case!("tls", connecting::tls, "The executor shows its certificate, checks the server's, and never falls back to plain text."),
    case!("settings", connecting::settings, "A wrong setting gives one clear message that names it."),
    case!("bad-labels", placement::bad_labels, "A wrong label, or being reserved with none, gives one clear message that names it."),
    case!("locked", connecting::locked, "A second executor on a data directory gives one clear message."),
    case!("newer-format", connecting::newer_format, "A cluster of a newer format gives one clear message."),
];
