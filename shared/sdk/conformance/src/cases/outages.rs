//! Results and handlers while NATS is away, or is not the one it was.

use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use jetjob_messages::Code;
use jetjob_protocol::subjects::{self, READ_CLUSTER};
use jetjob_testkit::{Messages, NatsConfig, Run, Status, json};

use crate::case::{Case, start_admin};
use crate::evidence::{EVIDENCE, Event};
use crate::program::DATA_DIR;
use crate::wire::{CALLBACKS, Message, Said, message_id};

/// NATS clients give up after 60 tries unless they are told otherwise.
const MANY_TRIES: u64 = 62;

pub async fn outage(case: &Case<'_>) {
    case.start(&[]).await;
    let short = case.hold("first", json!({}), json!({"message": "done meanwhile"})).await;
    let long = case.hold("second", json!({}), json!({})).await;
    case.proxy.cut();
    case.release("first");
    case.wait_for(Event::End, &short).await;
    case.allow(Duration::from_secs(14), || case.proxy.refused() >= MANY_TRIES).await;
    case.proxy.heal();
    assert_eq!(case.expect_once(&short).await.attempts[0].message, "done meanwhile", "the result's message");
    case.release("second");
    case.expect_once(&long).await;
    case.expect_working().await;
    case.expect_once(&case.submit(json!({"route": "first"}), json!({})).await).await;
}

