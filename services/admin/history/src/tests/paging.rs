use super::*;
use crate::jobs;
use crate::record::STATUSES;

#[test]
fn every_filter_pages_through_exactly_its_runs_newest_first() {
    let jobs = ["a/x", "a/y", "b/x", "b/z"];
    let (mut bench, mut journal, mut dice) = (Bench::new(), Journal::new(&jobs), fastrand::Rng::with_seed(2));
    let mut made = Vec::new();
    for step in 0..400 {
        let (job, status) = (jobs[dice.usize(..jobs.len())], STATUSES[dice.usize(..7)]);
        made.push((journal.now, journal.run(job, status), key(job), status));
        // The clock is set back once, so that segments overlap in time.
        journal.wait(if step == 200 { -100_001 } else { dice.i64(0..2) * 1000 });
    }
    bench.fold(&journal.entries);
    made.sort_by_key(|(at, run, ..)| std::cmp::Reverse((*at, run.number)));

    for app in [None, Some("a"), Some("none")] {
        for job in [None, Some("x"), Some("z")] {
            for status in [None, Some(Status::Running), Some(Status::Failed), Some(Status::Skipped)] {
                let wanted = made.iter().filter(|(_, _, its, its_status)| {
                    app.is_none_or(|app| app == its.app())
                        && job.is_none_or(|job| job == its.name())
                        && status.is_none_or(|status| status == *its_status)
                });
                let (app, job) = (app.map(String::from), job.map(String::from));
                let filter = Filter {
                    apps: app.map(|app| vec![app]),
                    job,
                    status,
                    limit: dice.usize(1..40),
                    ..Filter::default()
                };
                assert_eq!(ids(&bench.list(filter.clone())), Vec::from_iter(wanted.map(|it| it.1.id)), "{filter:?}");
            }
        }
    }
    assert!(bench.database.runs.table.segments(None).len() > 5);
    assert!(made.iter().all(|(_, run, _, status)| bench.run(*run).unwrap().status == *status));
    assert_eq!(bench.run(journal.next()), None);
}

#[test]
fn a_run_is_listed_once_and_only_under_its_latest_status() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    let (corrected, skip) = (journal.run("app/job", Status::Lost), journal.next());
    for count in 1..120 {
        journal.skip("app/job", skip, START, count);
        bench.fold(&journal.entries);
        bench.database.commit().unwrap();
    }
    journal.correct(corrected, Status::Succeeded);
    bench.fold(&journal.entries);
    let mut bench = bench.restart();
    let mut listed =
        |status| ids(&bench.list(Filter { job: Some("job".into()), status, limit: 1, ..Filter::default() }));
    assert_eq!(listed(None), [skip.id, corrected.id]);
    assert_eq!((listed(Some(Status::Lost)), listed(Some(Status::Succeeded))), (vec![], vec![corrected.id]));
}

#[test]
fn one_admins_cursor_serves_on_another() {
    let (mut one, mut other, mut journal) = (Bench::new(), Bench::new(), Journal::new(&["app/job"]));
    for _ in 0..9 {
        journal.run("app/job", Status::Running);
        other.fold(&journal.entries);
        other.database.commit().unwrap();
    }
    one.fold(&journal.entries);
    let filter = Filter { limit: 4, ..Filter::default() };
    let (_, before) = one.database.runs(&filter).unwrap();
    assert_eq!(other.list(Filter { before, ..filter }), one.all()[4..]);
}

#[test]
fn jobs_are_listed_counted_and_suggested_without_the_deleted_ones() {
    let mut bench = Bench::new();
    for job in ["a/one", "a/two", "a/gone", "a-b/x", "a0/x", "b/statements", "a/one", "c/gone"] {
        bench.save_job(job, true);
    }
    ["a/gone", "c/gone", "c/never"].iter().for_each(|job| bench.save_job(job, false));
    let sql = &bench.database.sql;
    let page = |app: Option<&str>, after: Option<&str>, limit| {
        let selection = jobs::Selection { apps: app.map(|app| vec![app.into()]), ..Default::default() };
        let (jobs, has_more) = jobs::page(&bench.database, &selection, after.map(key).as_ref(), limit).unwrap();
        (jobs.iter().map(|(key, _)| key.to_string()).collect::<Vec<_>>().join(" "), has_more)
    };
    assert_eq!(page(Some("a"), None, 2), ("a/one a/two".into(), false));
    assert_eq!(page(None, None, 2), ("a-b/x a/one".into(), true));
    assert_eq!(page(None, Some("a/one"), 9), ("a/two a0/x b/statements".into(), false));
    let counts = [("a", 2), ("a-b", 1), ("a0", 1), ("b", 1)].map(|(app, jobs)| (app.to_string(), jobs));
    assert_eq!(jobs::counts(sql).unwrap(), counts.into());
    assert_eq!(jobs::near(sql, &key("b/statments"), |_| true).unwrap().as_deref(), Some("b/statements"));
    assert_eq!(jobs::near(sql, &key("a/goner"), |_| true).unwrap(), None);
}

#[test]
fn open_runs_are_found_with_no_write() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    let ended = journal.run("app/job", Status::Succeeded);
    let waiting = Vec::from_iter((0..5001).map(|_| journal.create("app/job")))[5000];
    bench.fold(&journal.entries);
    assert!(bench.database.run(ended.id).unwrap().is_some());
    assert_eq!(bench.run(waiting).unwrap().status, Status::Waiting);
    assert_eq!((bench.all().len(), bench.count("runs"), bench.count("open_runs")), (5002, 1, 0));
    assert_eq!(bench.database.crowded(), [(key("app/job"), 5001)]);
}

#[test]
fn a_job_is_looked_at_only_when_one_of_its_runs_may_be_past_a_limit() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    bench.save_job("app/job", true);
    let run = journal.create("app/job");
    bench.fold(&journal.entries);
    let due = |bench: &Bench, at| bench.database.runs.open.to_look_at(at, 10).count();
    assert_eq!(bench.database.overdue(START + 1000).unwrap(), []);
    assert_eq!([5 * MINUTE, 5 * MINUTE + 1].map(|after| due(&bench, START + after)), [0, 1]);
    assert_eq!(bench.database.overdue(START + 6 * MINUTE).unwrap(), [(key("app/job"), jetjob_api::AlertKind::Waiting)]);
    journal.start(run);
    bench.fold(&journal.entries);
    assert_eq!(bench.database.overdue(START + 7 * MINUTE).unwrap(), []);
    assert_eq!(due(&bench, START + 8 * MINUTE), 0);
    bench.save_job("app/job", true);
    assert_eq!(due(&bench, START + 8 * MINUTE), 1, "an edit may have changed its limits");
}
