//! What a handler is given, and what becomes of its results and its log.

use jetjob_api::LogEntry;
use jetjob_messages::Code;
use jetjob_protocol::limits::RESULT_BYTES;
use jetjob_protocol::wire::{LogSource, Outcome, Progress};
use jetjob_testkit::{Messages, Run, Status, json};

use crate::case::Case;
use crate::evidence::Event;
use crate::program::NAME;
use crate::wire::{LOGS, STARTS};

pub async fn context(case: &Case<'_>) {
    let program = case.start(&[]).await;
    let (listed, api) = (program.listed(), case.cluster().api());
    let mut handlers = listed.handlers.clone();
    handlers.sort();
    assert_eq!(handlers, ["block", "noop", "work"], "the heartbeat's `handlers`");
    assert_eq!((listed.name.as_str(), listed.slots), (NAME, 64), "the heartbeat's `name`, and `slots` by default");
    assert!(listed.sdk.contains('/'), "the heartbeat's `sdk` is {:?}, and not like rust/0.1.0", listed.sdk);

    let child = case.save_job(json!({}), json!({})).await;
    let params = json!({"message": "for the child"});
    let fields = json!({"schedule": {"cron": "0 0 0 1 1 ?"}, "children": [child]});
    let (job, due) = (case.save_job(fields, params.clone()).await, "2020-01-01T00:00:00Z");
    let run = api.run_now_with(&job, json!({"scheduled_at": due})).await;
    let ended = case.expect_once(&run).await;
    let start = case.wait_for(Event::Start, &run).await;
    assert_eq!((start.attempt, start.executor.as_str()), (1, NAME), "the attempt's number and the executor's name");
    assert_eq!((start.job.as_ref(), start.params), (Some(&job), Some(params.to_string())), "the job and params");
    assert_eq!(start.scheduled_at, ended.scheduled_at, "the due time");
    assert_eq!(start.idempotency_key, Some(format!("{job}/{due}/0")), "the idempotency key");
    assert_eq!(start.fencing_token, Some(ended.attempts[0].fencing_token), "the fencing token");
    assert_eq!(start.parent_result, None, "the parent of a run by hand");
    assert_eq!(start.traceparent, None, "the `traceparent` while tracing is off");
    let of_child = async || case.all_evidence().into_iter().find(|line| line.job.as_ref() == Some(&child));
    let start = case.until("the child to start", of_child).await;
    assert_eq!(start.parent_result.as_deref(), Some("for the child"), "the parent's result");

    let is_warned = |run: Run| run.warnings.iter().any(|warning| warning.code == Code::ShardIgnored);
    let sharded = case.submit(json!({"shards": 3}), json!({})).await;
    assert!(!is_warned(case.expect_success(&sharded).await), "`shard_ignored` is set, but the handler read its shard");
    let starts = case.evidence(Event::Start, &sharded);
    let mut shards: Vec<_> = starts.iter().map(|start| start.shard_index.zip(start.shard_total)).collect();
    shards.sort();
    assert_eq!(shards, [Some((0, 3)), Some((1, 3)), Some((2, 3))], "the shards' indexes and totals");
    assert_eq!(starts[0].scheduled_at, None, "the due time of a run that has none");
    let careless = case.submit(json!({"shards": 2}), json!({"ignore_shard": true})).await;
    assert!(is_warned(case.expect_success(&careless).await), "`shard_ignored` is not set for an unread shard");

    const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
    case.proxy.rewrite_messages(Messages::replies_to(STARTS), |reply| {
        let traced = format!(r#""traceparent":"{TRACEPARENT}","fencing_token""#);
        String::from_utf8_lossy(reply).replace(r#""fencing_token""#, &traced).into()
    });
    let start = case.wait_for(Event::Start, &case.submit(json!({}), json!({})).await).await;
    assert_eq!(start.traceparent.as_deref(), Some(TRACEPARENT), "the grant's `traceparent`");
}

pub async fn zoned(case: &Case<'_>) {
    case.start(&[("TZ", "America/Los_Angeles")]).await;
    let expect = async |what: &str, local: Option<&str>, tz: Option<&str>| {
        let job = case.save_job(json!({"schedule": {"cron": "0 2 1 * *", "tz": "Asia/Shanghai"}}), json!({})).await;
        let run = case.cluster().api().run_now_with(&job, json!({"scheduled_at": "2020-11-30T18:00:00Z"})).await;
        let start = case.wait_for(Event::Start, &run).await;
        assert_eq!((start.scheduled_local.as_deref(), start.tz.as_deref()), (local, tz), "{what}");
        assert!(start.scheduled_date.is_none_or(|date| Some(&*date) == local.map(|it| &it[..10])), "the date: {what}");
        assert_eq!(start.scheduled_at, case.expect_once(&run).await.scheduled_at, "the due time: {what}");
    };
    expect("the local time and the zone", Some("2020-12-01T02:00:00+08:00"), Some("Asia/Shanghai")).await;

    let (local, tz) = ("2020-11-30T14:30:00-03:30", "America/Newly_Named");
    let renamed = case.proxy.rewrite_messages(Messages::replies_to(STARTS), |reply| {
        let reply = String::from_utf8_lossy(reply).replace("Asia/Shanghai", "America/Newly_Named");
        reply.replace("2020-12-01T02:00:00+08:00", "2020-11-30T14:30:00-03:30").into()
    });
    expect("a zone that only the admin knows", Some(local), Some(tz)).await;
    renamed.lift();

    case.proxy.rewrite_messages(Messages::replies_to(STARTS), |reply| {
        String::from_utf8_lossy(reply).replace("scheduled_local", "unknown").replace(r#""tz""#, r#""other""#).into()
    });
    expect("a grant of an admin that sends no zone", None, None).await;
}

pub async fn outcomes(case: &Case<'_>) {
    case.start(&[]).await;
    let ending = async |end| case.submit(json!({"retries": 1}), json!({"end": end, "message": "no paper"})).await;
    for (end, status, code, starts) in [
        ("succeed", Status::Succeeded, None, &[1][..]),
        ("fail", Status::Failed, Some(Code::HandlerFailed), &[1, 2]),
        ("give_up", Status::Failed, Some(Code::GaveUp), &[1]),
    ] {
        let run = ending(end).await;
        let message = &case.expect_end(&run, status, code).await.attempts[0].message;
        assert!(message.contains("no paper"), "after `{end}`, the message is {message:?}");
        let numbers: Vec<_> = case.evidence(Event::Start, &run).iter().map(|start| start.attempt).collect();
        assert_eq!(numbers, starts, "the attempts that started, with `{end}` and one retry");
    }
    case.submit(json!({}), json!({"end": "later", "after_ms": 3_600_000})).await;
    let later = async || case.wire.reports().into_iter().find(|report| report.outcome == Outcome::Later);
    assert_eq!(case.until("the outcome `later`", later).await.after_ms, Some(3_600_000), "its `after_ms`");
    case.expect_success(&case.submit(json!({"handler": "noop"}), json!({})).await).await;
}

pub async fn throwing(case: &Case<'_>) {
    case.start(&[]).await;
    let neighbour = case.hold("go", json!({}), json!({})).await;
    let run = case.submit(json!({}), json!({"end": "throw", "message": "out of ink"})).await;
    let message = &case.expect_end(&run, Status::Failed, Some(Code::HandlerFailed)).await.attempts[0].message;
    assert!(message.contains("out of ink"), "the result's message is {message:?}, without what was thrown");
    case.expect_logged(&run, "out of ink").await;
    case.wait_for_log("a trace of several lines", &run, |lines| lines.len() > 1).await;
    case.release("go");
    case.expect_once(&neighbour).await;
}

pub async fn chinese(case: &Case<'_>) {
    let (name, text) = ("东区 执行器", "每月对账单 \"𠮷\" 🧾 <&> \\ %s {0}");
    let program = case.start(&[("JETJOB_NAME", name), ("LC_ALL", "C.UTF-8")]).await;
    assert_eq!(program.listed().name, name, "the executor's name");
    let run = case.hold("go", json!({}), json!({"log": text, "message": text, "progress": 40})).await;
    let shown = |run: &Run| run.attempts.first().and_then(|attempt| attempt.progress.clone());
    let progress = shown(&case.wait_for_run("progress in a heartbeat", &run, |run| shown(run).is_some()).await);
    assert_eq!(progress, Some(Progress { percent: 40, message: text.into() }), "the progress");
    // The handler still runs: a log must not wait for the result.
    case.expect_logged(&run, text).await;
    case.release("go");
    assert_eq!(case.expect_once(&run).await.attempts[0].message, text, "the result's message");
}

pub async fn oversized(case: &Case<'_>) {
    case.start(&[]).await;
    let run = case.submit(json!({}), json!({"message": "账🧾", "message_times": 300_000})).await;
    let message = &case.expect_once(&run).await.attempts[0].message;
    let mark = message.trim_start_matches(['账', '🧾']);
    assert!(message.len() - mark.len() > RESULT_BYTES / 2, "only {} bytes of the message were kept", message.len());
    assert!(!mark.is_empty(), "the message was cut with no mark at its end");
    assert!(!mark.contains('\u{fffd}'), "the message was cut inside a character");

    // Each takes six times its size as JSON, and all wait for the same list.
    let shards = 16;
    let params = json!({"message": "\u{1}", "message_times": RESULT_BYTES, "wait_for": case.path("go")});
    let run = case.submit(json!({"shards": shards}), params).await;
    case.until("all shards to start", async || (case.starts(&run) == shards).then_some(())).await;
    case.proxy.cut();
    case.release("go");
    case.until("all shards to end", async || (case.evidence(Event::End, &run).len() == shards).then_some(())).await;
    case.proxy.heal();
    case.expect_success(&run).await;
}

pub async fn logs(case: &Case<'_>) {
    case.start(&[("JETJOB_LOG_LIMIT", "128KiB")]).await;
    let own = |lines: &[LogEntry]| -> Vec<String> {
        lines.iter().filter(|line| line.source != LogSource::Executor).map(|line| line.text.clone()).collect()
    };
    case.proxy.drop_messages(Messages::to_server(LOGS).first(1));
    case.proxy.drop_messages(Messages::replies_to(LOGS).first(1));
    let many = case.hold("go", json!({}), json!({"log": "a line", "log_times": 1500})).await;
    case.wait_for_log("1,500 lines, though a list and an answer were lost,", &many, |lines| own(lines).len() >= 1500)
        .await;
    case.release("go");
    case.expect_once(&many).await;
    assert_eq!(own(&case.cluster().api().logs(&many).await).len(), 1500, "the number of lines in the log");

    let text = "账🧾".repeat(6000);
    let long = case.submit(json!({}), json!({"log": text})).await;
    case.wait_for_log("all of a line of 42,000 bytes", &long, |lines| own(lines).concat().contains(&text)).await;

    let bar = case.submit(json!({}), json!({"log": "a\r\n\r\n\r 50%\r100%\r\r\nb\r"})).await;
    let lines = case.wait_for_log("a progress bar", &bar, |lines| own(lines).concat().contains('b')).await;
    assert_eq!(own(&lines), ["a", "", " 50%", "100%", "b"], "the lines of a text with carriage returns");

    let flood = case.submit(json!({}), json!({"log": "x".repeat(1000), "log_times": 500})).await;
    case.expect_once(&flood).await;
    let ends_in_note = |lines: &[LogEntry]| lines.last().is_some_and(|line| line.source == LogSource::Executor);
    let lines = case.wait_for_log("a last line with the source `executor`", &flood, ends_in_note).await;
    let kept = own(&lines).concat().len();
    assert!((100_000..=128 * 1024).contains(&kept), "with a limit of 128 KiB, {kept} bytes of the log were kept");
}