pub async fn lost_acks(case: &Case<'_>) {
    case.start(&[]).await;
    let acks = || Messages::replies_to(CALLBACKS);
    // Two answers are lost, two have an error, and two have `seq` 0.
    case.proxy.drop_messages(acks().first(2));
    case.proxy.rewrite_messages(acks().first(6), |_| br#"{"stream":"S","seq":0}"#.into());
    case.proxy.rewrite_messages(acks().first(4), |_| br#"{"error":{"code":503},"stream":"S","seq":7}"#.into());
    let run = case.submit(json!({}), json!({})).await;
    for (sends, after) in [(3, "silence"), (5, "a reply with an `error`"), (7, "a reply with `seq` 0")] {
        let what = format!("the result to be sent again after {after}");
        case.until(&what, async || (case.wire.on_subject(0, CALLBACKS).len() >= sends).then_some(())).await;
    }
    case.heartbeats(1, "a heartbeat that holds nothing, after a `duplicate`", |beat| beat.holding.is_empty()).await;
    case.expect_once(&run).await;
    let sent = case.wire.on_subject(0, CALLBACKS);
    let ids: HashSet<_> = sent.iter().map(message_id).collect();
    assert!(ids.len() == 1, "one result was sent under several IDs: {ids:?}");
}

/// Returns a run whose handler has ended while NATS was away.
async fn end_in_outage(case: &Case<'_>) -> String {
    let run = case.hold("go", json!({}), json!({"message": "kept-on-disk"})).await;
    case.proxy.cut();
    case.release("go");
    case.wait_for(Event::End, &run).await;
    run
}

async fn expect_saved_result(case: &Case<'_>, run: &str) {
    let what = "the next process to send the saved result";
    case.wait_for_run(what, run, |run| run.status.has_ended()).await;
    assert_eq!(case.expect_once(run).await.attempts[0].message, "kept-on-disk", "the saved result's message");
}

fn holds_text(path: &Path, text: &str) -> bool {
    fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
        || fs::read_dir(path).into_iter().flatten().flatten().any(|entry| holds_text(&entry.path(), text))
}

/// Puts something where the data directory was, although the program may have been quicker to make it again.
async fn put_in_place(case: &Case<'_>, put: impl Fn() -> io::Result<()>) {
    let tried = async || put().inspect_err(|_| _ = fs::remove_dir_all(case.path(DATA_DIR))).ok();
    case.until("the data directory's place to be free", tried).await;
}

pub async fn restart(case: &Case<'_>) {
    let first = case.start(&[]).await;
    let unfinished = case.hold("never", json!({}), json!({})).await;
    // A file in the directory's place refuses writes, as a full disk does.
    let (data, aside) = (case.path(DATA_DIR), case.path("aside"));
    fs::rename(&data, &aside).expect("the program has made its data directory");
    put_in_place(case, || fs::write(&data, "")).await;
    let finished = end_in_outage(case).await;
    case.allow(Duration::from_secs(2), || first.mentions(&["only in memory"])).await;
    fs::remove_file(&data).expect("the file can be removed");
    put_in_place(case, || fs::rename(&aside, &data)).await;
    // The files are the SDK's own matter, so the text may never show.
    case.allow(Duration::from_secs(10), || holds_text(data.as_ref(), "kept-on-disk")).await;
    first.kill();
    case.proxy.heal();

    let unstored = case.proxy.drop_messages(Messages::to_server(CALLBACKS));
    let mark = case.wire.mark();
    case.start(&[]).await;
    case.until("the next process to keep sending the saved result", async || (unstored.hits() >= 3).then_some(()))
        .await;
    let is_early = case.wire.heartbeats(mark).iter().any(|beat| !beat.replaces.is_empty());
    assert!(!is_early, "a heartbeat had `replaces` before the dead instance's results were stored");
    unstored.lift();
    expect_saved_result(case, &finished).await;
    case.wait_for_run("`replaces` to name the dead instance", &unfinished, |run| run.status.has_ended()).await;
    case.expect_end(&unfinished, Status::Lost, Some(Code::ExecutorReplaced)).await;
}

pub async fn deleted(case: &Case<'_>) {
    let first = case.start(&[]).await;
    let (data, printed) = (case.path(DATA_DIR), first.output().len());
    let times_said = || first.output().split_off(printed).to_lowercase().matches("deleted").count();
    let delete = async |bin: &str| {
        let before = times_said();
        // In one step, since the program makes it again at any moment.
        fs::rename(&data, case.path(bin)).and_then(|()| fs::remove_dir_all(case.path(bin))).expect("it is there");
        let has_said = async || (times_said() > before).then_some(());
        case.until("the executor to say that its data directory was deleted", has_said).await;
    };
    let unfinished = case.hold("never", json!({}), json!({})).await;
    delete("idle").await;
    case.expect_refusal("a data directory that was made again", &[], &["director"]).await;

    let finished = end_in_outage(case).await;
    case.allow(Duration::from_secs(10), || holds_text(data.as_ref(), "kept-on-disk")).await;
    delete("with-a-result").await;
    first.kill();
    case.proxy.heal();
    case.start(&[]).await;
    expect_saved_result(case, &finished).await;
    case.expect_end(&unfinished, Status::Lost, Some(Code::ExecutorReplaced)).await;
}

pub async fn taken_over(case: &Case<'_>) {
    let first = case.start(&[]).await;
    let run = case.hold("go", json!({}), json!({})).await;
    // The directory becomes a link to one that another executor has locked.
    let (data, other) = (case.path(DATA_DIR), case.path("other"));
    let second = case.start(&[("JETJOB_DATA_DIR", &other)]).await;
    fs::rename(&data, case.path("gone")).expect("the program has made its data directory");
    put_in_place(case, || symlink(&other, &data)).await;
    let has_said = async || first.mentions(&["only in memory"]).then_some(());
    case.until("the executor to say that results are kept `only in memory`", has_said).await;

    // The first is alive. Any trace of it in the directory would now have it named as dead.
    first.freeze();
    second.kill();
    case.start(&[]).await;
    let naming = async || case.wire.heartbeats(0).into_iter().find(|beat| !beat.replaces.is_empty());
    let beat = case.until("`replaces` to name the dead instance", naming).await;
    first.thaw();
    assert_eq!(beat.replaces, [second.listed().instance.clone()], "the instances that `replaces` names");
    case.release("go");
    case.expect_once(&run).await;
}

pub async fn shutdown(case: &Case<'_>) {
    let first = case.start(&[]).await;
    let params = json!({"wait_for": case.path("go"), "output": ["东区"]});
    let workflow = case.submit_steps(case.app, json!({"only": {"params": params}})).await;
    case.wait_for(Event::Start, &workflow).await;
    let run = end_in_outage(case).await;
    case.wait_for(Event::End, &workflow).await;
    first.terminate();
    case.expect_orderly_exit(&first).await;
    case.proxy.heal();
    case.start(&[]).await;
    expect_saved_result(case, &run).await;
    assert_eq!(case.expect_once(&workflow).await.steps[0].output, json!(["东区"]), "the saved result's output");
}

pub async fn lease(case: &Case<'_>) {
    case.start(&[]).await;
    let run = case.hold("never", json!({"on_disconnect": "cancel", "lost_after": "9s"}), json!({})).await;
    let is_stopped = || !case.evidence(Event::Stop, &run).is_empty();
    // Past the point where the first lease runs low.
    case.allow(Duration::from_secs(7), is_stopped).await;
    assert!(!is_stopped(), "the handler was stopped although NATS was there");

    // Nothing is closed, so only the missing acknowledgements tell.
    case.proxy.black_hole();
    let connections = case.proxy.connections();
    case.expect_stop(&run, "disconnected").await;
    case.wait_for(Event::End, &run).await;
    let written = fs::metadata(case.path(EVIDENCE)).and_then(|file| file.modified()).expect("files have times");
    let ended_at = written.duration_since(UNIX_EPOCH).expect("the clock is set").as_millis() as i64;
    let has_dialled = async || (case.proxy.connections() > connections).then_some(());
    case.until("the executor to give the silent connection up, and dial again", has_dialled).await;
    case.proxy.cut();
    case.proxy.heal();
    let is_reported = |run: &Run| run.attempts[0].reason.as_ref().is_some_and(|why| why.code == Code::Disconnected);
    let lost_at = case.wait_for_run("the outcome `disconnected`", &run, is_reported).await.attempts[0].lost_at;
    assert!(lost_at.is_none_or(|at| ended_at <= at.0), "the handler still ran when its attempt was declared lost");
}

pub async fn other_cluster(case: &Case<'_>) {
    let other = case.second_cluster(NatsConfig::default()).await;
    start_admin(other, &[]).await;
    let program = case.start(&[]).await;
    let run = case.hold("go", json!({}), json!({})).await;
    let (mark, printed) = (case.wire.mark(), program.output().len());
    let asked = async |mark, times| {
        let has_asked = async || (case.wire.on_subject(mark, READ_CLUSTER).len() >= times).then_some(());
        case.until("the executor to keep asking which cluster this is", has_asked).await;
    };
    case.proxy.redirect(other.nats());
    asked(mark, 2).await;

    // By now, whatever the client library had queued has gone out.
    let mark = case.wire.mark();
    case.release("go");
    case.wait_for(Event::End, &run).await;
    let (start, callback) = (subjects::start(case.app, 0), subjects::callback(case.app, 0));
    let offers = json!([{"attempt": "0-1-0-1", "handler": "work"}]);
    let trigger = json!({"trigger": {"start": start, "callback": callback, "offers": offers}});
    let client = other.nats().client().await;
    client.publish(program.directives(), trigger.to_string().into()).await.expect("NATS takes the message");
    let misdirected = |Message { raw, said }: &Message| {
        matches!(said, Said::Pull | Said::Start(_) | Said::Heartbeat(_) | Said::Results(_)).then(|| raw.subject.clone())
    };
    // Longer than the time between heartbeats.
    case.allow(Duration::from_secs(3), || !case.wire.pick(mark, misdirected).is_empty()).await;
    asked(mark, 1).await;
    let sent = case.wire.pick(mark, misdirected);
    assert!(sent.is_empty(), "the executor sent to another cluster: {sent:?}");
    let said = program.output().split_off(printed).to_lowercase();
    assert!(said.contains("cluster"), "the executor did not say that it had reached another cluster");

    case.proxy.redirect(case.cluster().nats());
    case.expect_once(&run).await;
    case.expect_working().await;
}
