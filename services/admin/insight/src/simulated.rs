//! Gives simulated journals to a real index, and sets its figures, failures, explanations and alerts against what the
//! simulator knows to have happened.

use std::collections::BTreeMap;

use jetjob_admin_history::{Database, Filter, Names, Pass, Record, queries};
use jetjob_api::{AlertKind, Resolution, Role, Run, Stage, Status, Why, phrases};
use jetjob_messages::{Code, Lang};
use jetjob_protocol::{ClusterInfo, Period, Timestamp, WIRE};
use jetjob_schedule::Tz;
use jetjob_simulator::{Options, TrueRun, Truth, simulate};
use uuid::Uuid;

use crate::alerts::examine::{Evidence, Verdict};
use crate::alerts::raised::Topic;
use crate::alerts::wording::Draft;
use crate::why::case::Case;
use crate::why::explain;
use crate::why::search::{Search, subjects_and_neighbours};

const MINUTE: i64 = 60_000;

/// How often each kind of case came up, so that the test cannot pass by meeting none.
type Met = BTreeMap<&'static str, u32>;

#[test]
fn what_admins_say_is_what_happened() {
    let seeds = std::env::var("SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    let mut met = Met::new();
    let kinds = ["open", "mended", "made up", "dismissed", "two runs", "one run", "alert after a retry", "late result"];
    for seed in 0.. {
        // A change to the engine changes what each seed does, so go on until the rare cases have come.
        match kinds.iter().find(|kind| !met.contains_key(*kind)) {
            Some(kind) => assert!(seed < seeds.max(400), "no seed has: {kind}"),
            None if seed >= seeds => break,
            None => {}
        }
        let Some(truth) = simulate(seed, Options { truth: true, ..Options::default() }).truth else { continue };
        println!("seed {seed}");
        let directory = tempfile::tempdir().unwrap();
        let cluster = ClusterInfo { format: WIRE, id: Uuid::nil(), partitions: truth.partitions, zone: "UTC".into() };
        let index = &mut Database::open(&directory.path().join("index"), &cluster, &Names::default()).unwrap();
        for ((partition, entry), sequence) in truth.journal.iter().zip(1..) {
            index.runs.fold(&index.sql, (Pass::First, sequence), *partition, entry).unwrap();
        }
        check_figures(index, &truth);
        for (place, run) in truth.runs.iter().enumerate() {
            let record = index.run(run.id).unwrap().unwrap();
            let view = index.view(&record).unwrap();
            let same_work = Vec::from_iter(truth.runs.iter().filter(|other| other.work == run.work));
            assert!(run.params.is_none() || view.params == run.params, "{view:?} had {run:?}");
            check_failure(&view, &same_work, &truth, &mut met);
            check_alert(&view, &record, run, &mut met);
            // Most runs are plain successes, and a sample of those will do.
            if same_work.len() > 1 || place % 20 == 0 {
                check_explanation(&why(index, record), run, &same_work, &mut met);
            }
        }
    }
}

#[test]
fn an_index_that_puts_apps_off_ends_up_like_one_that_does_not() {
    let mut rejoined = 0;
    for seed in 0..std::env::var("SEEDS").map_or(25, |seeds| seeds.parse().unwrap()) {
        let Some(truth) = simulate(seed, Options { truth: true, ..Options::default() }).truth else { continue };
        let (directory, mut dice) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(seed));
        let cluster = ClusterInfo { format: WIRE, id: Uuid::nil(), partitions: truth.partitions, zone: "UTC".into() };
        let open = |name| Database::open(&directory.path().join(name), &cluster, &Names::default()).unwrap();
        let fold = |index: &mut Database, pass, sequence: u64| {
            let (partition, entry) = &truth.journal[sequence as usize - 1];
            index.runs.fold(&index.sql, (pass, sequence), *partition, entry).unwrap();
            *if pass == Pass::First { &mut index.runs.place.sequence } else { &mut index.runs.put_off.sequence } =
                sequence;
        };
        let (mut plain, mut strained, last) = (open("plain"), open("strained"), truth.journal.len() as u64);
        for sequence in 1..=last {
            fold(&mut plain, Pass::First, sequence);
            fold(&mut strained, Pass::First, sequence);
            if let Some(run) = dice.choice(&truth.runs).filter(|_| dice.u8(..20) == 0) {
                strained.runs.put_off(run.job.app().into());
            }
            for _ in 0..if sequence == last { u64::MAX } else { dice.u64(..5).pow(2) / 4 } {
                strained.runs.rejoin();
                let (next, is_over) = (strained.runs.put_off.sequence + 1, strained.runs.put_off.apps.is_empty());
                if is_over {
                    break;
                }
                fold(&mut strained, Pass::Second, next);
                rejoined += u32::from(next == sequence);
            }
            if dice.u8(..200) == 0 {
                strained.commit().unwrap();
                drop(strained);
                strained = open("strained");
            }
        }
        let contents = |index: &mut Database| {
            let records = index.runs(&Filter { limit: usize::MAX / 2, ..Filter::default() }).unwrap().0;
            let of_record = |record: &Record| {
                let (job, all_time) = (record.head().job, Some((Timestamp(0), Timestamp::MAX)));
                let count = |kind| queries::count_incidents(index, job, kind, 0, i64::MAX).unwrap();
                let counts = [AlertKind::Failed, AlertKind::Skipped, AlertKind::Waiting].map(count);
                (index.view(record).unwrap(), index.evidence(job, all_time).unwrap(), counts)
            };
            Vec::from_iter(records.iter().map(of_record))
        };
        let (plain, strained) = (contents(&mut plain), contents(&mut strained));
        assert_eq!(plain.len(), strained.len(), "seed {seed}");
        plain.iter().zip(&strained).for_each(|(plain, strained)| assert_eq!(plain, strained, "seed {seed}"));
    }
    assert!(rejoined > 25);
}

