//! `--url` with several admins.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use jetjob_testkit::{Admin, Cluster, Process, Proxy, Run, eventually, free_port, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::support::*;

async fn save_job(admin: &Admin) {
    admin.api().put_job(json!({"app": "billing", "name": "report", "handler": "h", "overlap": "parallel"})).await;
}

async fn runs(cluster: &Cluster) -> usize {
    document::<Vec<Run>>(cluster, "run list").await.len()
}

/// Passes requests on to an admin, and hangs up in place of the answer to a POST. Counts all requests.
async fn losing_answers(admin: &Admin) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, requests) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let (address, counter) = (admin.url().replace("http://", ""), requests.clone());
    let relay = async move |mut client: TcpStream| {
        let mut admin = TcpStream::connect(&address).await?;
        let (mut request, mut answer, mut is_post) = ([0; 4096], [0; 4096], false);
        loop {
            tokio::select! {
                read = client.read(&mut request) => match &request[..read?] {
                    [] => return std::io::Result::Ok(()),
                    bytes => {
                        is_post |= bytes.starts_with(b"POST ");
                        counter.fetch_add((bytes.starts_with(b"POST ") || bytes.starts_with(b"GET ")).into(), Ordering::SeqCst);
                        admin.write_all(bytes).await?;
                    }
                },
                read = admin.read(&mut answer) => match &answer[..read?] {
                    bytes if is_post || bytes.is_empty() => return Ok(()),
                    bytes => client.write_all(bytes).await?,
                },
            }
        }
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let _ = relay(client).await;
        }
    });
    (url, requests)
}

#[tokio::test]
async fn a_change_passes_over_admins_that_are_down_frozen_or_not_ready() {
    let cluster = &no_admin().await;
    let good = cluster.admin().start().await;
    save_job(&good).await;
    let down = format!("http://127.0.0.1:{}", free_port());
    let proxy = Proxy::start(cluster.nats()).await;
    proxy.cut();
    let [unready, frozen] = [(); 2].map(|()| cluster.admin().through(&proxy).spawn());
    for admin in [&unready, &frozen] {
        admin.wait_for_output("listening on").await;
    }
    frozen.freeze();
    let (good, unready, frozen) = (good.url(), unready.url(), frozen.url());

    let ran = cli(cluster, &format!("JETJOB_URL={down},{unready},{frozen},{good} job run billing/report")).await;
    let passed_over = [
        format!("{down} (Connection refused"),
        format!("{unready} (not ready: "),
        format!("{frozen} (operation timed out"),
    ];
    assert_has(&ran.success().stderr, &[&format!("using {good}"), &passed_over[0], &passed_over[1], &passed_over[2]]);
    assert_eq!(runs(cluster).await, 1);

    // `app set` makes two requests, and only the first has to look for an admin.
    let set = cli(cluster, &format!("app set billing --min-executors 2 --url {down} --url {good}")).await.success();
    assert_eq!(set.stderr.matches(&down).count(), 1, "{set:#?}");
    assert_eq!(cli(cluster, &format!("run list --url {good},{down},")).await.success().stderr, "");
    let causes = [&*passed_over[0], &format!("{unready} ("), "NATS"];
    fails(cluster, &format!("job list --url {down},{unready}"), 6, &causes).await;
    fails(cluster, &format!("job show billing/other --url {good},{down}"), 3, &["billing/other"]).await;
    fails(cluster, &format!("job list --url {good},nats://localhost"), 2, &["--url"]).await;
}

#[tokio::test]
async fn a_change_whose_answer_is_lost_is_repeated_only_under_a_key() {
    let cluster = &no_admin().await;
    let admin = cluster.admin().start().await;
    save_job(&admin).await;
    let (lossy, requests) = losing_answers(&admin).await;
    let urls = format!("--url {lossy},{}", admin.url());

    fails(cluster, &format!("job run billing/report {urls}"), 6, &[&lossy, "may still have been carried out"]).await;
    assert_eq!(runs(cluster).await, 1);
    text(cluster, &format!("job run billing/report --idempotency-key k {urls}")).await;
    assert_eq!(runs(cluster).await, 2);
    write(cluster, "job.yaml", "{app: mail, name: send, handler: h}");
    assert_has(&text(cluster, &format!("plan -f job.yaml {urls}")).await, &["1 to create"]);
    assert_eq!(requests.load(Ordering::SeqCst), 6, "each command asked whether it was ready, and sent it one POST");
}

#[tokio::test]
async fn waiting_for_a_run_outlasts_its_admin() {
    let cluster = &no_admin().await;
    let admins = cluster.start_admins(2).await;
    let script = json!({"language": "shell", "source": "true"});
    admins[0].api().put_job(json!({"app": "billing", "name": "report", "script": script})).await;
    let urls = format!("{},{}", admins[0].url(), admins[1].url());
    let waiting =
        Process::spawn("job run", cluster.command(&["job", "run", "billing/report", "--wait", "--url", &urls]));
    waiting.wait_for_output("waiting").await;
    admins[0].kill();
    cluster.executor("billing", "one").start();
    assert!(waiting.wait_for_exit().await.success(), "{}", waiting.output());
    assert_has(&waiting.output(), &[&format!("using {}", admins[1].url()), "succeeded"]);
}

#[tokio::test]
async fn admins_that_all_lack_nats_still_list_runs_and_say_what_is_wrong() {
    let cluster = &no_admin().await;
    let proxy = Proxy::start(cluster.nats()).await;
    let admins = [cluster.admin().through(&proxy).start().await, cluster.admin().through(&proxy).start().await];
    save_job(&admins[0]).await;
    admins[0].api().run_now("billing/report").await;
    assert_eq!(runs(cluster).await, 1);
    proxy.cut();
    for admin in &admins {
        eventually("NATS to be missed", async || (admin.api().get("/readyz").await.status == 503).then_some(())).await;
    }
    let urls = format!("--url {},{}", admins[0].url(), admins[1].url());
    let doctor = cli(cluster, &format!("doctor {urls}")).await;
    assert!(doctor.code == Some(8) && doctor.stdout.contains("NATS"), "{doctor:#?}");
    assert_eq!(document::<Vec<Run>>(cluster, &format!("run list billing/report --from 1h {urls}")).await.len(), 1);
}
