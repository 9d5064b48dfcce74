//! Each command that `why` and `doctor` advise is run as it stands, by the one who asked.

use jetjob_api::{Diagnosis, Status, Why};
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Output, json, run};

use crate::shop::*;

pub const FAILS_UNTIL_MENDED: &str = "mark \"$JETJOB_PARAMS\"; [ -e mended.gate ] || { echo 'locked' >&2; exit 3; }";

struct Asker<'a> {
    shop: &'a Shop,
    token: String,
}

impl<'a> Asker<'a> {
    async fn with(shop: &'a Shop, role: &str) -> Self {
        let made = shop.api().post("/api/v1/tokens", json!({"name": role, "roles": {"shop": role}})).await.success();
        Self { shop, token: made.body["token"].as_str().unwrap().into() }
    }

    async fn jetjob(&self, words: &str) -> Output {
        let mut command = self.shop.command(&Vec::from_iter(words.split(' ')));
        command.env("JETJOB_TOKEN", &self.token);
        run(command).await
    }

    /// Returns the commands, and all that they printed.
    async fn follow(&self, advice: &str) -> (Vec<String>, String) {
        let commands =
            Vec::from_iter(advice.split('`').filter_map(|part| part.strip_prefix("jetjob ")).map(String::from));
        let mut printed = String::new();
        for command in &commands {
            printed += &self.jetjob(command).await.success().stdout;
        }
        (commands.iter().map(|command| Vec::from_iter(command.split(' ').take(2)).join(" ")).collect(), printed)
    }

    async fn follow_why(&self, subject: &str) -> (Vec<String>, String) {
        let why: Why = self.jetjob(&format!("why {subject} --json")).await.success().json();
        self.follow(&why.advice.join("\n")).await
    }
}

#[tokio::test]
async fn advice_on_a_failure_repeats_that_run_and_a_viewer_is_given_only_what_a_viewer_may_do() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let (viewer, operator) = (Asker::with(&shop, "viewer").await, Asker::with(&shop, "operator").await);
    shop.save_script("settle", FAILS_UNTIL_MENDED, json!({"params": "merchant=ALL"})).await;
    let failed = shop.api().run_now_with("shop/settle", json!({"params": "merchant=42"})).await;
    shop.until(&failed, Status::Failed).await;
    shop.open_gate("mended");

    let (commands, printed) = viewer.follow_why(&failed).await;
    assert_eq!((commands, printed.trim()), (vec!["run logs".into()], "locked"));
    let doctor: Diagnosis = viewer.jetjob("doctor --json").await.json();
    let cures = Vec::from_iter(doctor.findings.iter().map(|finding| &finding.cure[..])).join("\n");
    let (commands, printed) = viewer.follow(&cures).await;
    assert!(commands == ["run list"] && printed.contains(&failed), "{commands:?} {printed}");
    assert_eq!(shop.marks("settle").len(), 1);

    assert_eq!(operator.follow_why(&failed[..8]).await.0, ["run logs", "run rerun"]);
    let [first, again] = &shop.wait_for_marks("settle", 2).await[..] else { panic!() };
    assert_eq!((&again.word[..], &again.key), ("merchant=42", &first.key));
    shop.until(&again.run, Status::Succeeded).await;
    assert_eq!(operator.follow_why(&failed).await.0, ["run logs"]);
}

#[tokio::test]
async fn advice_on_a_pause_missed_ticks_a_hung_handler_and_a_lone_job_does_what_it_says() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let operator = Asker::with(&shop, "operator").await;
    let settings = json!({"schedule": {"cron": "*/1 * * * * ?"}, "misfire": "skip", "misfire_after": "1s"});
    shop.save_script("tick", "mark ran", settings).await;
    shop.wait_for_marks("tick", 1).await;
    shop.jetjob("job pause shop/tick").await.success();
    let missed = Timestamp((Timestamp::now().0 / 1000 + 1) * 1000);
    crate::failures::wait_until(missed + 100).await;
    assert_eq!(operator.follow_why(&format!("shop/tick --at {missed}")).await.0, ["job resume", "job run"]);
    shop.wait_for_tick_after("tick", missed).await;

    shop.admin.stop().await;
    crate::failures::wait_until(Timestamp::now() + 3500).await;
    shop.admin.restart().await;
    let runs = shop.runs("tick", |runs| runs.iter().any(|run| run.skipped.is_some())).await;
    let ticks = runs.iter().find_map(|run| run.skipped).unwrap();
    assert_eq!(operator.follow_why(&format!("shop/tick --at {}", ticks.from)).await.0, ["job backfill"]);
    shop.runs("tick", |runs| {
        runs.iter().any(|run| run.scheduled_at == Some(ticks.through) && run.status == Status::Succeeded)
    })
    .await;
    let all = sorted(dues(&shop.marks("tick")));
    for due in [missed, ticks.from, ticks.through] {
        assert_eq!(all.iter().filter(|ran| **ran == due).count(), 1, "{due} in {all:?}");
    }

    shop.save_script("lone", "trap '' TERM; mark start; hold go", json!({})).await;
    assert_eq!(operator.follow_why("shop/lone").await.0, ["job run"]);
    let id = shop.wait_for_marks("lone", 1).await.remove(0).run;
    shop.jetjob(&format!("run kill {id}")).await.success();
    assert_eq!(operator.follow_why(&id).await.0, ["run kill"]);
    assert_eq!(shop.until(&id, Status::Lost).await.reason.unwrap().code, Code::Killed);
    shop.open_gate("go");

    shop.save("orphan", json!({"handler": "absent"})).await;
    let waiting = shop.run("orphan").await;
    shop.until_reason(&waiting, Status::Waiting, Code::NoHandler).await;
    assert_eq!(operator.follow_why(&waiting).await.0, ["executor list"]);
}