/// Each figure equals the runs that ended in its minute, and the list that it opens.
fn check_figures(index: &mut Database, truth: &Truth) {
    let all = index.runs(&Filter { limit: usize::MAX / 2, ..Filter::default() }).unwrap().0;
    let mut minutes = Vec::from_iter(all.iter().filter_map(|record| Some(record.head().ended_at?.0 / MINUTE * MINUTE)));
    minutes.sort_unstable();
    minutes.dedup();
    let mut skipped = 0;
    for from in minutes.into_iter().map(Timestamp) {
        let ((tally, _), through) =
            (index.tallies(|_| true, from, Period(MINUTE), 1).unwrap().remove(0), from + (MINUTE - 1));
        for status in jetjob_admin_history::STATUSES.into_iter().filter(|status| status.has_ended()) {
            let filter =
                Filter { status: Some(status), ended: Some((from, through)), limit: 100_000, ..Filter::default() };
            let listed = index.runs(&filter).unwrap().0;
            let figure = tally.outcomes[&status.to_string()];
            assert_eq!(figure, listed.iter().map(|it| it.skipped().map_or(1, |ticks| ticks.count)).sum::<u64>());
            let real = truth.runs.iter().filter(|run| run.status == status && (from..=through).contains(&run.ended_at));
            match status {
                Status::Skipped => skipped += figure,
                _ => assert_eq!(figure, real.count() as u64, "{status} at {from}"),
            }
        }
    }
    assert_eq!(skipped, truth.skipped_ticks);
}

