//! What is shown of executors and admins that are leaving.

use jetjob_api::Status;
use jetjob_protocol::wire::ExecutorState::{self, Draining, Stopped};
use jetjob_testkit::{Api, eventually, json};

use crate::shop::*;

async fn until_shown(api: &Api, wanted: &[(ExecutorState, u32)]) {
    eventually(&format!("executors to show {wanted:?}"), async || {
        let shown = Vec::from_iter(api.executors().await.iter().map(|it| (it.state, it.holding)));
        (shown.len() == wanted.len() && wanted.iter().all(|it| shown.contains(it))).then_some(())
    })
    .await
}

#[tokio::test]
async fn a_drain_shows_what_is_held_and_lasts_through_a_restart() {
    let (shop, [one]) = Shop::with(["one"]).await;
    let api = shop.api();
    shop.save_script("slow", "mark start; hold end", json!({})).await;
    shop.run("slow").await;
    shop.wait_for_marks("slow", 1).await;
    for _ in 0..2 {
        shop.jetjob("executor drain shop/one").await.success();
    }
    until_shown(&api, &[(Draining, 1)]).await;
    shop.open_gate("end");
    let waiting = shop.run("slow").await;
    one.stop().await;
    one.restart();
    until_shown(&api, &[(Stopped, 0), (Draining, 0)]).await;
    assert!(api.executors().await.iter().all(|executor| executor.drained));
    assert_eq!(shop.marks("slow").len(), 1);

    one.stop().await;
    until_shown(&api, &[(Stopped, 0), (Stopped, 0)]).await;
    shop.jetjob("executor undrain shop/one").await.success();
    one.restart();
    shop.until(&waiting, Status::Succeeded).await;
    shop.online(1).await;
    assert_says(&shop.jetjob("executor undrain shop/one").await.success().stdout, &["online"]);

    for (action, is_paused) in [("pause", true), ("resume", false)] {
        let path = format!("{}/{action}", Api::job_path("shop/slow"));
        let (first, second) = (api.post(&path, json!({})).await.body, api.post(&path, json!({})).await.body);
        assert_eq!((second["paused"] == true, &second["revision"]), (is_paused, &first["revision"]));
        for _ in 0..2 {
            assert_eq!(api.post(&format!("/api/v1/apps/shop/{action}"), json!({})).await.body["paused"], is_paused);
        }
    }
}

#[tokio::test]
async fn an_admin_that_has_stopped_in_good_order_is_not_missed() {
    let shop = Shop::open().await;
    let second = shop.admin().start().await;
    let until_listed = async |count| {
        let listed =
            async || shop.admin.api().get("/api/v1/cluster/health").await.body["admins"].as_array().unwrap().len();
        eventually(&format!("{count} admins"), async || (listed().await == count).then_some(())).await
    };
    until_listed(2).await;
    assert!(second.stop().await.success());
    until_listed(1).await;
}
