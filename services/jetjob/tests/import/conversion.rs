//! What becomes of each setting, and what the report says of it.

use jetjob_job::{Misfire, Overlap, Route};
use jetjob_protocol::Language;
use jetjob_testkit::json;

use crate::schema::job;
use crate::support::{Desk, SHANGHAI, assert_has};

#[tokio::test]
async fn every_choice_is_carried_and_its_differences_are_listed() {
    let routes = "FIRST LAST ROUND RANDOM CONSISTENT_HASH LEAST_FREQUENTLY_USED LEAST_RECENTLY_USED FAILOVER BUSYOVER \
        SHARDING_BROADCAST";
    let routes = (1..).zip(routes.split(' '));
    let glues = (11..).zip(["GROOVY", "SHELL", "PYTHON", "PYTHON2", "NODEJS", "PHP", "POWERSHELL"]);
    let mut jobs: Vec<_> =
        routes.clone().map(|(id, route)| job(id, json!({"executor_route_strategy": route}))).collect();
    jobs[9]["child_jobid"] = "1".into();
    jobs.extend(glues.map(|(id, glue)| job(id, json!({"glue_type": format!("GLUE_{glue}"), "glue_source": "x\n"}))));
    jobs[11]["glue_source"] = "x\r\n".into();
    jobs.push(job(18, json!({"executor_block_strategy": "DISCARD_LATER", "misfire_strategy": "FIRE_ONCE_NOW"})));
    let desk = Desk::with(&jobs).await;

    let jobs = desk.jobs().await;
    routes.for_each(|(id, route)| assert_eq!(jobs[&id].route().to_string(), route.to_lowercase()));
    let scripts: Vec<_> = jobs.values().filter_map(|job| job.script.as_deref()).collect();
    use Language::*;
    assert!(scripts.iter().map(|script| script.language).eq([Groovy, Shell, Python, Python2, Node, Php, Powershell]));
    assert!(scripts.iter().all(|script| script.source == "x\n"));
    assert_eq!((jobs[&18].overlap(), jobs[&18].misfire()), (Overlap::DiscardLater, Misfire::FireOnce));
    for (heading, ids) in [
        ("Overlap is now", &[3, 4, 6, 7, 9, 10][..]),
        ("A discarded", &[18]),
        ("Children fire once", &[10]),
        ("`consistent_hash`", &[5]),
        ("Scripts that need", &[11, 14]),
        ("Python", &[13]),
        ("Scripts saved", &[12]),
        ("Settings replaced", &[]),
    ] {
        assert_eq!(
            desk.reported(heading),
            Vec::from_iter(ids.iter().map(|id| format!("billing/job-{id}"))),
            "{heading}"
        );
    }
}