fn check_failure(view: &Run, same_work: &[&TrueRun], truth: &Truth, met: &mut Met) {
    let was_killed = view.reason.as_ref().is_some_and(|reason| reason.code == Code::Killed);
    let has_failed = matches!(view.status, Status::Failed | Status::TimedOut | Status::Lost) && !was_killed;
    assert_eq!(view.unresolved || view.resolution.is_some(), has_failed, "{view:?}");
    let successes = || same_work.iter().filter(|run| run.status == Status::Succeeded);
    let kind = match &view.resolution {
        _ if !has_failed && view.attempts.iter().any(|attempt| attempt.lost_at.is_some()) => "late result",
        _ if !has_failed => return,
        None => {
            assert!(successes().all(|run| Some(run.ended_at) <= view.ended_at), "{view:?} is open after {same_work:?}");
            "open"
        }
        Some(Resolution::Mended { run_id, .. }) => {
            assert!(successes().any(|run| run.id == *run_id), "{view:?} is not mended by any of {same_work:?}");
            "mended"
        }
        Some(Resolution::MadeUp { run_id, .. }) => {
            let later = truth.runs.iter().find(|run| run.id == *run_id).unwrap();
            assert_eq!((later.status, later.job.name()), (Status::Succeeded, &view.job[..]));
            assert!(later.due > view.tick() || later.due.or(view.tick()).is_none(), "{view:?} by {later:?}");
            "made up"
        }
        Some(Resolution::Dismissed { .. }) => "dismissed",
    };
    *met.entry(kind).or_default() += 1;
}

fn check_alert(view: &Run, record: &Record, run: &TrueRun, met: &mut Met) {
    let (Some((number, executor)), true) = (&run.last_failure, view.unresolved) else { return };
    let draft = Draft {
        topic: &Topic::Job(run.job.clone(), AlertKind::Failed),
        stage: Stage::First,
        since: run.ended_at,
        now: run.ended_at,
        count: 1,
        verdict: Verdict::Wrong,
        evidence: &Evidence::Incident(run.id, Some(Box::new(record.clone()))),
        waiting_reason: None,
        zone: Tz::UTC,
    };
    let (_, text) = draft.words(Lang::En);
    assert!(text.contains(&format!("That was attempt {number}, on {executor}.")), "{text} is of {run:?}");
    *met.entry(if *number > 1 { "alert after a retry" } else { "alert" }).or_default() += 1;
}

fn check_explanation(why: &Why, run: &TrueRun, same_work: &[&TrueRun], met: &mut Met) {
    assert!(why.summary.contains(&phrases::status(Lang::En, run.status)), "{why:?} is of {run:?}");
    let has_two = same_work.iter().filter(|run| run.params.is_some()).count() > 1;
    assert_eq!(why.summary.contains("run twice"), has_two, "{why:?} is of {same_work:?}");
    let advises_rerun = why.advice.iter().any(|advice| advice.contains("jetjob run rerun"));
    assert!(!advises_rerun || same_work.iter().all(|run| run.status != Status::Succeeded), "{why:?}");
    *met.entry(if has_two { "two runs" } else { "one run" }).or_default() += 1;
}

fn why(index: &mut Database, record: Record) -> Why {
    let (key, id, due) = (record.head().job.clone(), record.head().id, record.work().due);
    let about = due.unwrap_or(record.head().created_at);
    let mut search = Search::of(key.clone(), about);
    (search.due, search.focus) = (due, Some(id));
    search.run(index).unwrap();
    let runs = search.found.values().map(|record| index.view(record).unwrap()).collect();
    let (subjects, neighbours) = subjects_and_neighbours(runs, Some(id), due);
    let case = Case {
        id: key.clone(),
        key,
        role: Role::Operator,
        now: about + 10 * MINUTE,
        zone: Tz::UTC,
        cluster_zone: Tz::UTC,
        rules: Default::default(),
        retention: Period(Timestamp::MAX.0),
        cut_through: None,
        at: None,
        due,
        versions: Vec::new(),
        gaps: Vec::new(),
        subjects,
        focus: Some(id),
        neighbours,
        upstream: Vec::new(),
        has_hidden_upstream: false,
        tenures: Vec::new(),
        state: Some(Default::default()),
        duplicates: None,
        hindrance: None,
        is_index_behind: false,
    };
    explain(&case, Lang::En)
}
