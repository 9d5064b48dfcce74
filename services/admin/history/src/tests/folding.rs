use jetjob_api::{ByHand, Cause};
use jetjob_engine::fact::{Origin, Target};
use jetjob_engine::state::Phase;

use super::*;
use crate::codec;
use crate::record::Record;

#[test]
fn a_run_shows_each_step_with_no_commit_between() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    let run = journal.create("app/job");
    bench.fold(&journal.entries);
    assert_eq!(bench.run(run).unwrap().status, Status::Waiting);
    journal.start(run);
    bench.fold(&journal.entries);
    assert_eq!(bench.run(run), Some(journal.state.runs[&run.number].view()));
    journal.end(run, Status::Failed);
    bench.fold(&journal.entries);
    let shown = bench.run(run).unwrap();
    assert_eq!((shown.status, shown.attempts.len(), shown.attempts[0].message.as_str()), (Status::Failed, 1, "done"));
    assert_eq!(bench.all(), [shown]);
}

#[test]
fn a_quick_run_is_written_once_and_small() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["billing/statements"]));
    journal.run("billing/statements", Status::Succeeded);
    bench.fold(&journal.entries);
    let before = bench.database.sql.total_changes();
    journal.run("billing/statements", Status::Succeeded);
    bench.fold(&journal.entries);
    assert_eq!(bench.database.sql.total_changes() - before, 1);
    let bytes: i64 = bench.database.sql.query_row("SELECT max(length(body)) FROM runs", [], |row| row.get(0)).unwrap();
    assert!(bytes < 100, "{bytes}");
}

#[test]
fn every_part_of_a_run_survives_its_encoding() {
    let mut journal = Journal::new(&["app/job"]);
    let made = journal.run("app/job", Status::Lost);
    let mut run = journal.state.runs[&made.number].clone();
    let by_hand = Some(ByHand { by: "root".into(), params: Some("a\n\"b".into()), ..ByHand::default() });
    run.origin = Some(Box::new(Origin { cause: Cause::ByHand, by_hand, ..Origin::default() }));
    (run.stop, run.due) = (Some(Why::Killed { by: "root".into() }.into()), Some(Timestamp::MAX));
    let mut other = run.shards[0].clone();
    let routing = other.attempts[0].routing.take().unwrap();
    (other.serial, other.phase) = (u32::MAX, Phase::RetryAt(START + 5));
    other.target = Some(Box::new(Target { instance: "other".into(), routing }));
    other.attempts.push(jetjob_engine::state::Attempt {
        overdue: true,
        token: 1,
        ended: None,
        ..other.attempts[0].clone()
    });
    run.shards.push(other);

    let (record, mut bytes) = (Record::Run(run), Vec::new());
    codec::encode(&record, &mut bytes, |_| Ok(None)).unwrap();
    let decode = |bytes: &[u8]| codec::decode(bytes, |id| anyhow::bail!("no placement {id}"));
    assert_eq!(decode(&bytes).unwrap(), record);
    assert!((0..bytes.len()).all(|length| decode(&bytes[..length]).is_err()));
}

#[test]
fn a_late_result_corrects_a_run_that_is_only_on_disk() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    let run = journal.run("app/job", Status::Lost);
    bench.fold(&journal.entries);
    let mut bench = bench.restart();
    journal.wait(MINUTE);
    journal.correct(run, Status::Succeeded);
    bench.fold(&journal.entries);
    let shown = bench.run(run).unwrap();
    assert_eq!((shown.status, shown.attempts[0].status), (Status::Succeeded, Status::Succeeded));
    assert_eq!(shown.attempts[0].lost_at, Some(START));
    assert_eq!(bench.list(Filter { status: Some(Status::Lost), limit: 9, ..Filter::default() }), []);
}

#[test]
fn a_skip_that_grows_stays_one_record() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    let record = journal.next();
    for count in 1..=200 {
        journal.skip("app/job", record, START, count);
        journal.wait(1000);
    }
    bench.fold(&journal.entries);
    assert_eq!(ids(&bench.all()), [record.id]);
    assert_eq!(bench.run(record).unwrap().skipped.unwrap().count, 200);
}

#[test]
fn crashes_and_restarts_at_any_point_give_the_same_history() {
    let (mut journal, mut dice) = (Journal::new(&["app/job"]), fastrand::Rng::with_seed(1));
    let mut open = Vec::new();
    for _ in 0..150 {
        open.push(journal.run("app/job", Status::Running));
        journal.wait(dice.i64(0..3));
        if dice.u8(..4) > 0 {
            let run = open.swap_remove(dice.usize(..open.len()));
            journal.end(run, [Status::Succeeded, Status::Lost][dice.usize(..2)]);
        }
    }
    let (mut steady, mut shaken) = (Bench::new(), Bench::new());
    steady.fold(&journal.entries);
    for end in (0..journal.entries.len()).step_by(17) {
        shaken.fold(&journal.entries[..end]);
        shaken = if dice.bool() { shaken.restart() } else { Bench::open(shaken.close()) };
    }
    shaken.fold(&journal.entries);
    assert_eq!(steady.all().len(), 150);
    assert_eq!(shaken.all(), steady.all());
}

#[test]
fn runs_of_a_millisecond_that_comes_round_again_are_both_kept() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    let first = journal.run("app/job", Status::Succeeded);
    journal.counter = first.number + (1 << 20) - 1;
    let second = journal.run("app/job", Status::Failed);
    bench.fold(&journal.entries);
    assert_eq!(ids(&bench.all()), [second.id, first.id]);
}

#[test]
fn an_entry_is_told_from_a_repeat_a_gap_and_a_fork() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    journal.run("app/job", Status::Succeeded);
    assert_eq!(bench.fit(&journal.entries[1]), Fit::AfterGap);
    bench.fold(&journal.entries[..2]);
    let fits = [1, 2, 3].map(|batch| bench.fit(&journal.entries[batch]));
    assert_eq!(fits, [Fit::Repeat, Fit::Next, Fit::AfterGap]);
    let takeover = Some(Takeover { admin: "other".into(), follows: Some(journal.entries[0].position()) });
    assert_eq!(bench.fit(&Entry { epoch: 2, takeover, ..journal.entries[0].clone() }), Fit::Diverged);
}
