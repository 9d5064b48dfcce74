//! Rules that hold in every case, checked on all that the program said and did.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jetjob_protocol::limits::{LIST_ITEMS, OUTPUT_BYTES, RESULT_BYTES};
use jetjob_protocol::requests::Ask;
use jetjob_protocol::subjects;
use jetjob_protocol::wire::AttemptId;
use jetjob_testkit::Direction;

use crate::case::Case;
use crate::evidence::Event;
use crate::program::SECRET;
use crate::wire::{Message, Said, message_id};

pub const LINE_BYTES: usize = 16 * 1024;

pub fn check(case: &Case) {
    let mut started = HashSet::new();
    for start in case.all_evidence().into_iter().filter(|line| line.event == Event::Start) {
        let (run, number) = (start.run_id, start.attempt);
        let is_new = started.insert((run.clone(), number, start.idempotency_key));
        assert!(is_new, "attempt {number} of run {run} started twice");
    }
    for program in case.programs() {
        assert!(!program.has_died(), "the program ended by itself");
        assert!(!program.output().contains(SECRET), "the program printed a password or token");
    }
    let messages = case.wire.messages();
    let mut payloads = HashMap::new();
    for message in messages.iter().filter(|message| message.raw.direction == Direction::ToServer) {
        if let Err(cause) = check_form(case.app, message) {
            let payload = String::from_utf8_lossy(&message.raw.payload);
            panic!("the program sent a wrong message to {}: {cause}\n{payload}", message.raw.subject);
        }
        if let Some(id) = message_id(&message.raw) {
            let first = payloads.entry(id).or_insert(&message.raw.payload);
            assert!(**first == message.raw.payload, "the Nats-Msg-Id {id} was used for two different payloads");
        }
    }
    check_holding(&messages);
    check_requests(&messages);
}

fn check_form(app: &str, Message { raw, said }: &Message) -> Result<(), String> {
    let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(rule.to_owned()) };
    let inbox = format!("{}.", subjects::inbox_prefix(app));
    require(
        raw.reply.as_ref().is_none_or(|reply| reply.starts_with(&inbox)),
        "its reply subject is not in the app's inbox",
    )?;
    let items = match said {
        Said::Wrong(cause) => return Err(cause.clone()),
        Said::Start(request) => request.start.len(),
        Said::Heartbeat(beat) => {
            require(beat.free <= beat.slots, "more slots are free than there are")?;
            0
        }
        Said::Results(callback) => {
            let are_cut = callback.results.iter().all(|report| report.message.len() <= RESULT_BYTES);
            require(are_cut, "a message has more than 16 KiB")?;
            let mut outputs = callback.results.iter().filter_map(|report| report.output.as_ref());
            require(outputs.all(|output| output.len() <= OUTPUT_BYTES), "an output has more than 64 KiB")?;
            callback.results.len()
        }
        Said::Log(chunks) => {
            let are_split = chunks.iter().flat_map(|chunk| &chunk.lines).all(|line| line.text.len() <= LINE_BYTES);
            require(are_split, "a line has more than 16 KiB")?;
            chunks.len()
        }
        Said::Request(request) => {
            require(raw.reply.is_some(), "it lacks a reply subject")?;
            require(request.number > 0, "requests are numbered from 1")?;
            match &request.ask {
                Ask::SetTasks { tasks, .. } => tasks.len(),
                Ask::CancelTasks { keys, .. } | Ask::ReadTasks { keys, .. } => keys.len(),
                _ => 0,
            }
        }
        _ => return Ok(()),
    };
    require(items <= LIST_ITEMS, "its list has more than 1,000 items")?;
    require(raw.subject.split('.').nth(2) == Some(app), "the subject is another app's")?;
    let can_be_stored = raw.reply.is_some() && message_id(raw).is_some();
    require(
        can_be_stored || matches!(said, Said::Start(_) | Said::Request(_)),
        "it lacks a reply subject or a Nats-Msg-Id",
    )
}

fn check_requests(messages: &[Message]) {
    let (mut asks, mut checked) = (HashMap::new(), HashMap::new());
    for Message { raw, said } in messages {
        match said {
            Said::Request(request) => {
                let first = asks.entry((&request.executor, request.number)).or_insert(&request.ask);
                assert!(**first == request.ask, "the number {} was used for two different requests", request.number);
                if let Ask::CheckJobs(jobs) = &request.ask {
                    assert!(!jobs.is_empty(), "the program declares no job, but sent `check_jobs`");
                    checked.insert(request.executor.as_str(), jobs);
                }
            }
            Said::Heartbeat(beat) => {
                let jobs = raw.subject.rsplit('.').next().and_then(|instance| checked.get(instance));
                let are_checked = jobs.map_or(beat.jobs.is_empty(), |jobs| **jobs == beat.jobs);
                assert!(are_checked, "a heartbeat's `jobs` are not those of a `check_jobs` before it");
            }
            _ => {}
        }
    }
}

/// The proxy sees an answer before the program does, so the program may let go of nothing that is still open here.
fn check_holding(messages: &[Message]) {
    let mut asked = BTreeSet::<(&str, AttemptId, u64)>::new();
    let mut open = BTreeMap::<AttemptId, (&str, u64)>::new();
    for Message { raw, said } in messages {
        match said {
            Said::Start(request) => {
                for &attempt in &request.start {
                    if asked.insert((&request.executor, attempt, request.nonce)) {
                        open.insert(attempt, (&request.executor, request.nonce));
                    }
                }
            }
            Said::Answer(reply) if !raw.dropped => open.retain(|attempt, _| !reply.refused.contains(attempt)),
            Said::Stored(at) if !raw.dropped => {
                if let Said::Results(callback) = &messages[*at].said {
                    for report in &callback.results {
                        open.remove(&report.attempt);
                    }
                }
            }
            Said::Heartbeat(beat) => {
                for (attempt, &(instance, nonce)) in &open {
                    let is_bound = raw.subject.rsplit('.').next() == Some(instance) && nonce <= beat.nonce;
                    assert!(
                        !is_bound || beat.holding.contains(attempt),
                        "a heartbeat left {attempt} out of `holding`, although it was asked for under nonce {nonce}, \
                         was not refused, and had no stored result\n{}",
                        String::from_utf8_lossy(&raw.payload)
                    );
                }
            }
            _ => {}
        }
    }
}
