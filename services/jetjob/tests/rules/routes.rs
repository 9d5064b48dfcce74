use std::fs;

use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_protocol::limits::CHILDREN;
use jetjob_testkit::json;

use crate::shop::{Shop, job, serve, sorted};

/// Runs the job `times` more, and returns where those runs went.
async fn go(shop: &Shop, name: &str, times: usize) -> String {
    let before = shop.marks(name).len();
    for _ in 0..times {
        shop.run(name).await;
    }
    shop.wait_for_marks(name, before + times).await;
    shop.idle(name).await;
    shop.places(name).split_off(before)
}

#[tokio::test]
async fn each_route_picks_as_its_name_says_and_records_why() {
    let shop = Shop::open().await;
    let _executors = ["c", "a", "b"].map(|name| serve(shop.embedded(name)));
    shop.online(3).await;
    for route in ["first", "last", "failover", "round", "random", "consistent_hash"] {
        shop.save(route, json!({"handler": "mark", "route": route, "max_waiting": 100})).await;
    }
    assert_eq!(go(&shop, "first", 3).await, "aaa");
    assert_eq!(go(&shop, "last", 3).await, "ccc");
    assert_eq!(go(&shop, "failover", 3).await, "aaa");
    assert!("abcabcab".contains(&go(&shop, "round", 6).await));
    assert!(["aaaa", "bbbb", "cccc"].contains(&go(&shop, "consistent_hash", 4).await.as_str()));
    // Fair dice fail this less than once in a million times.
    let random = go(&shop, "random", 40).await;
    assert!("abc".chars().all(|name| random.contains(name)), "{random}");
    assert!(["aa", "bb", "cc"].iter().any(|repeat| random.contains(repeat)), "{random}");

    let run = shop.run_until("last", Status::Succeeded).await;
    assert_eq!(run.attempts[0].routing.considered, ["a", "b", "c"]);
    assert_eq!(run.attempts[0].routing.why, "last by name");
}

#[tokio::test]
async fn the_queue_spreads_work_over_free_slots() {
    let shop = Shop::open().await;
    for name in ["a", "b", "c"] {
        shop.executor("shop", name).args(&["--concurrency", "1"]).start();
    }
    shop.online(3).await;
    shop.save_script("work", "mark start; hold go", json!({"overlap": "parallel"})).await;
    for _ in 0..3 {
        shop.run("work").await;
    }
    shop.wait_for_marks("work", 3).await;
    let fourth = shop.run("work").await;
    shop.until_reason(&fourth, Status::Waiting, Code::ExecutorsBusy).await;
    assert_eq!(sorted(shop.story("work")), ["start a", "start b", "start c"]);
    shop.open_gate("go");
    shop.until(&fourth, Status::Succeeded).await;
}

#[tokio::test]
async fn least_frequently_and_least_recently_used_part_ways_over_a_long_idle_favourite() {
    let (shop, _executors) = Shop::with(["a", "b", "c"]).await;
    shop.save_script("often", "mark ran", json!({"route": "least_frequently_used"})).await;
    shop.save_script("recent", "mark ran", json!({"route": "least_recently_used"})).await;
    let steps = [
        (&[][..], "abc", "abc"),
        (&["drain shop/a", "drain shop/b"], "ccc", "ccc"),
        (&["undrain shop/a", "undrain shop/b", "drain shop/c"], "ab", "ab"),
        (&["undrain shop/c"], "abab", "cabc"),
    ];
    for (changes, often, recent) in steps {
        for change in changes {
            shop.jetjob(&format!("executor {change}")).await.success();
        }
        assert_eq!(go(&shop, "often", often.len()).await, often);
        assert_eq!(go(&shop, "recent", recent.len()).await, recent);
    }
}

#[tokio::test]
async fn busyover_takes_an_executor_that_is_not_running_the_job_or_waits_for_one() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    let settings = json!({"route": "busyover", "overlap": "parallel"});
    shop.save_script("work", "mark start; hold $JETJOB_EXECUTOR", settings).await;
    for count in 1..=2 {
        shop.run("work").await;
        shop.wait_for_marks("work", count).await;
    }
    let third = shop.run("work").await;
    shop.until_reason(&third, Status::Waiting, Code::ExecutorsBusy).await;
    shop.open_gate("b");
    shop.until(&third, Status::Succeeded).await;
    assert_eq!(shop.places("work"), "abb");
}

#[tokio::test]
async fn round_robin_keeps_its_turn_through_a_change_of_owner() {
    let (shop, _executors) = Shop::with(["a", "b", "c"]).await;
    let second = shop.admin().start().await;
    shop.save_script("work", "mark ran", json!({"route": "round"})).await;
    go(&shop, "work", 2).await;
    shop.admin.kill();
    go(&shop, "work", 2).await;
    shop.admin.restart().await;
    second.stop().await;
    go(&shop, "work", 2).await;
    assert!("abcabcab".contains(&shop.places("work")), "{}", shop.places("work"));
}

#[tokio::test]
async fn hashed_jobs_split_evenly_and_only_a_newcomers_share_moves() {
    const JOBS: usize = 1000;
    let shop = Shop::open().await;
    let admins = [shop.admin.clone(), shop.admin().start().await];
    let names: Vec<_> = (0..JOBS).map(|number| format!("job-{number}")).collect();
    let jobs = names.iter().map(|name| job(name, json!({"handler": "mark", "route": "consistent_hash"})));
    // Parents start them, which is far quicker than a request for each.
    let parents = JOBS / CHILDREN;
    let parent =
        |(number, children)| job(&format!("parent-{number}"), json!({"handler": "mark", "children": children}));
    let jobs: Vec<_> = jobs.chain(names.chunks(CHILDREN).enumerate().map(parent)).collect();
    fs::write(shop.path("jobs.json"), json!(jobs).to_string()).unwrap();
    shop.jetjob("apply -f jobs.json").await.success();

    let mut executors = vec![serve(shop.embedded("a"))];
    for (round, newcomer) in [(1, "b"), (2, "c")] {
        executors.push(serve(shop.embedded(newcomer)));
        for admin in &admins {
            admin.api().wait_for_executors("shop", executors.len()).await;
        }
        for (parent, admin) in (0..parents).zip(admins.iter().cycle()) {
            admin.api().run_now(&format!("shop/parent-{parent}")).await;
        }
        for name in &names {
            shop.wait_for_marks(name, round).await;
        }
    }
    let moves: Vec<_> = names.iter().map(|name| shop.places(name)).collect();
    let count = |ways: [&str; 2]| moves.iter().filter(|way| ways.contains(&way.as_str())).count();
    assert!((450..=550).contains(&count(["aa", "ac"])), "{} began on a", count(["aa", "ac"]));
    assert!((280..=390).contains(&count(["ac", "bc"])), "{} moved", count(["ac", "bc"]));
    assert_eq!(count(["aa", "bb"]) + count(["ac", "bc"]), JOBS, "a job moved between the old executors");
}
