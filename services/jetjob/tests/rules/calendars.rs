use std::fs;

use jetjob_api::{AuditEntry, Page, Preview, Status};
use jetjob_job::Date;
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_schedule::Tz;
use jetjob_testkit::json;

use crate::shop::{Shop, assert_refused, assert_says, code};

const HOLIDAYS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/holidays/tests/data/holiday-cn-2026.ics");

#[tokio::test]
async fn an_imported_calendar_is_previewed_exported_and_kept_while_in_use() {
    let shop = Shop::open().await;
    assert_says(&shop.cli(&["calendar", "import", "cn", HOLIDAYS]).await.success().stdout, &["248 business days"]);
    let schedule = json!({"cron": "0 9 1 * *", "tz": "Asia/Shanghai", "calendar": "cn", "on_holiday": "next"});
    let asked = json!({"schedule": schedule, "after": "2026-09-15T00:00:00Z", "count": 1000});
    let preview: Preview = shop.api().post("/api/v1/preview", asked).await.success().parse();
    let days = Vec::from_iter(preview.next.iter().map(|at| at.to_string()[5..13].to_string()));
    assert_eq!(days, ["10-08T01", "11-02T01", "12-01T01"]);
    assert_says(&preview.skipped[0].reason.message, &["2026-10-01", "国庆节", "moves to 2026-10-08"]);
    assert_eq!(preview.skipped.last().unwrap().reason.code, Code::CalendarEnded);

    let file = "pools: {bank: {limit: 3, apps: [shop]}}\njobs:\n- {app: shop, name: pay, handler: h, pool: bank,\n   \
                schedule: {cron: '0 9 * * *', calendar: cnn, business_day: -1}}";
    fs::write(shop.path("jobs.yaml"), file).unwrap();
    assert_refused(&shop.jetjob("apply -f jobs.yaml").await, 2, &["jobs.yaml:4", "did you mean cn?"]);
    assert_says(&shop.jetjob("pool list").await.stderr, &["no pools"]);
    fs::write(shop.path("jobs.yaml"), file.replace("cnn", "cn")).unwrap();
    assert_says(&shop.jetjob("plan -f jobs.yaml").await.success().stdout, &["create pool bank", "2 to create"]);
    assert_says(&shop.jetjob("apply -f jobs.yaml").await.success().stdout, &["pool bank created"]);
    fs::write(shop.path("all.yaml"), shop.jetjob("export").await.success().stdout).unwrap();
    assert_says(&shop.jetjob("plan -f all.yaml --exit-code").await.success().stdout, &["3 unchanged"]);
    for command in ["calendar delete cn", "pool delete bank", "pool set bank --apps mail"] {
        assert_says(&shop.jetjob(command).await.stderr, &["in use by shop/pay"]);
    }
    shop.jetjob("job delete shop/pay").await.success();
    shop.jetjob("calendar delete cn").await.success();
    let audit: Page<AuditEntry> = shop.api().get("/api/v1/audit?target=cn").await.success().parse();
    assert_eq!(Vec::from_iter(audit.items.iter().map(|it| &it.action[..])), ["calendar.delete", "calendar.create"]);
}

#[tokio::test]
async fn a_day_off_runs_nothing_until_the_calendar_changes() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let today = Date::of(Timestamp::now(), Tz::UTC).day();
    let [today, tomorrow, later] = [today, today + 1, today + 99].map(Date::of_day);
    let calendar = |list: &str| json!({"from": today, "through": later, list: [today, tomorrow]});
    shop.api().put("/api/v1/calendars/days", calendar("off")).await.success();
    shop.save_script("tick", "mark ran", json!({"schedule": {"cron": "* * * * * ?", "calendar": "days"}})).await;
    let runs = shop.runs("tick", |runs| runs.iter().any(|run| run.skipped.is_some_and(|it| it.count > 1))).await;
    assert!(runs.iter().all(|run| code(run) == Some(Code::Holiday) && !run.unresolved));
    let due = runs[0].scheduled_at.unwrap();
    assert_says(
        &shop.jetjob(&format!("why shop/tick --at {due}")).await.stdout,
        &["is a day off in the calendar days"],
    );
    let changed_at = Timestamp::now();
    shop.api().put("/api/v1/calendars/days", calendar("on")).await.success();
    assert!(shop.wait_for_marks("tick", 1).await[0].due > Some(changed_at));
}

#[tokio::test]
async fn a_blackout_holds_one_job_and_skips_another() {
    let (shop, _executors) = Shop::with(["a"]).await;
    for (name, ticks) in [("held", "hold"), ("skipped", "skip")] {
        shop.save(name, json!({"handler": "none"})).await;
        shop.jetjob(&format!("blackout set {name} --job shop/{name} --for 1h --reason upgrade --ticks {ticks}"))
            .await
            .success();
        shop.save_script(name, "mark ran", json!({"schedule": {"every": "1s"}})).await;
    }
    let held = shop.runs("held", |runs| runs.len() > 1).await;
    assert_eq!((held[0].status, code(&held[0])), (Status::Waiting, Some(Code::Blackout)));
    let skipped = shop.runs("skipped", |runs| !runs.is_empty()).await;
    assert_eq!((skipped[0].status, code(&skipped[0])), (Status::Skipped, Some(Code::Blackout)));
    assert_eq!(shop.marks("held").len() + shop.marks("skipped").len(), 0);
    shop.jetjob("blackout delete held").await.success();
    assert_eq!(shop.wait_for_marks("held", 2).await[0].due, held[0].scheduled_at);
    assert_says(&shop.jetjob("blackout set x --job shop/helt --for 1h --reason r").await.stderr, &["did you mean"]);
}
