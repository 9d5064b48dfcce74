//! Results, from a handler's end until JetStream has stored them.

use std::collections::{BTreeMap, VecDeque};

use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::{LIST_BYTES, LIST_ITEMS};
use jetjob_protocol::wire::{AttemptId, Callback, Report};
use rustc_hash::FxHashSet;

use super::messages::{Kind, Output, Outputs, SavedResult, Sender, encoded_len};

const RESEND_AFTER_MS: i64 = 500;
const SAVE_AFTER_MS: i64 = 200;
const WAIT_FOR_LOG_MS: i64 = 1000;
/// A report as JSON, at most, without its message and output.
const REPORT_BYTES: usize = 200;

struct Unsent {
    callback: SmolStr,
    report: Report,
    since: i64,
    origin: Origin,
}

enum Origin {
    Own { file: Option<u64> },
    Predecessor,
}

/// What goes to one callback subject under one instance's ID. Results are named by serial number.
#[derive(Default)]
struct Lane {
    gathered: VecDeque<u64>,
    in_flight: Option<List>,
}

/// Never changes once sent, since its message ID stands for exactly these results.
struct List {
    number: u64,
    serials: Vec<u64>,
    resend_at: i64,
}

pub(super) struct Results {
    instance: SmolStr,
    /// Boxed, since each removal moves its neighbours.
    unsent: BTreeMap<u64, Box<Unsent>>,
    own: FxHashSet<AttemptId>,
    /// By subject and instance.
    lanes: BTreeMap<(SmolStr, SmolStr), Lane>,
    behind_log: BTreeMap<AttemptId, u64>,
    log_deadlines: VecDeque<(i64, AttemptId)>,
    /// How many results of each file are still unsent.
    files: BTreeMap<u64, usize>,
    bytes: usize,
    next_serial: u64,
    first_unsaved: u64,
    lists: u64,
}

impl Results {
    pub fn new(instance: SmolStr) -> Self {
        Self {
            instance,
            unsent: BTreeMap::new(),
            own: FxHashSet::default(),
            lanes: BTreeMap::new(),
            behind_log: BTreeMap::new(),
            log_deadlines: VecDeque::new(),
            files: BTreeMap::new(),
            bytes: 0,
            next_serial: 0,
            first_unsaved: 0,
            lists: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.unsent.len()
    }

    /// The size of the messages and outputs that are unsent.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn contains(&self, attempt: &AttemptId) -> bool {
        self.own.contains(attempt)
    }

    pub fn attempts(&self) -> impl Iterator<Item = AttemptId> {
        self.own.iter().copied()
    }

    pub fn has_inherited(&self) -> bool {
        self.unsent.first_key_value().is_some_and(|(_, oldest)| matches!(oldest.origin, Origin::Predecessor))
    }

    /// Comes before any result of this instance.
    pub fn inherit(&mut self, instance: &SmolStr, SavedResult { callback, report }: SavedResult, now: i64) {
        let lane = (callback.clone(), instance.clone());
        let serial = self.keep(Unsent { callback, report, since: now, origin: Origin::Predecessor });
        self.lanes.entry(lane).or_default().gathered.push_back(serial);
        self.first_unsaved = self.next_serial;
    }

    pub fn push(&mut self, callback: SmolStr, report: Report, behind_log: bool, now: i64) {
        let attempt = report.attempt;
        self.own.insert(attempt);
        let serial = self.keep(Unsent { callback, report, since: now, origin: Origin::Own { file: None } });
        if behind_log {
            self.behind_log.insert(attempt, serial);
            self.log_deadlines.push_back((now + WAIT_FOR_LOG_MS, attempt));
        } else {
            self.gather(serial);
        }
    }

    /// Lets a result go that waited for its attempt's log.
    pub fn release(&mut self, attempt: &AttemptId) {
        if let Some(serial) = self.behind_log.remove(attempt) {
            self.gather(serial);
        }
    }

