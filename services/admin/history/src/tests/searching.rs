use jetjob_api::{ByHand, Cause};
use jetjob_engine::fact::Origin;

use super::*;

#[test]
fn words_find_exactly_their_runs_whether_open_ended_or_past_retention() {
    let jobs = ["a/x", "a/y", "b/x"];
    let (mut bench, mut journal, mut dice) = (Bench::new(), Journal::new(&jobs), fastrand::Rng::with_seed(3));
    jobs.iter().for_each(|job| bench.save_job(job, true));
    let with_params = Job { params: "Region=East".into(), ..job_named("a/y") };
    journal.write(vec![Fact::JobSaved { job: Arc::new(with_params), id: None, revision: 2, since: START }]);
    for step in 0..1500 {
        let (job, run) = (key(jobs[dice.usize(..3)]), journal.next());
        let by_hand = dice.bool().then(|| ByHand {
            by: ["ann", "anna"][dice.usize(..2)].into(),
            note: Some(format!("ticket {}", step % 7)),
            params: dice.bool().then(|| "region=WEST".into()),
            ..ByHand::default()
        });
        let origin = Some(Box::new(Origin { cause: Cause::ByHand, by_hand, ..Origin::default() }));
        let revision = if job.name() == "y" { 2 } else { 1 };
        let created =
            Created { run: run.number, id: run.id, job, due: None, shards: 1, source: Source::Command, origin };
        let holder = Arc::new(Holder { instance: "i".into(), name: format!("Worker-{}", step % 12).into(), nonce: 1 });
        let attempts = vec![Start { attempt: run.attempt(), token: journal.next().number, revision }];
        journal.write(vec![Fact::Created(created), Fact::Started { holder, routing: None, attempts }]);
        if dice.u8(..10) > 0 {
            let status = [Status::Succeeded, Status::Failed][dice.usize(..2)];
            let message =
                ["SocketTimeoutException", "账单已发送", "a\0b", ""][dice.usize(..4)].to_owned() + &step.to_string();
            let ending = Ending { message, ..ending(status) };
            journal.write(vec![Fact::Finished { attempt: run.attempt(), ending, retry_at: None }, ended(run, status)]);
        }
        journal.wait(if step == 5 { 10 * MINUTE } else { 1 });
        if step == 5 || step == 700 {
            bench.fold(&journal.entries);
            while bench.database.expire(START + MINUTE, journal.now).unwrap() {}
            bench = bench.restart();
            bench.database.runs.table.segment_writes = 600;
        }
    }
    bench.fold(&journal.entries);

    let records = bench.database.runs(&Filter { limit: 2000, ..Filter::default() }).unwrap().0;
    let all = Vec::from_iter(records.iter().map(|record| bench.database.view(record).unwrap()));
    let text = |run: &Run| {
        let (by_hand, attempt) = (run.by_hand.clone().unwrap_or_default(), &run.attempts[0]);
        let parts = [
            run.params.clone(),
            by_hand.note,
            Some(by_hand.by),
            Some(attempt.message.clone()),
            Some(attempt.executor.clone()),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(" ").to_lowercase()
    };
    let mut hits = 0;
    for words in
        ["timeout", "EAST", "region", "west 账单", "east timeout ann", "worker-1", "ticket 3", "1499", "absent"]
    {
        for (app, job, status) in [(None, None, None), (Some("a"), Some("y"), None), (None, None, Some(Status::Failed))]
        {
            let has_words = |run: &Run| words.to_lowercase().split(' ').all(|word| text(run).contains(word));
            let fits = |run: &&Run| {
                app.is_none_or(|app| app == run.app)
                    && job.is_none_or(|job| job == run.job)
                    && status.is_none_or(|it| it == run.status)
            };
            let wanted = Vec::from_iter(all.iter().filter(fits).filter(|run| has_words(run)).map(|run| run.id));
            let (apps, job) = (app.map(|app| vec![app.into()]), job.map(String::from));
            let filter = Filter { apps, job, status, words: words.parse().unwrap(), limit: 97, ..Filter::default() };
            assert_eq!(ids(&bench.list(filter.clone())), wanted, "{filter:?}");
            hits += wanted.len();
        }
    }
    assert!(hits > 2000, "{hits}");
    let exact = Filter { executor: Some("Worker-1".into()), by: Some("ann".into()), limit: 9, ..Filter::default() };
    let is_exact =
        |run: &&Run| run.attempts[0].executor == "Worker-1" && run.by_hand.as_ref().is_some_and(|it| it.by == "ann");
    assert_eq!(ids(&bench.list(exact)), Vec::from_iter(all.iter().filter(is_exact).map(|run| run.id)));
}
