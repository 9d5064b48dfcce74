//! Who may change and see calendars, pools and blackouts, and the alert before a calendar ends.

use jetjob_api::{AlertKind, Stage, Status};
use jetjob_job::Date;
use jetjob_protocol::Timestamp;
use jetjob_schedule::Tz;
use jetjob_testkit::{Api, json};

use crate::doctor::finding;
use crate::receiver::Receiver;
use crate::roles::with_roles;
use crate::shop::*;

#[tokio::test]
async fn a_calendar_near_its_end_alerts_until_it_is_extended() {
    let shop = Shop::open().await;
    let (api, receiver) = (shop.api(), Receiver::channel(&shop.api(), "on-call").await);
    let today = Date::of(Timestamp::now(), Tz::UTC).day();
    let calendar = |days| json!({"from": Date::of_day(today), "through": Date::of_day(today + days)});
    api.put("/api/v1/calendars/days", calendar(20)).await.success();
    let schedule = json!({"cron": "0 9 * * *", "calendar": "days"});
    shop.save("pay", json!({"handler": "mark", "schedule": schedule, "alerts": ["on-call"]})).await;
    let (notice, last_day) = (receiver.until("pay", 1, Stage::First).await.remove(0), Date::of_day(today + 20));
    assert_eq!(notice.kind, AlertKind::CalendarEnding);
    assert_says(&notice.why, &["days", &last_day.to_string()]);
    finding(&api, "calendar_ending", &["days", "calendar import"]).await;
    api.put("/api/v1/calendars/days", calendar(400)).await.success();
    receiver.until("pay", 1, Stage::AllClear).await;
}

#[tokio::test]
async fn a_pool_is_for_the_apps_given_it_and_a_blackout_for_their_operators() {
    let (shop, _executors) = Shop::with(["one"]).await;
    let api = shop.api();
    let guest = with_roles(&api, "guest", json!({"other": "admin"})).await;
    let (path, pooled) = (Api::job_path("other/mine"), json!({"handler": "any", "pool": "bank"}));
    for apps in [json!([]), json!(["shop"])] {
        api.put("/api/v1/pools/bank", json!({"limit": 1, "apps": apps})).await.success();
        assert_says(&guest.put(&path, pooled.clone()).await.text, &["forbidden", "not given to the app other"]);
    }
    api.put("/api/v1/pools/bank", json!({"limit": 1, "apps": ["shop", "other"]})).await.success();
    guest.put(&path, pooled).await.success();
    shop.save_script("holder", "hold go", json!({"pool": "bank", "pool_key": "tenant-7"})).await;
    let run = shop.run_until("holder", Status::Running).await.id.to_string();
    assert_says(&api.get("/api/v1/pools/bank").await.text, &[&run, "tenant-7"]);
    let seen = guest.get("/api/v1/pools/bank").await.success();
    assert!(seen.body["state"]["holding"] == 1 && !seen.text.contains(&run) && !seen.text.contains("tenant-7"));

    let (from, to) = (Timestamp::now(), Timestamp::now() + 3_600_000);
    let blackout = |apps| json!({"from": from, "to": to, "reason": "freeze", "apps": apps});
    assert_eq!(guest.put("/api/v1/blackouts/freeze", blackout(["shop"])).await.status, 403);
    guest.put("/api/v1/blackouts/own", blackout(["other"])).await.success();
    api.put("/api/v1/blackouts/freeze", blackout(["shop"])).await.success();
    assert_eq!(guest.put("/api/v1/blackouts/freeze", blackout(["other"])).await.status, 403);
    assert_eq!(guest.delete("/api/v1/blackouts/freeze").await.status, 404);
    assert_eq!(guest.get("/api/v1/blackouts").await.body["items"].as_array().unwrap().len(), 1);
}