    pub fn stored(&mut self, number: u64, outputs: &mut Outputs) {
        let list = self.lanes.values_mut().find_map(|lane| lane.in_flight.take_if(|list| list.number == number));
        for stored in list.iter().flat_map(|list| &list.serials).filter_map(|serial| self.unsent.remove(serial)) {
            self.bytes -= text_len(&stored.report);
            let Origin::Own { file } = stored.origin else { continue };
            self.own.remove(&stored.report.attempt);
            if let Some(file) = file
                && let Some(left) = self.files.get_mut(&file)
            {
                *left -= 1;
                if *left == 0 {
                    self.files.remove(&file);
                    outputs.push_back(Output::Forget { file });
                }
            }
        }
    }

    pub fn expire(&mut self, now: i64, outputs: &mut Outputs) {
        while let Some((_, attempt)) = self.log_deadlines.pop_front_if(|(deadline, _)| *deadline <= now) {
            self.release(&attempt);
        }
        if self.save_at().is_some_and(|at| at <= now) {
            self.save(outputs);
        }
    }

    /// Saves all that is not saved yet, in one file, so that there are at most a few files a second.
    pub fn save(&mut self, outputs: &mut Outputs) {
        let file = std::mem::replace(&mut self.first_unsaved, self.next_serial);
        let mut results = Vec::new();
        for (_, unsent) in self.unsent.range_mut(file..) {
            unsent.origin = Origin::Own { file: Some(file) };
            results.push(SavedResult { callback: unsent.callback.clone(), report: unsent.report.clone() });
        }
        if !results.is_empty() {
            self.files.insert(file, results.len());
            outputs.push_back(Output::Save { file, results });
        }
    }

    pub fn resend_all(&mut self, now: i64) {
        self.lanes.values_mut().filter_map(|lane| lane.in_flight.as_mut()).for_each(|list| list.resend_at = now);
    }

    pub fn send(&mut self, sender: &mut Sender) {
        self.lanes.retain(|(subject, executor), lane| {
            if lane.in_flight.is_none() && !lane.gathered.is_empty() {
                self.lists += 1;
                let serials = take_list(&mut lane.gathered, &self.unsent);
                lane.in_flight = Some(List { number: self.lists, serials, resend_at: sender.now });
            }
            if let Some(list) = lane.in_flight.as_mut().filter(|list| list.resend_at <= sender.now) {
                list.resend_at = sender.now + RESEND_AFTER_MS;
                let results = list.serials.iter().map(|serial| self.unsent[serial].report.clone()).collect();
                sender.outputs.push_back(Output::Callback {
                    subject: subject.clone(),
                    id: sender.message_id(Kind::Callback, list.number),
                    callback: Callback { executor: executor.clone(), results },
                    ticket: sender.ticket(Kind::Callback, list.number),
                });
            }
            lane.in_flight.is_some()
        });
    }

    pub fn next_deadline(&self) -> Option<i64> {
        self.log_deadlines.front().map(|&(deadline, _)| deadline).into_iter().chain(self.save_at()).min()
    }

    pub fn next_send(&self) -> Option<i64> {
        self.lanes.values().filter_map(|lane| Some(lane.in_flight.as_ref()?.resend_at)).min()
    }

    fn save_at(&self) -> Option<i64> {
        self.unsent.range(self.first_unsaved..).next().map(|(_, oldest)| oldest.since + SAVE_AFTER_MS)
    }

    fn keep(&mut self, unsent: Unsent) -> u64 {
        self.bytes += text_len(&unsent.report);
        self.unsent.insert(self.next_serial, Box::new(unsent));
        self.next_serial += 1;
        self.next_serial - 1
    }

    fn gather(&mut self, serial: u64) {
        let lane = (self.unsent[&serial].callback.clone(), self.instance.clone());
        self.lanes.entry(lane).or_default().gathered.push_back(serial);
    }
}

fn text_len(report: &Report) -> usize {
    report.message.len() + report.output.as_ref().map_or(0, String::len)
}

fn take_list(gathered: &mut VecDeque<u64>, unsent: &BTreeMap<u64, Box<Unsent>>) -> Vec<u64> {
    let (mut serials, mut bytes) = (Vec::with_capacity(gathered.len().min(LIST_ITEMS)), 0);
    while serials.len() < LIST_ITEMS
        && bytes < LIST_BYTES
        && let Some(serial) = gathered.pop_front()
    {
        let Report { message, output, .. } = &unsent[&serial].report;
        bytes += REPORT_BYTES + encoded_len(message) + output.as_deref().map_or(0, encoded_len);
        serials.push(serial);
    }
    serials
}
