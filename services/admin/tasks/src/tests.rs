use jetjob_engine::task::{Draft, REMEMBERED_MS, Record, Task, Wish, number_at};
use jetjob_protocol::requests::TaskStatus::{self, Cancelled, Fired, Pending, Unknown};
use jetjob_protocol::{JobKey, Timestamp};
use tempfile::TempDir;
use uuid::Uuid;

use crate::Copy;

const START: Timestamp = Timestamp(1_800_000_000_000);

fn job() -> JobKey {
    "shop/close".parse().unwrap()
}

fn open(dir: &TempDir, name: &str) -> Copy {
    Copy::open(&dir.path().join(name), Uuid::nil(), Default::default()).unwrap()
}

fn set(key: &str, after: i64) -> Wish {
    let (key, at) = (key.into(), START + after);
    Wish::Set(Task { key, status: Pending, at, since: START, by: "me".into(), params: None, pool_key: None })
}

fn cancel(key: &str) -> Wish {
    Wish::Cancel(key.into(), None)
}

/// An owner's copy, and all that it has written.
struct Log {
    copy: Copy,
    records: Vec<Record>,
}

impl Log {
    fn draft(&self, now: Timestamp) -> Draft {
        Draft::new(number_at(now).max(self.copy.known.lock().end(3).1 + 1))
    }

    fn store(&mut self, draft: Draft) {
        self.records.push(draft.record);
        self.copy.take(3, self.records.len() as u64, self.records.last()).unwrap();
    }

    fn round(&mut self, now: i64, request: u64, wishes: &[Wish]) -> Vec<TaskStatus> {
        let (mut draft, taken_at) = (self.draft(START + now), self.copy.known.lock().taken_at(request));
        draft.record.requests.extend(taken_at.is_none().then_some(request));
        let grant =
            |wish: &Wish| draft.grant(&job(), wish.clone(), self.copy.get(&job(), wish.key()).unwrap(), taken_at);
        let statuses = wishes.iter().map(grant).map(|(task, _)| task.status).collect();
        self.copy.due(&job(), START + now, 100).unwrap().into_iter().for_each(|due| drop(draft.fire(due)));
        self.store(draft);
        statuses
    }
}

fn state(copy: &Copy, keys: &str) -> (Vec<TaskStatus>, u64) {
    let status = |key| copy.get(&job(), key).unwrap().map_or(Unknown, |found| found.task.status);
    let statuses = keys.split(' ').map(status).collect();
    (statuses, copy.known.lock().pending(&job()))
}

#[test]
fn of_a_change_and_a_firing_one_wins_and_a_repeat_changes_nothing() {
    let dir = TempDir::new().unwrap();
    let mut log = Log { copy: open(&dir, "a"), records: Vec::new() };
    let first = [set("a", 10), set("b", 10), set("c", 10), set("d", 99)];
    assert_eq!(log.round(0, 1, &first), [Pending; 4]);
    assert_eq!(log.round(10, 2, &[cancel("a"), set("b", 50), cancel("x")]), [Cancelled, Pending, Unknown]);
    assert_eq!(log.round(11, 3, &[cancel("c"), set("c", 50), cancel("a")]), [Fired, Fired, Cancelled]);
    assert_eq!(log.round(12, 1, &first), [Pending; 4]);
    assert_eq!(log.round(12, 3, &[set("c", 50)]), [Fired]);
    assert_eq!(state(&log.copy, "a b c d"), (vec![Cancelled, Pending, Fired, Pending], 2));
    let run = log.copy.fired_after(3, 0).unwrap()[0].run_id();
    assert_eq!(log.round(13, 4, &[Wish::Cancel("c".into(), Some(run)), set("a", 20)]), [Cancelled, Pending]);
    let pending = log.copy.pending(&job(), (START, 0), 9).unwrap();
    assert_eq!(Vec::from_iter(pending.iter().map(|it| it.task.key.as_str())), ["a", "b", "d"]);
}

#[test]
fn a_cleaned_log_gives_a_new_copy_and_one_that_was_away_the_same_tasks() {
    let dir = TempDir::new().unwrap();
    let mut log = Log { copy: open(&dir, "a"), records: Vec::new() };
    let far = 9 * REMEMBERED_MS;
    log.round(0, 1, &[set("kept", far), set("cancelled", far), set("fired", 5)]);
    log.round(1, 2, &[cancel("cancelled")]);
    log.round(5, 3, &[]);
    log.round(6, 4, &[]);
    let (now, fired) = (START + 2 * REMEMBERED_MS, log.copy.fired_after(3, 0).unwrap()[0].number);
    for (written, left) in [(0, Fired), (fired, Unknown)] {
        while let mut draft = log.draft(now)
            && log.copy.clean(3, &mut draft, (now, written)).unwrap()
        {
            log.store(draft);
        }
        assert_eq!(state(&log.copy, "kept cancelled fired"), (vec![Pending, Unknown, left], 1));
    }
    let first = log.copy.first_needed(3).unwrap();
    assert_eq!(first, 4);
    for (name, had) in [("new", 0), ("away", 1)] {
        let mut copy = open(&dir, name);
        for (record, sequence) in log.records.iter().zip(1..).filter(|(_, it)| *it <= had || *it >= first) {
            copy.take(3, sequence, Some(record)).unwrap();
        }
        copy.commit().unwrap();
        drop(copy);
        let copy = open(&dir, name);
        assert_eq!(state(&copy, "kept cancelled fired"), (vec![Pending, Unknown, Unknown], 1));
        assert_eq!(copy.known.lock().bytes("shop"), log.copy.known.lock().bytes("shop"));
    }
}
