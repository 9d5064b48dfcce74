use jetjob_testkit::{Cluster, Nats, NatsConfig, Status, run};

use crate::support::*;

#[tokio::test]
async fn every_command_works_over_mutual_tls_with_a_credentials_file_and_with_no_less() {
    let [cert, key, ca, creds] = ["peer.pem", "peer.key", "ca.pem", "user.creds"].map(key_file);
    let tls = format!("tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true, timeout: 60 }}");
    let extra = format!("{tls}\n{}", std::fs::read_to_string(key_file("operator.conf")).unwrap());
    let cluster = Cluster::on(JETJOB, Nats::start_with(NatsConfig { extra, ..NatsConfig::default() }).await);
    let flags = ["--nats-tls-ca", &ca, "--nats-tls-cert", &cert, "--nats-tls-key", &key, "--nats-creds", &creds];
    let admin = cluster.admin().args(&flags).args(&["--partitions", "2"]).start().await;
    cluster.executor("demo", "one").args(&flags).start();
    admin.api().put_job(script_job("demo/job", "echo in private")).await;
    let id = admin.api().run_now("demo/job").await;
    admin.api().wait_for_status(&id, Status::Succeeded).await;

    let url = cluster.nats_url();
    let jetjob =
        |command: &str, flags: &[&str]| run(cluster.command(&[&[command, "file", "--nats", &url], flags].concat()));
    for (flags, cause) in
        [(&flags[..6], "asks for credentials"), (&flags[..2], "--nats-tls-cert"), (&flags[6..], "TLS")]
    {
        let refused = jetjob("backup", flags).await;
        assert!(refused.code != Some(0) && refused.stderr.contains(cause), "{refused:#?}");
    }
    jetjob("backup", &flags).await.success();
    admin.wipe();
    cluster.nats().wipe();
    cluster.nats().restart().await;
    jetjob("restore", &flags).await.success();
    admin.restart().await;
    admin.api().wait_for_status(&id, Status::Succeeded).await;
    assert_eq!(admin.api().logs(&id).await[0].text, "in private");
}
