//! What works through the bridge when nothing breaks.

use futures_util::future::join_all;
use jetjob_protocol::wire::ExecutorState;
use jetjob_testkit::{Api, Method, Status, json};

use crate::fake::Dialect::*;
use crate::fake::Fake;
use crate::site::{Site, TOKEN};

#[tokio::test]
async fn every_version_runs_logs_fails_is_killed_and_leaves() {
    let site = &Site::start().await;
    let bridge = &site.bridge(&[]).await;
    let check = async |dialect| {
        let app = format!("{dialect:?}");
        let (fake, job) = (site.fake(dialect, &app, &[bridge]).await, format!("{app}/work"));
        site.job(&job, json!({})).await;

        let id = site.run(&job, "区域 \"east\"\n").await;
        let run = fake.started("区域 \"east\"\n").await;
        assert_eq!((&run["glueType"], &run["broadcastTotal"]), (&json!("BEAN"), &json!(1)));
        fake.write(&run, "first\nhalf");
        site.wait_for_log(&id, &["first", "half"]).await;
        fake.write(&run, &format!(" and half\n{}", "more\n".repeat(2500)));
        fake.finish(&run, 200, "wrote 120").await;
        fake.finish(&run, 500, "a second result").await;
        assert_eq!(site.api.wait_for_status(&id, Status::Succeeded).await.attempts[0].message, "wrote 120");
        assert_eq!(site.log(&id).await, [&["first", "half", " and half"][..], &["more"; 2500]].concat());

        let id = site.run(&job, "fails").await;
        fake.finish(&fake.started("fails").await, 500, "no such table").await;
        assert_eq!(site.api.wait_for_status(&id, Status::Failed).await.attempts[0].message, "no such table");
        assert_eq!(site.log(&id).await, [""; 0]);

        let id = site.run(&job, "killed").await;
        let run = fake.started("killed").await;
        site.kill(&id).await;
        site.api.wait_for_status(&id, Status::Cancelled).await;
        assert!(!fake.is_running(&run));

        site.job(&job, json!({"timeout": "300ms"})).await;
        site.api.wait_for_status(site.run(&job, "slow").await, Status::TimedOut).await;
        assert_eq!(fake.books().runs[3]["executorTimeout"], 1);

        site.job(&job, json!({"handler": "misspelt"})).await;
        let id = site.run(&job, "waits").await;
        bridge.wait_for_output(&format!("of {app} lacks the handler misspelt")).await;
        site.wait_for_reason(&id, "has the handler misspelt").await;

        fake.tell("registryRemove").await;
        site.wait_for_executor(&fake, |executor| executor.state == ExecutorState::Stopped).await;
        assert_eq!(fake.books().runs.len(), 4);
    };
    join_all([Java22, Java24, Java33, Java35, Pyxxl, Go].map(check)).await;
    site.wait_for_no_records().await;
}

#[tokio::test]
async fn every_route_works_and_each_executor_gets_its_shard() {
    let site = Site::start().await;
    let bridge = site.bridge(&[]).await;
    let fixed = Fake::new(Java35, "billing", &[&bridge]);
    fixed.listen().await;
    let _knows_it = site.bridge(&["--fixed-address", &format!("billing=http://{}/", fixed.name())]).await;
    let fakes = [fixed, site.fake(Java24, "billing", &[&bridge]).await, site.fake(Pyxxl, "billing", &[&bridge]).await];
    let routes = "queue first last round random consistent_hash least_frequently_used least_recently_used failover \
                  busyover sharding_broadcast";
    for route in routes.split(' ') {
        site.job(&format!("billing/{route}"), json!({"handler": "echo", "route": route})).await;
    }
    for fake in &fakes {
        site.wait_for_executor(fake, |it| it.handlers == ["echo"] && it.state == ExecutorState::Online).await;
    }
    for route in routes.split(' ').chain(["round", "round"]) {
        site.api.wait_for_status(site.run(&format!("billing/{route}"), route).await, Status::Succeeded).await;
    }

    let counts = |route| fakes.each_ref().map(|fake| fake.params().iter().filter(|params| *params == route).count());
    for route in routes.split(' ') {
        match route {
            "round" | "sharding_broadcast" => assert_eq!(counts(route), [1, 1, 1], "{route}"),
            _ => assert_eq!(counts(route).iter().sum::<usize>(), 1, "{route}"),
        }
    }
    let mut shards = fakes.each_ref().map(|fake| {
        let run = fake.books().runs.iter().find(|run| run["executorParams"] == "sharding_broadcast").cloned().unwrap();
        format!("{}/{}", run["broadcastIndex"], run["broadcastTotal"])
    });
    shards.sort();
    assert_eq!(shards, ["0/3", "1/3", "2/3"]);
}

