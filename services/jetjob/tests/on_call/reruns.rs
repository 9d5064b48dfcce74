//! A rerun is of one run, judged by what its handler was given.

use jetjob_api::{Cause, Run, Status};
use jetjob_messages::Code;
use jetjob_testkit::json;

use crate::advice::FAILS_UNTIL_MENDED;
use crate::shop::*;

const MARCH: &str = "2024-03-01T00:00:00Z";

async fn rerun(shop: &Shop, id: impl std::fmt::Display, flags: &str) -> Run {
    shop.jetjob(&format!("run rerun {id} --wait --json{flags}")).await.json()
}

#[tokio::test]
async fn a_rerun_has_the_params_due_time_and_key_of_its_run_until_told_otherwise() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let monthly = |params| json!({"schedule": {"cron": "0 0 1 * *"}, "params": params});
    shop.save_script("bill", FAILS_UNTIL_MENDED, monthly("rate=old")).await;
    let failed = shop.api().run_now_with("shop/bill", json!({"scheduled_at": MARCH})).await;
    shop.until(&failed, Status::Failed).await;
    shop.save_script("bill", FAILS_UNTIL_MENDED, monthly("rate=new")).await;

    let second = rerun(&shop, &failed, "").await;
    let third = rerun(&shop, &failed, " --params rate=mine").await;
    shop.open_gate("mended");
    let fourth = rerun(&shop, &failed, "").await;
    assert_eq!([second.status, third.status, fourth.status], [Status::Failed, Status::Failed, Status::Succeeded]);
    for id in [failed.clone(), second.id.to_string(), fourth.id.to_string()] {
        assert_refused(
            &shop.jetjob(&format!("run rerun {id}")).await,
            4,
            &[&fourth.id.to_string(), "has done this work"],
        );
    }
    let forced = rerun(&shop, &failed, " --force").await;

    let marks = shop.marks("bill");
    assert_eq!(Vec::from_iter(marks.iter().map(|mark| &mark.word[5..])), ["old", "old", "mine", "old", "old"]);
    assert!(marks.iter().all(|mark| mark.due == MARCH.parse().ok()), "{marks:#?}");
    assert!(marks[..4].iter().all(|mark| mark.key == format!("shop/bill/{MARCH}/0")), "{marks:#?}");
    assert_eq!(marks[4].key, format!("{}/0", forced.id));
    let first = shop.api().run(&failed).await.unwrap();
    assert_eq!(
        (first.params.as_deref(), first.reruns),
        (Some("rate=old"), vec![second.id, third.id, fourth.id, forced.id])
    );
    assert_eq!((fourth.rerun_of, fourth.cause), (Some(first.id), Cause::Rerun));
    assert_says(&shop.jetjob(&format!("run show {}", &failed[..8])).await.stdout, &["rate=old", "mended by"]);
}

#[tokio::test]
async fn only_failed_shards_run_again_on_the_chosen_executor_and_the_child_gets_all_results() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    let shard = "mark ran; [ $JETJOB_SHARD_INDEX != 1 ] || [ -e mended.gate ] || exit 3; echo part$JETJOB_SHARD_INDEX";
    shop.save_script("sum", "mark \"$(echo $JETJOB_PARENT_RESULT)\"; [ -e summed.gate ]", json!({})).await;
    shop.save_script("split", shard, json!({"shards": 3, "children": ["sum"]})).await;
    let failed = shop.api().run_now_with("shop/split", json!({"executor": "b"})).await;
    shop.until(&failed, Status::Failed).await;
    shop.save_script("split", shard, json!({"shards": 5, "children": ["sum"]})).await;

    assert_eq!(rerun(&shop, &failed, "").await.shards_done, [0, 2]);
    assert_eq!(rerun(&shop, &failed, " --all-shards --executor a").await.status, Status::Failed);
    shop.open_gate("mended");
    assert_eq!(rerun(&shop, &failed, "").await.status, Status::Succeeded);
    let marks = shop.marks("split");
    let again = marks[3..].iter().map(|mark| format!("{}/{}{}", mark.shard, mark.shards, mark.executor));
    assert_eq!(sorted(again), ["0/3a", "1/3a", "1/3b", "1/3b", "2/3a"]);
    assert!(marks.iter().all(|mark| mark.key == format!("{failed}/{}", mark.shard)), "{marks:#?}");

    let child = shop.runs("sum", |runs| runs.first().is_some_and(|run| run.status == Status::Failed)).await.remove(0);
    rerun(&shop, child.id, " --parent-result other").await;
    shop.open_gate("summed");
    rerun(&shop, child.id, "").await;
    let marks = shop.marks("sum");
    assert_eq!(
        Vec::from_iter(marks.iter().map(|mark| &mark.word)),
        ["part0 part1 part2", "other", "part0 part1 part2"]
    );
    assert!(marks.iter().all(|mark| mark.key == marks[0].key), "{marks:#?}");
}

