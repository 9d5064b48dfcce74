use std::fs;

use jetjob_api::{Item, Page, Run, Status};
use jetjob_messages::Code;
use jetjob_sdk::Context;
use jetjob_testkit::json;
use serde_json::Value;

use crate::shop::*;

fn step(after: &[&str], source: &str) -> Value {
    json!({"after": after, "script": shell(source)})
}

fn statuses(run: &Run) -> String {
    Vec::from_iter(run.steps.iter().map(|step| format!("{} {}", step.name, step.status))).join(", ")
}

impl Shop {
    fn words(&self, name: &str) -> Vec<String> {
        self.marks(name).into_iter().map(|mark| mark.word).collect()
    }
}

#[tokio::test]
async fn a_failed_fan_out_is_resumed_on_a_new_admin_and_repeats_only_the_item_that_failed() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    shop.executor("mail", "m").start();
    let mut each = step(
        &["list"],
        r#"mark $JETJOB_ITEM; echo "on $JETJOB_ITEM"; [ $JETJOB_ITEM != 2 -o -e mended.gate ] || exit 1
           echo "$((JETJOB_ITEM * 10))" > "$JETJOB_OUTPUT""#,
    );
    each["for_each"] = json!("list");
    let mut send = step(&["each"], r#"mark "$JETJOB_STEP $1 $(cat "$JETJOB_INPUTS")"; echo sent"#);
    send["app"] = json!("mail");
    let mut tidy = step(&["send"], "mark tidy");
    tidy["when"] = json!("always");
    let list = step(&[], r#"mark list; echo '[1, 2, 3]' > "$JETJOB_OUTPUT""#);
    shop.save("close", json!({"params": "june", "steps": {"list": list, "each": each, "send": send, "tidy": tidy}}))
        .await;

    let run = shop.run_until("close", Status::Failed).await;
    assert_eq!(statuses(&run), "list succeeded, each failed, send skipped, tidy succeeded");
    assert_says(why(&run), &["step each", "item 1"]);
    let id = run.id;
    let failed: Page<Item> = shop.api().get(&format!("/api/v1/runs/{id}/steps/each/items?status=failed")).await.parse();
    assert_eq!(Vec::from_iter(failed.items.iter().map(|item| &item.item)), [2]);
    assert_says(&shop.jetjob(&format!("run show {id}")).await.success().stdout, &["list", "each", "failed", "tidy"]);

    shop.admin.kill();
    shop.admin().start().await;
    shop.open_gate("mended");
    shop.jetjob(&format!("run resume {id} --wait")).await.success();
    let words = shop.words("close");
    assert_eq!(sorted(&words[..5]), ["1", "2", "3", "list", "tidy"]);
    assert_eq!(words[5..], ["2", r#"send june {"each":[10,20,30]}"#]);
    assert_eq!(shop.marks("close")[6].executor, "m");
    let run = shop.until(&id.to_string(), Status::Succeeded).await;
    assert_eq!((&run.steps[1].output, run.steps[1].attempts.len()), (&json!([10, 20, 30]), 4));
    assert_eq!(shop.api().runs("shop/close").await.len(), 1);

    let log = async |of: &str| shop.jetjob(&format!("run logs {id} --step {of}")).await.success().stdout;
    let (item, send) = (log("each --item 1").await, log("send").await);
    assert_eq!((item.matches("on 2").count(), item.matches("on ").count(), send.contains("sent")), (2, 2, true));

    shop.jetjob(&format!("run resume {id} --from send --wait")).await.success();
    assert_eq!(shop.words("close")[7..], [&words[6], "tidy"]);
    assert_refused(&shop.jetjob(&format!("run resume {id}")).await, 4, &["no step of the run has failed"]);
    assert_refused(&shop.jetjob(&format!("run resume {id} --from snd")).await, 3, &["no step snd"]);
}

#[tokio::test]
async fn an_admin_that_dies_in_mid_run_repeats_no_step_and_a_kill_ends_every_item() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let mut each = step(&["left", "right"], "mark item; echo $$ >> pids; hold never");
    (each["for_each"], each["max_parallel"]) = (json!("left"), json!(2));
    let branch = step(&[], r#"mark $JETJOB_STEP; hold go; echo '[1, 2, 3]' > "$JETJOB_OUTPUT""#);
    let mut last = step(&["each"], "mark last");
    last["when"] = json!("always");
    shop.save("close", json!({"steps": {"left": branch, "right": branch, "each": each, "last": last}})).await;
    let id = shop.run("close").await;
    shop.wait_for_marks("close", 2).await;
    shop.admin.kill();
    shop.open_gate("go");
    shop.admin().start().await;
    shop.wait_for_lines("pids", 2).await;

    shop.jetjob(&format!("run kill {id}")).await.success();
    let run = shop.until_reason(&id, Status::Cancelled, Code::Killed).await;
    assert_eq!(statuses(&run), "left succeeded, right succeeded, each cancelled, last cancelled");
    assert_eq!(sorted(shop.words("close")), ["item", "item", "left", "right"]);
    for pid in shop.lines("pids") {
        assert!(nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.parse().unwrap()), None).is_err());
    }
}

#[tokio::test]
async fn ten_thousand_items_each_run_once_and_their_outputs_keep_their_order() {
    let shop = Shop::open().await;
    let dir = shop.path("");
    let executor = shop
        .embedded("a")
        .handler("list", async |context: Context| Ok(context.set_output(Vec::from_iter(0..10_000))?))
        .handler("double", move |context: Context| {
            mark(&dir, &context, "ran");
            async move { Ok(context.set_output(context.item::<u32>()? * 2)?) }
        })
        .handler("check", async |context: Context| {
            Ok(context.set_output(context.input::<Vec<u32>>("each")?.into_iter().eq((0..20_000).step_by(2)))?)
        });
    let _served = serve(executor);
    let each = json!({"after": "list", "for_each": "list", "handler": "double"});
    let steps = json!({"list": {"handler": "list"}, "each": each, "check": {"after": "each", "handler": "check"}});
    shop.save("wide", json!({"steps": steps})).await;
    let id = shop.run("wide").await;
    shop.wait_for_lines("wide.marks", 10_000).await;
    assert_eq!(shop.until(&id, Status::Succeeded).await.steps[2].output, true);
    // The run goes back into the journal in pieces. On a busy machine, the answer is only that the request is stored.
    shop.jetjob(&format!("run resume {id} --from check")).await.success();
    shop.api().wait_for_run(&id, |run| run.actions.len() == 1).await;
    let check = shop.until(&id, Status::Succeeded).await.steps.remove(2);
    assert_eq!((check.output, check.attempts.len()), (json!(true), 2));
    let mut keys = sorted(shop.marks("wide").into_iter().map(|mark| mark.key));
    assert_eq!(keys.len(), 10_000);
    keys.dedup();
    assert_eq!(keys.len(), 10_000);
}

#[tokio::test]
async fn a_scripts_bad_output_fails_by_name_and_the_step_can_be_marked() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let gives = |command: &str| step(&[], &format!(r#"{command} > "$JETJOB_OUTPUT""#));
    let mut each = step(&["word"], "mark $JETJOB_ITEM");
    each["for_each"] = json!("word");
    let (large, prose, word) = (gives("seq 100000"), gives("echo all done"), gives(r#"echo '"east"'"#));
    shop.save("bad", json!({"steps": {"large": large, "prose": prose, "word": word, "each": each}})).await;
    let run = shop.run_until("bad", Status::Failed).await;
    let codes = Vec::from_iter(run.steps.iter().map(|step| step.reason.as_ref().unwrap().code));
    assert_eq!(codes, [Code::OutputTooLarge, Code::OutputNotJson, Code::OutputNotAList, Code::Condition]);

    let mark = async |rest: &str| shop.jetjob(&format!("run mark-succeeded {} {rest}", run.id)).await;
    assert_refused(&mark("word").await, 2, &["word", "not a JSON list"]);
    for rest in ["large", "prose", "word --output [7] --wait"] {
        mark(rest).await.success();
    }
    assert_eq!(shop.words("bad"), ["7"]);
}

#[tokio::test]
async fn a_run_waits_with_a_reason_for_the_tick_that_it_needs_on_another_partition() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.admin().start().await;
    let partition =
        |name: &str| format!("shop/{name}").parse::<jetjob_protocol::JobKey>().unwrap().partition(PARTITIONS);
    let far = (0..).map(|number| format!("report-{number}")).find(|name| partition(name) != partition("day")).unwrap();
    let daily = |hour: u32| json!({"schedule": {"cron": format!("0 0 {hour} * * ?")}, "paused": true});
    shop.save_script("day", "mark ran", daily(1)).await;
    let mut report = daily(2);
    report["needs"] = json!(["day"]);
    shop.save_script(&far, "mark ran", report).await;
    let backfill = async |job: &str, due: &str| {
        shop.jetjob(&format!("job backfill shop/{job} --from {due} --to {due} --before-created")).await.success()
    };
    backfill("day", "2024-06-01T01:00:00Z").await;
    shop.wait_for_marks("day", 1).await;
    backfill(&far, "2024-06-02T02:00:00Z").await;
    let id = shop.runs(&far, |runs| !runs.is_empty()).await[0].id.to_string();
    shop.api().wait_for_run(&id, |run| why(run).contains("shop/day, whose tick at 2024-06-02T01:00:00Z")).await;
    assert_says(&shop.jetjob(&format!("why {id}")).await.success().stdout, &["jetjob why shop/day"]);
    assert_eq!(shop.marks(&far), []);
    backfill("day", "2024-06-02T01:00:00Z").await;
    shop.until(&id, Status::Succeeded).await;
}

#[tokio::test]
async fn a_workflow_goes_through_plan_apply_and_export_and_a_bad_one_names_its_step() {
    let shop = Shop::open().await;
    let yaml =
        "app: shop\nname: close\nsteps:\n  a: {script: {language: shell, file: a.sh}}\n  b: {after: [a], handler: b}\n";
    fs::write(shop.path("a.sh"), "echo from a file\n").unwrap();
    let apply = async |verb: &str, yaml: &str| {
        fs::write(shop.path("close.yaml"), yaml).unwrap();
        shop.jetjob(&format!("{verb} -f close.yaml")).await
    };
    apply("apply", yaml).await.success();
    let exported = shop.jetjob("export").await.success().stdout;
    assert_says(&exported, &["from a file"]);
    assert_says(&apply("apply", &exported).await.success().stdout, &["shop/close unchanged"]);
    let plan = apply("plan", &yaml.replace("handler: b", "handler: b, retries: 2")).await;
    assert_says(&plan.stdout, &["steps.b.retries"]);
    assert_refused(
        &apply("apply", &yaml.replace("[a]", "[aa]")).await,
        2,
        &["close.yaml", "steps.b.after", "no step `aa`"],
    );
}
