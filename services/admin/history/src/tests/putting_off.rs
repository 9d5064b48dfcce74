//! The second pass meets a journal that was trimmed meanwhile.

use super::*;

#[test]
fn a_gap_in_the_second_pass_costs_only_the_apps_that_were_put_off_before_it() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["loud/job", "later/job", "quiet/job"]));
    let fold = |bench: &mut Bench, pass, entries: &[Entry]| {
        for entry in entries {
            let (runs, sequence) = (&mut bench.database.runs, entry.batch + 1);
            runs.fold(&bench.database.sql, (pass, sequence), 0, entry).unwrap();
            runs.place.sequence = runs.place.sequence.max(sequence);
        }
    };
    fold(&mut bench, Pass::First, &journal.entries);
    bench.database.runs.put_off("loud".into());
    let [loud, quiet] = ["loud/job", "quiet/job"].map(|job| journal.run(job, Status::Running));
    let kept_from = journal.entries.len();
    let later = journal.run("later/job", Status::Running);
    fold(&mut bench, Pass::First, &journal.entries[1..]);
    bench.database.runs.put_off("later".into());
    let read = journal.entries.len();
    journal.end(later, Status::Failed);
    let snapshot = journal.snapshot();
    journal.end(loud, Status::Succeeded);
    fold(&mut bench, Pass::First, &journal.entries[read..]);
    let statuses = |bench: &mut Bench| [loud, later, quiet].map(|run| bench.run(run).map(|run| run.status));
    assert_eq!(statuses(&mut bench), [None, Some(Status::Running), Some(Status::Running)]);

    let mut bench = bench.restart();
    assert_eq!(bench.database.runs.fit(Pass::Second, 0, &journal.entries[kept_from]), Fit::AfterGap);
    bench.database.runs.seed(&bench.database.sql, (Pass::Second, kept_from as u64 + 1), 0, snapshot).unwrap();
    fold(&mut bench, Pass::Second, &journal.entries[kept_from..]);
    bench.database.runs.rejoin();
    assert_eq!(statuses(&mut bench), [Status::Succeeded, Status::Failed, Status::Running].map(Some));
    assert!(bench.database.runs.put_off.apps.is_empty());
    assert_eq!(bench.run(later).unwrap().attempts.len(), 1);
}