#[tokio::test]
async fn two_people_who_ask_at_once_get_one_rerun_and_it_waits_its_turn_under_every_overlap() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let (other, source) =
        (shop.admin().start().await, "mark $JETJOB_PARAMS; hold $JETJOB_PARAMS; [ -e $JETJOB_PARAMS.ok ]");
    for overlap in ["serial", "discard_later", "cover_early"] {
        shop.save_script(overlap, source, json!({"overlap": overlap, "max_waiting": 0})).await;
        let (job, [early, late]) = (format!("shop/{overlap}"), ["early", "late"].map(|it| format!("{overlap}-{it}")));
        shop.open_gate(&early);
        let failed = shop.api().run_now_with(&job, json!({"params": early})).await;
        shop.until(&failed, Status::Failed).await;
        let busy = shop.api().run_now_with(&job, json!({"params": late})).await;
        shop.wait_for_marks(overlap, 2).await;

        let path = format!("/api/v1/runs/{failed}/rerun");
        let answers = tokio::join!(shop.admin.api().post(&path, json!({})), other.api().post(&path, json!({})));
        let made = Vec::from_iter([answers.0, answers.1].into_iter().filter(|answer| answer.status != 409));
        let rerun = made[0].parse::<Run>().id.to_string();
        assert!(made.iter().all(|answer| answer.body["id"] == rerun));
        shop.until_reason(&rerun, Status::Waiting, Code::EarlierRun).await;
        for params in [&early, &late] {
            std::fs::write(shop.path(&format!("{params}.ok")), "").unwrap();
        }
        shop.open_gate(&late);
        for id in [&busy, &rerun] {
            shop.until(id, Status::Succeeded).await;
        }
        shop.idle(overlap).await;
        assert_eq!(Vec::from_iter(shop.marks(overlap).into_iter().map(|mark| mark.word)), [&early[..], &late, &early]);
    }
}

#[tokio::test]
async fn a_rerun_for_another_tick_or_of_work_that_is_done_stands_by_itself() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let source = "mark ran; [ ! -e $JETJOB_SCHEDULED_DATE-$JETJOB_SHARD_INDEX.gate ]";
    shop.save_script("bill", source, json!({"schedule": {"cron": "0 0 1 * *"}, "shards": 3})).await;
    let broken = ["2024-03-01-1", "2024-04-01-2"];
    broken.iter().for_each(|gate| shop.open_gate(gate));
    let march = shop.api().run_now_with("shop/bill", json!({"scheduled_at": MARCH})).await;
    shop.until(&march, Status::Failed).await;
    assert_refused(
        &shop.jetjob(&format!("run rerun {march} --scheduled-at 2024-04-02T00:00:00Z")).await,
        2,
        &["2024-05-01"],
    );
    let april = rerun(&shop, &march, " --scheduled-at 2024-04-01T00:00:00Z").await;
    assert_eq!(shop.api().run(&march).await.unwrap().reruns, [april.id]);

    broken.iter().for_each(|gate| std::fs::remove_file(shop.path(&format!("{gate}.gate"))).unwrap());
    shop.jetjob("run rerun --unresolved --wait").await.success();
    let keys = Vec::from_iter(shop.marks("bill").split_off(6).into_iter().map(|mark| mark.key));
    assert_eq!(keys, ["shop/bill/2024-03-01T00:00:00Z/1", "shop/bill/2024-04-01T00:00:00Z/2"]);

    shop.open_gate(broken[0]);
    let forced = rerun(&shop, &march, " --force").await;
    let open: Vec<Run> = shop.jetjob("run list --unresolved --json").await.json();
    assert_eq!(Vec::from_iter(open.iter().map(|run| run.id)), [forced.id]);
}

#[tokio::test]
async fn a_broadcasts_shard_goes_back_to_its_executor_and_a_rerun_costs_no_later_run() {
    let (shop, _executors) = Shop::with(["a", "b", "c"]).await;
    let source = "mark ran; [ $JETJOB_EXECUTOR != b ]";
    shop.save_script("clear", source, json!({"route": "sharding_broadcast"})).await;
    let failed = shop.run_until("clear", Status::Failed).await;
    assert_eq!((rerun(&shop, failed.id, "").await.status, &shop.places("clear")[3..]), (Status::Failed, "b"));

    for overlap in ["serial", "discard_later", "cover_early"] {
        let source = format!("mark $JETJOB_PARAMS; [ -e {overlap}-fixed.gate ] && hold {overlap}");
        shop.save_script(overlap, &source, json!({"overlap": overlap, "max_waiting": 0})).await;
        let failed = shop.run_until(overlap, Status::Failed).await;
        shop.open_gate(&format!("{overlap}-fixed"));
        let again: Run = shop.jetjob(&format!("run rerun {} --json", failed.id)).await.success().json();
        shop.wait_for_marks(overlap, 2).await;
        let later = shop.run(overlap).await;
        shop.until_reason(&later, Status::Waiting, Code::EarlierRun).await;
        shop.open_gate(overlap);
        for id in [again.id.to_string(), later] {
            shop.until(&id, Status::Succeeded).await;
        }
    }
}
