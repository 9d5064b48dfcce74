use super::*;
use crate::newest::KEPT_PER_JOB;

impl Bench {
    fn expire(&mut self, horizon: Timestamp) {
        while self.database.expire(horizon, Timestamp::MAX).unwrap() {}
        self.database.expire(horizon, Timestamp::MAX).unwrap();
    }

    fn of_job(&mut self, job: &str) -> Vec<Run> {
        self.list(Filter { job: Some(job.into()), limit: 100, ..Filter::default() })
    }
}

#[test]
fn storage_levels_off_and_a_busy_job_does_not_push_out_a_rare_one() {
    let jobs = ["app/busy", "app/monthly", "app/stuck"];
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&jobs));
    jobs.iter().for_each(|job| bench.save_job(job, true));
    let monthly: Vec<Uuid> = (0..5).map(|_| journal.run("app/monthly", Status::Succeeded).id).collect();
    let stuck = journal.run("app/stuck", Status::Running);
    bench.fold(&journal.entries);
    let (kept, mut sizes) = (bench.of_job("monthly")[..KEPT_PER_JOB].to_vec(), Vec::new());
    for round in 0..8 {
        for _ in 0..100 {
            journal.wait(1000);
            journal.run("app/busy", Status::Succeeded);
        }
        bench.fold(&journal.entries);
        bench.expire(journal.now - MINUTE);
        bench.database.commit().unwrap();
        sizes.push(["runs", "texts", "placements", "hint_groups"].map(|table| bench.count(table)));
        if round == 3 {
            bench = bench.restart();
        }
    }
    assert_eq!(sizes[7][0], sizes[2][0]);
    assert!((1..4).all(|table| sizes[7][table] < 2 * sizes[1][table]), "{sizes:?}");
    assert_eq!(bench.of_job("busy").len(), 61);
    assert_eq!((bench.of_job("monthly"), kept[0].id), (kept, monthly[4]));
    assert_eq!(bench.run(stuck).unwrap().status, Status::Running);

    journal.end(stuck, Status::Succeeded);
    bench.fold(&journal.entries);
    assert_eq!(bench.run(stuck).unwrap().attempts[0].executor, "worker-1");
}

#[test]
fn retention_counts_from_the_end_of_a_run() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    bench.save_job("app/job", true);
    let long = journal.run("app/job", Status::Running);
    (0..9).for_each(|_| _ = journal.run("app/job", Status::Succeeded));
    journal.wait(10 * MINUTE);
    journal.end(long, Status::Succeeded);
    bench.fold(&journal.entries);
    bench.expire(journal.now - MINUTE);
    assert!(bench.run(long).is_some());
    bench.expire(journal.now + 1);
    assert_eq!((bench.run(long), bench.all().len()), (None, KEPT_PER_JOB));
}

#[test]
fn a_deleted_jobs_last_runs_go_once_they_expire() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    bench.save_job("app/job", false);
    journal.run("app/job", Status::Succeeded);
    bench.fold(&journal.entries);
    bench.expire(START);
    assert_eq!(bench.all().len(), 1);
    bench.expire(START + 1);
    assert_eq!(bench.all(), []);
}

#[test]
fn history_goes_on_after_a_jump_of_the_clock_is_undone() {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    bench.save_job("app/job", true);
    for horizon in [START + 1000 * MINUTE, START - MINUTE] {
        for _ in 0..120 {
            journal.wait(1);
            journal.run("app/job", Status::Succeeded);
        }
        bench.fold(&journal.entries);
        bench.expire(horizon);
    }
    assert_eq!(bench.of_job("job").len(), 120 + KEPT_PER_JOB);
}

#[test]
fn a_full_index_takes_from_the_largest_app_and_leaves_each_job_its_latest_runs_and_failures() {
    let jobs = ["loud/busy", "loud/monthly", "quiet/job"];
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&jobs));
    jobs.iter().for_each(|job| bench.save_job(job, true));
    bench.database.limit_to(1 << 20);
    let monthly = journal.run("loud/monthly", Status::Succeeded);
    let failed = Vec::from_iter((0..5).map(|_| (journal.wait(1), journal.run("loud/busy", Status::Failed).id).1));
    for _ in 0..40 {
        let folded = journal.entries.len() * usize::from(bench.count("runs") > 0);
        journal.run("quiet/job", Status::Succeeded);
        for _ in 0..250 {
            journal.wait(1);
            journal.run("loud/busy", Status::Succeeded);
        }
        bench.fold(&journal.entries[folded..]);
        bench.expire(START - MINUTE);
        assert!(jetjob_admin_sqlite::used_bytes(&bench.database.sql).unwrap() <= 1 << 20);
    }
    assert_eq!(bench.of_job("job").len(), 40);
    assert_eq!(ids(&bench.of_job("monthly")), [monthly.id]);
    let failures = bench.list(Filter { status: Some(Status::Failed), limit: 9, ..Filter::default() });
    assert_eq!(ids(&failures), [failed[4], failed[3], failed[2]]);
    assert!((1000..5000).contains(&bench.of_job("busy").len()));
    let cuts = ["loud/busy", "quiet/job"].map(|job| bench.database.cut_of(&key(job)).is_some());
    assert_eq!(cuts, [true, false]);
}
