use super::*;

#[test]
fn a_snapshot_gives_open_runs_and_each_jobs_last_results() {
    let mut journal = Journal::new(&["app/monthly", "app/long"]);
    let monthly = journal.run("app/monthly", Status::Failed);
    let long = journal.run("app/long", Status::Running);
    let (snapshot, trimmed) = (journal.snapshot(), journal.entries.len());
    journal.end(long, Status::Succeeded);

    let mut bench = Bench::new();
    bench.seed(snapshot);
    assert_eq!(bench.run(long).unwrap().status, Status::Running);
    bench.fold(&journal.entries[trimmed..]);
    let (monthly, long) = (bench.run(monthly).unwrap(), bench.run(long).unwrap());
    assert_eq!((monthly.status, monthly.warnings[0].code), (Status::Failed, Code::Trimmed));
    assert_eq!((long.status, long.attempts.len()), (Status::Succeeded, 1));
}

#[test]
fn entries_from_before_the_snapshot_add_detail_and_undo_nothing() {
    let mut journal = Journal::new(&["app/a", "app/b", "app/c"]);
    let early = journal.create("app/a");
    let trimmed = journal.entries.len();
    journal.start(early);
    let (whole, open) = (journal.run("app/b", Status::Succeeded), journal.run("app/c", Status::Running));
    let snapshot = journal.snapshot();
    journal.end(early, Status::Succeeded);
    journal.end(open, Status::Succeeded);

    let (mut bench, mut complete) = (Bench::new(), Bench::new());
    bench.seed(snapshot);
    for entry in journal.entries[trimmed..].chunks(1) {
        bench.fold(entry);
        assert_eq!(bench.run(whole).unwrap().status, Status::Succeeded);
        assert_eq!([early, open].map(|run| bench.run(run).unwrap().attempts.len()), [1, 1]);
        bench.database.commit().unwrap();
    }
    complete.fold(&journal.entries);
    assert_eq!(bench.all(), complete.all());
}

#[test]
fn a_restart_before_the_snapshot_is_reached_doubles_no_attempt() {
    let mut journal = Journal::new(&["app/job"]);
    let run = journal.run("app/job", Status::Running);
    let mut bench = Bench::new();
    bench.seed(journal.snapshot());
    bench.fold(&journal.entries[1..2]);
    let mut bench = bench.restart();
    bench.fold(&journal.entries[2..]);
    assert_eq!(bench.run(run).unwrap().attempts.len(), 1);
}

#[test]
fn a_run_that_ended_in_a_trimmed_part_does_not_stay_running() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/busy", "app/rare", "app/known"]));
    let known = journal.run("app/known", Status::Succeeded);
    let (busy, rare) = (journal.run("app/busy", Status::Running), journal.run("app/rare", Status::Running));
    bench.fold(&journal.entries);
    let mut bench = bench.restart();
    journal.end(busy, Status::Succeeded);
    journal.end(rare, Status::TimedOut);
    let later = journal.run("app/busy", Status::Succeeded);

    bench.seed(journal.snapshot());
    assert_eq!(ids(&bench.all()), [later.id, rare.id, known.id]);
    assert_eq!(bench.run(rare).unwrap().status, Status::TimedOut);
    assert_eq!(bench.run(known).unwrap().attempts.len(), 1);
}