#[tokio::test]
async fn scripts_are_passed_on_as_glue() {
    let (site, _bridge, fake) = Site::small().await;
    let run = async |language: &str, source: &str, status| {
        site.job("billing/glue", json!({"handler": null, "script": {"language": language, "source": source}})).await;
        let run = site.api.wait_for_status(site.run("billing/glue", "").await, status).await;
        (run, fake.books().runs.last().cloned().unwrap())
    };
    // This version has no GLUE_PYTHON2, and its GLUE_PYTHON means the same.
    for (language, glue) in [("shell", "GLUE_SHELL"), ("python2", "GLUE_PYTHON"), ("groovy", "GLUE_GROOVY")] {
        let (_, call) = run(language, "print(1)", Status::Succeeded).await;
        assert_eq!((&call["glueType"], &call["glueSource"]), (&json!(glue), &json!("print(1)")));
    }
    let version = async |source| run("groovy", source, Status::Succeeded).await.1["glueUpdatetime"].as_i64().unwrap();
    let first = version("print(2)").await;
    assert!(first == version("print(2)").await && first != version("print(3)").await);
    let shown = site.api.get(&Api::job_path("billing/glue")).await.body;
    assert_eq!(shown["script"], json!({"language": "groovy", "source": "print(3)"}));

    let (refused, _) = run("groovy", "}", Status::Failed).await;
    assert_eq!(refused.attempts[0].message, "the executor refused the run: startup failed: unexpected }");
}

#[tokio::test]
async fn a_handler_that_was_ported_goes_to_the_executor_that_has_it() {
    let site = Site::start().await;
    let bridge = site.bridge(&[]).await;
    let fake = site.fake(Pyxxl, "billing", &[&bridge]).await;
    site.cluster.executor("billing", "ported").start();
    site.api.wait_for_executors("billing", 2).await;
    let script = json!({"language": "shell", "source": "echo ran >> ran"});
    site.job("billing/ported", json!({"handler": null, "script": script, "route": "first"})).await;
    site.wait_for_executor(&fake, |executor| executor.handlers == ["script:shell"]).await;

    let run = site.api.wait_for_status(site.run("billing/ported", "").await, Status::Succeeded).await;
    bridge.wait_for_output("lacks the handler script:shell").await;
    assert_eq!(run.attempts.iter().map(|attempt| &attempt.executor).collect::<Vec<_>>(), ["ported"]);
    assert_eq!(site.cluster.lines("ran"), ["ran"]);
}

#[tokio::test]
async fn the_go_executor_gets_one_run_of_a_handler_at_a_time() {
    let site = Site::start().await;
    let bridge = site.bridge(&[]).await;
    let fake = site.fake(Go, "billing", &[&bridge]).await;
    site.job("billing/work", json!({"overlap": "parallel"})).await;
    site.job("billing/other", json!({"handler": "echo"})).await;
    let first = site.run("billing/work", "first").await;
    fake.started("first").await;
    let second = site.run("billing/work", "second").await;
    site.api.wait_for_status(site.run("billing/other", "other").await, Status::Succeeded).await;

    for (id, params) in [(first, "first"), (second, "second")] {
        fake.finish(&fake.started(params).await, 200, params).await;
        assert_eq!(site.api.wait_for_status(id, Status::Succeeded).await.attempts[0].message, params);
    }
    assert_eq!(fake.params(), ["first", "other", "second"]);
}

#[tokio::test]
async fn the_token_is_required_both_ways_and_bad_calls_are_named() {
    let (site, bridge, fake) = Site::small().await;
    site.job("billing/work", json!({})).await;
    let id = site.run("billing/work", "work").await;
    let run = fake.started("work").await;

    let admin = Api::new(&bridge.url, None);
    let forged = json!([{"logId": run["logId"], "handleCode": 500}]);
    let registration = |address| json!({"registryGroup": "EXECUTOR", "registryKey": "other", "registryValue": address});
    for (call, token, body, why) in [
        ("callback", None, forged.clone(), "sends no access token"),
        ("callback", Some("another"), forged, "token is wrong"),
        ("registry", Some(""), registration(fake.name()), "sends no access token"),
        ("registry", Some(TOKEN), registration(format!("ftp://{}", fake.name())), "must begin with http"),
        ("registry", Some(TOKEN), json!({}), "missing field `registryKey`"),
        ("callback", Some(TOKEN), json!([{}]), "missing field `logId`"),
    ] {
        let request = admin.request(Method::POST, &format!("/api/{call}")).json(&body);
        let reply =
            admin.send(token.into_iter().fold(request, |it, token| it.header("XXL-JOB-ACCESS-TOKEN", token))).await;
        assert!(reply.body["code"] == 500 && reply.text.contains(why), "{reply:?}");
    }
    fake.finish(&json!({"logId": 1234}), 200, "a result for the old admin").await;
    fake.finish(&run, 200, "").await;
    site.api.wait_for_status(&id, Status::Succeeded).await;
    assert_eq!(site.api.executors().await.len(), 1);

    fake.books().token = "another".into();
    let problem = site.wait_for_executor(&fake, |executor| executor.problem.is_some()).await.problem.unwrap();
    assert!(problem.contains("give the executor and the bridge the same access token"), "{problem}");
    assert!(!bridge.output().contains(TOKEN));

    let nats = site.cluster.nats_url();
    let blank =
        site.cluster.cli(&["xxl-bridge", "--nats", &nats, "--listen", "127.0.0.1:0", "--access-token", " "]).await;
    assert!(blank.code == Some(1) && blank.stderr.contains("--access-token must not be empty"), "{blank:?}");
}
