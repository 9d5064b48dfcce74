//! Users, tokens, the audit trail, and the way in to a `jetjob dev`.

use jetjob_api::{AuditEntry, Token, User};
use jetjob_testkit::{Api, Method, Process, json};
use serde_json::Value;

use crate::support::*;

async fn log_in(api: &Api, login: Value) -> u16 {
    let api = api.with_token(None);
    api.send(api.request(Method::POST, "/api/v1/login").header("x-requested-with", "test").json(&login)).await.status
}

#[tokio::test]
async fn users_are_added_changed_and_deleted() {
    let cluster = &one_admin().await;
    let status = async |password| log_in(&cluster.api(), json!({"user": "ann", "password": password})).await;
    write(cluster, "first", "\u{feff} first 密码 password \r\n");
    write(cluster, "second", "second password");
    write(cluster, "short", "short\n");
    write(cluster, "two-lines", "second password\nsecond password\n");
    fails(cluster, "user add ann --role viewer", 2, &["standard input is missing"]).await;
    fails(cluster, "user add ann --role viewer <short", 2, &["10"]).await;
    fails(cluster, "user add ann --role viewer <two-lines", 2, &["more than one line"]).await;
    fails(cluster, "user add ann --role billing=boss <first", 2, &["viewer, operator, editor or admin"]).await;
    fails(cluster, "user add ann --role viewer --role *=admin <first", 2, &["both viewer and admin"]).await;
    fails(cluster, "user set ann --role viewer", 3, &["user add"]).await;

    let added = text(cluster, "user add ann --role billing=Editor --role *=viewer <first").await;
    assert_eq!(added, "ann added; roles: *=viewer,billing=editor\n");
    fails(cluster, "user add ann --role admin <second", 4, &["exists"]).await;
    fails(cluster, "user set ann", 2, &["nothing to change"]).await;
    text(cluster, "user set ann --role operator <second").await;
    assert_eq!(status(" first 密码 password ").await, 200);
    text(cluster, "JETJOB_USER_ADD_ROLE=admin user set ann --reset-password <second").await;
    assert_eq!(status("second password").await, 200);
    assert_has(&text(cluster, "user list").await, &["ann", "*=operator  "]);

    assert_eq!(text(cluster, "user delete ann").await, "ann deleted\n");
    assert_eq!(document::<Vec<User>>(cluster, "user list").await, []);
    fails(cluster, "user delete ann", 3, &["ann"]).await;
}

#[tokio::test]
async fn a_token_works_within_its_roles_until_revoked_and_leaves_a_trail() {
    let cluster = &one_admin().await;
    let printed = text(cluster, "token create ci --role billing=editor --expires-in 30d").await;
    let secret = printed.trim_end();
    let as_ci = |line| format!("JETJOB_TOKEN={secret} {line}");
    fails(cluster, "token create ci --role viewer", 4, &["ci"]).await;
    let listed = text(cluster, "token list").await;
    assert!(listed.contains("billing=editor") && !listed.contains(secret), "{listed}");
    assert!(document::<Vec<Token>>(cluster, "token list").await[0].expires_at.is_some());

    for (app, retries) in [("billing", 1), ("billing", 2), ("mail", 1)] {
        write(cluster, "job.yaml", format!("{{app: {app}, name: send, handler: h, retries: {retries}}}"));
        let applied = cli(cluster, &as_ci("apply -f job.yaml")).await;
        assert_eq!(applied.code, Some(if app == "billing" { 0 } else { 5 }), "{applied:#?}");
    }
    fails(cluster, &as_ci("user list"), 5, &["admin"]).await;
    assert_eq!(text(cluster, "token revoke ci").await, "ci revoked\n");
    fails(cluster, &as_ci("job list"), 5, &["refuses the token"]).await;

    let latest = text(cluster, "audit billing/send --limit 1").await;
    assert!(latest.ends_with("  token:ci  job.update  billing/send\n    retries: 1 -> 2\n"), "{latest}");
    for (filter, count) in [("--by token:ci", 2), ("--app billing", 2), ("ci", 2), ("--limit 9", 4), ("--by ann", 0)] {
        assert_eq!(document::<Vec<AuditEntry>>(cluster, &format!("audit {filter}")).await.len(), count, "{filter}");
    }
}

#[tokio::test]
async fn dev_prints_a_link_that_logs_in_and_is_not_the_root_token() {
    let cluster = no_admin().await;
    let mut command = cluster.command(&["dev", "--listen", "127.0.0.1:0", "--no-examples"]);
    command.env("JETJOB_ROOT_TOKEN", cluster.token());
    let dev = Process::spawn("jetjob dev", command);
    let line = dev.wait_for_output("console:").await;
    let (url, secret) = line.rsplit(' ').next().unwrap().split_once("/#/login?token=").unwrap();
    assert_eq!(log_in(&Api::new(url, None), json!({"token": secret})).await, 200);
    assert!(dev.stop().await.success());
    assert!(!dev.output().contains(cluster.token()));
}
