use std::fs;
use std::os::unix::fs::PermissionsExt;

use jetjob_testkit::Cluster;

use crate::support::*;

#[tokio::test]
async fn one_command_adds_an_app_to_a_live_cluster_and_names_a_server_that_lacks_the_file() {
    let dir = tempfile::tempdir().unwrap();
    let [shared, apart] = ["apps.conf", "copy.conf"].map(|name| dir.path().join(name));
    let passwords = "NATS_ADMIN_PASSWORD: secret\nNATS_SYSTEM_PASSWORD: systems\nNATS_DEMO_PASSWORD: demos\n\
                     NATS_BILLING_PASSWORD: billings\n";
    let before = passwords.to_owned() + &fs::read_to_string(in_repository("nats/apps.conf")).unwrap();
    // NATS includes a file only by a path from the config's own directory.
    let additions = [&shared, &shared, &apart].map(|file| {
        fs::write(file, &before).unwrap();
        format!("include \"../{}\"", file.strip_prefix(std::env::temp_dir()).unwrap().display())
    });
    let cluster = Cluster::on_nats_cluster(JETJOB, shipped_cluster(additions.each_ref().map(String::as_str)).await);
    start_admin(&cluster).await;
    let demo =
        cluster.executor("demo", "one").env("JETJOB_NATS_USER", "demo").env("JETJOB_NATS_PASSWORD", "demos").start();
    cluster.api().put_job(ticking_job(&cluster)).await;
    wait_for_a_new_tick(&cluster).await;
    let add = async |app: &str, login: &str| {
        let url = cluster.nats().url().replace("//", &format!("//{login}@"));
        cluster.cli(&["nats", "add-app", app, "--config", shared.to_str().unwrap(), "--nats", &url]).await
    };

    for (app, login, cause) in [("shop", "admin:secret", "the user `system`"), ("demo", "system:systems", "already")] {
        let refused = add(app, login).await;
        assert!(refused.code != Some(0) && refused.stderr.contains(cause), "{refused:#?}");
    }
    let broken = format!("unknown: $NOT_SET\n{before}");
    fs::write(&shared, &broken).unwrap();
    let refused = add("shop", "system:systems").await;
    assert!(refused.stderr.contains("node-0 did not reload") && refused.stderr.contains("NOT_SET"), "{refused:#?}");
    assert_eq!(fs::read_to_string(&shared).unwrap(), broken);

    fs::write(&shared, &before).unwrap();
    let partly = add("shop", "system:systems").await;
    assert!(partly.code == Some(4) && partly.stderr.contains("another file: node-2."), "{partly:#?}");
    fs::copy(&shared, &apart).unwrap();
    assert!(add("shop", "system:systems").await.success().stdout.contains("added shop on node-0, node-1, node-2"));
    let key = cluster.path("shop.nk");
    assert_eq!(fs::metadata(&key).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!fs::read_to_string(&shared).unwrap().contains(fs::read_to_string(&key).unwrap().trim()));

    for node in &cluster.nats_cluster().nodes {
        let mut command = cluster.command(&["executor", "--app", "shop", "--allow-scripts", "--nats", &node.url()]);
        command.env("JETJOB_NATS_NKEY", &key);
        let executor = jetjob_testkit::Process::spawn("the new app's executor", command);
        assert_runs(&cluster, "shop/job").await;
        assert!(executor.stop().await.success());
    }
    wait_for_a_new_tick(&cluster).await;
    assert_each_tick_ran_once(&cluster);
    assert!(!demo.output().contains("lost the connection"));
}