#[tokio::test]
async fn what_cannot_be_carried_is_named() {
    let desk = Desk::new();
    let jobs = [
        job(1, json!({"child_jobid": " 2, 2,,1,4,77,x,3"})),
        job(2, json!({"child_jobid": "1", "executor_fail_retry_count": 500, "executor_route_strategy": "NEAREST"})),
        job(3, json!({"job_group": 2, "executor_block_strategy": null})),
        job(4, json!({"job_group": 9, "trigger_status": 1, "job_desc": "孤儿\n# x"})),
        job(5, json!({"executor_handler": " ", "executor_fail_retry_count": 1})),
        job(6, json!({"glue_type": "GLUE_PERL", "glue_source": "1"})),
        job(7, json!({"glue_type": "GLUE_SHELL", "glue_source": "x".repeat(300_000)})),
    ];
    let output = desk.import(&jobs, &SHANGHAI).await.success();
    assert_has(&output.stdout, &["3 of 7 jobs"]);
    assert_eq!(output.stderr.matches("warning: left out job").count(), 4, "{}", output.stderr);
    let causes =
        [r#"job 4, "孤儿\n# x" (running): its group, 9,"#, "handler: must not be empty", "GLUE_PERL", "262144"];
    assert_has(&desk.reported("Jobs left out").join("\n"), &causes);

    let jobs = desk.jobs().await;
    assert_eq!(jobs[&1].children, [jobs[&2].key().unwrap(), jobs[&3].key().unwrap()]);
    assert_eq!((jobs[&2].children.len(), jobs[&2].retries(), jobs[&2].route()), (0, 100, Route::Queue));
    assert_has(&desk.reported("Children left out").join("\n"), &["job-2 is listed again", "\"4\"", "\"77\"", "\"x\""]);
    let cycles = ["billing/job-1: no longer starts billing/job-1", "billing/job-2: no longer starts billing/job-1"];
    assert_eq!(desk.reported("Cycles"), cycles);
    assert_has(&desk.reported("Settings").join("\n"), &["\"NEAREST\"", "500 retries", "executor_block_strategy"]);
    assert_eq!(desk.reported("Retries"), ["billing/job-2"]);

    let app = "order-service-c7d03f6f";
    assert_eq!(desk.reported("Children in another"), [format!("billing/job-1: starts {app}/job-3")]);
    assert_eq!(desk.reported("Apps renamed"), [format!("{app}: was \"order.service\"")]);
    let fixed = ["b", "a"].map(|host| format!("order.service=http://{host}.test:9999/"));
    assert_eq!(desk.reported("Fixed addresses\n"), fixed);
    assert_eq!(desk.reported("Fixed addresses lose their order"), [app]);
    assert_eq!(desk.reported("Groups merged"), ["billing: groups 1 and 3"]);
    assert_eq!(desk.reported("Groups without"), ["billing: \"old\" (group 3)"]);
}

#[tokio::test]
async fn a_script_that_leaves_work_behind_is_named() {
    let sources = [
        "nohup java -jar a.jar > log 2>&1 &",
        "./serve &\necho started",
        "(sleep 9 &)",
        "a && b 2>&1 |& tee log # not &",
        "a &\nb &\nwait",
        "# nohup a &\ncurl 'http://x.test/?a=1&b=2'",
    ];
    let script = |(id, source)| job(id, json!({"glue_type": "GLUE_SHELL", "glue_source": source}));
    let desk = Desk::with(&Vec::from_iter((1..).zip(sources).map(script))).await;
    assert_eq!(desk.reported("Scripts that leave"), ["billing/job-1", "billing/job-2", "billing/job-3"]);
}

#[tokio::test]
async fn each_set_of_addresses_is_one_channel() {
    let written = ["bo@x.test,ann@x.test", " Ann@X.test；bo@x.test, bo@x.test,", "ann@x.test,$(id)@x.test", "张三", ""];
    let desk =
        Desk::with(&Vec::from_iter((1..).zip(written).map(|(id, to)| job(id, json!({"alarm_email": to}))))).await;
    let alerts: Vec<_> = desk.jobs().await.into_values().map(|job| job.alerts.map(|names| names.join(" "))).collect();
    let (both, one) = (Some("mail-ann-bb1f895f"), Some("mail-ann-395268c8"));
    assert_eq!(Vec::from_iter(alerts.iter().map(Option::as_deref)), [both, both, one, None, None]);
    let commands = [
        "jetjob channel set mail-ann-bb1f895f --kind email --to=ann@x.test,bo@x.test\n",
        "jetjob channel set mail-ann-395268c8 --kind email --to=ann@x.test\n",
    ];
    assert_has(&desk.read("out/report.md"), &commands);
    assert_eq!(desk.reported("Alarm addresses"), ["billing/job-3: \"$(id)@x.test\"", "billing/job-4: \"张三\""]);
}

#[tokio::test]
async fn any_title_gives_a_name_of_its_own() {
    let long = "word ".repeat(50);
    let titles = ["对账", "对账", "Daily report (v2)", "../..", &long];
    let job =
        |(id, title)| job(id, json!({"job_desc": title, "executor_handler": if id == 4 { "处理" } else { "syncDB" }}));
    let desk = Desk::with(&Vec::from_iter((1..).zip(titles).map(job))).await;
    let names: Vec<_> = desk.jobs().await.into_values().map(|job| job.name).collect();
    assert_eq!(names, ["sync-db-1", "sync-db-2", "daily-report-v2-3", "job-4", &format!("{}5", "word-".repeat(8))]);
}

#[tokio::test]
async fn any_text_reads_back_the_same() {
    let words = "a 账 😀 007 1e3 null true no ~ --- ... # : - ? | > & * ! % @ ` ' \" \\ { [ , << =".split(' ');
    let blanks = [" ", " ", "    ", "\n", "\n", "\n", "\n", "\t", "\u{a0}", "\u{3000}", "\npaused: false"];
    let pieces: Vec<_> = words.chain(blanks).chain(["\x1b", "\u{85}", "\u{2028}", "\u{ffff}"]).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || (0..random.usize(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let texts: Vec<_> = (0..1500).map(|_| (text(), text() + "x" + &text())).collect();
    let job = |(id, (params, source)): (i64, &(String, String))| {
        job(id, json!({"executor_param": params, "glue_type": "GLUE_SHELL", "glue_source": source}))
    };
    let jobs = Desk::with(&Vec::from_iter((1..).zip(&texts).map(job))).await.jobs().await;
    assert_eq!(jobs.len(), texts.len());
    for (job, written) in jobs.into_values().zip(texts) {
        assert_eq!((job.params, job.script.unwrap().source), written);
    }
}
