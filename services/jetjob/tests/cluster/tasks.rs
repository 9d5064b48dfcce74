//! Tasks and declared jobs, from the parts of the Rust SDK that no handler's context reaches.

use std::time::Duration;

use jetjob_sdk::{CancellationToken, Client, Executor, Job, NatsOptions, NewTask, RequestError, TaskStatus, Timestamp};
use jetjob_testkit::{Proxy, eventually, json};

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn a_plain_client_schedules_a_task_and_a_script_gets_its_key() {
    let (cluster, api) = small_cluster().await;
    api.put_job(script("close", r#"set -u; echo "[$JETJOB_TASK_KEY] $1" >> closed"#)).await;
    api.run_now(&key("close")).await;
    cluster.wait_for_lines("closed", 1).await;

    let proxy = Proxy::start(cluster.nats()).await;
    let tasks = Client::connect(APP, NatsOptions::at(&proxy.url())).await.unwrap().tasks("close");
    // Together they are larger than a NATS message.
    let (keys, params) = (Vec::from_iter((0..80).map(|n| n.to_string())), "x".repeat(16 * 1024));
    tasks.schedule_many(keys.iter().map(|key| NewTask::after(key, HOUR).params(&params))).await.unwrap();
    let cancelled = tasks.cancel_many(&keys).await.unwrap();
    assert_eq!(Vec::from_iter(cancelled.iter().map(|task| task.status)), [TaskStatus::Cancelled; 80]);
    let huge = tasks.schedule(NewTask::after("huge", HOUR).params(params.repeat(80))).await;
    assert_eq!(huge.unwrap_err().code(), Some("too_large"));

    // It has no executor to verify the new connection.
    proxy.redirect(cluster.nats());
    tasks.schedule(NewTask::at("订单 17", Timestamp::now()).params("17")).await.unwrap();
    assert_eq!(cluster.wait_for_lines("closed", 2).await, ["[] ", "[订单 17] 17"]);
}

#[tokio::test]
async fn an_executor_declares_each_option_and_lends_its_connection_while_it_runs() {
    let cluster = empty_cluster().await;
    let api = cluster.admin().args(&["--partitions", "2"]).start().await.api().clone();
    let job = Job::new("report").delay(HOUR).retry_backoff(HOUR).timeout(HOUR).overlap("discard_later").misfire("skip");
    let job = job.route("first").shards(2).priority(-3).description("日报").field("max_waiting", 4);
    // The cluster lacks this calendar and this pool, which is only a warning. A wrong field would be an error.
    let waiting = Job::new("report").cron("0 9 * * *").calendar("absent").pool("absent");
    let executor = Executor::new(APP, NatsOptions::at(&cluster.nats_url()))
        .data_dir(cluster.path("data"))
        .handler("report", async |_| Ok(()))
        .job(job)
        .job(waiting.clone().name("last-day").business_day(-1))
        .job(waiting.name("moved").on_holiday("next"));
    let (tasks, shutdown) = (executor.client().tasks("report"), CancellationToken::new());
    let running = tokio::spawn(executor.run(shutdown.clone()));

    let saved = eventually("the declared job", async || {
        assert!(!running.is_finished(), "the executor did not start");
        Some(api.get(&path("report")).await).filter(|response| response.status == 200)
    });
    let saved = saved.await.body;
    let given = json!({
        "retry_backoff": "1h", "timeout": "1h", "overlap": "discard_later", "misfire": "skip", "route": "first",
        "shards": 2, "priority": -3, "description": "日报", "max_waiting": 4, "schedule": {"delay": "1h"},
    });
    assert_eq!(with(saved.clone(), given), saved);

    assert_eq!(tasks.schedule(NewTask::after("a", HOUR)).await.unwrap().status, TaskStatus::Pending);
    shutdown.cancel();
    running.await.unwrap().unwrap();
    assert_eq!(tasks.get("a").await, Err(RequestError::Stopped));
}
