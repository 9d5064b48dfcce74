//! The checkpoint file of the stock executor.

use jetjob_testkit::{Messages, Proxy, Status, json};

use crate::support::*;

#[tokio::test]
async fn a_script_goes_on_from_its_checkpoint_after_a_failure_a_deploy_and_a_crash() {
    let cluster = empty_cluster().await;
    let proxy = Proxy::start(cluster.nats()).await;
    let executor = cluster.executor(APP, "one").through(&proxy).args(&["--grace", "100ms"]).start();
    let api = cluster.admin().args(&["--partitions", "2"]).start().await.api().clone();
    let source = format!(
        r#"found=$(cat "$JETJOB_CHECKPOINT") || exit 65
        trap 'echo stopped > "$JETJOB_CHECKPOINT"; exit 1' TERM
        echo "$JETJOB_ATTEMPT:$found" >> found
        case $JETJOB_ATTEMPT in
            1) echo failed > "$JETJOB_CHECKPOINT"; exit 1 ;;
            2) {HOLD} ;;
            3) trap - TERM; echo 第三 > "$JETJOB_CHECKPOINT"; {HOLD} ;;
        esac"#
    );
    api.put_job(with(script("rows", &source), json!({"retries": 3, "retry_backoff": "100ms"}))).await;
    let run = api.run_now(&key("rows")).await;
    cluster.wait_for_lines("found", 2).await;

    executor.stop().await;
    let stored = proxy.count_messages(Messages::replies_to("jetjob.start.billing.admin").containing("{}"));
    executor.restart();
    stored.wait_for_hits(1).await;
    executor.restart();
    api.wait_for_status(&run, Status::Succeeded).await;
    assert_eq!(cluster.lines("found"), ["1:", "2:failed", "3:stopped", "4:第三"]);
}

#[tokio::test]
async fn a_command_runs_where_no_temporary_file_can_be_made() {
    let cluster = empty_cluster().await;
    write(&cluster, "executor.toml", "commands.bare.run = ['sh', '-uc', 'echo \"[$JETJOB_CHECKPOINT]\"']");
    cluster.executor(APP, "one").args(&["--config", "executor.toml"]).env("TMPDIR", cluster.path("absent")).start();
    let api = cluster.admin().args(&["--partitions", "2"]).start().await.api().clone();
    api.put_job(json!({"app": APP, "name": "bare", "handler": "bare"})).await;
    let run = api.wait_for_status(api.run_now(&key("bare")).await, Status::Succeeded).await;
    assert_eq!(run.attempts[0].message, "[]");
}
