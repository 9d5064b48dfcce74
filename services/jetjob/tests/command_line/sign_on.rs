//! `jetjob login`, and single sign-on with a real directory. The console's tests have OpenID Connect.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use jetjob_testkit::{Admin, Api, Cluster, Method, Process, Response, eventually, free_port, json, run};
use serde_json::Value;
use tokio::net::TcpStream;

use crate::support::*;

const MEI: &str = r"cn=Lin\, Mei (payments),ou=people,dc=example";
const BO: &str = "uid=bo,ou=people,dc=example";
const RECHECK: Duration = Duration::from_secs(1);

struct Site {
    slapd: Process,
    /// For ldaps://, and for StartTLS.
    ports: [u16; 2],
    cluster: Cluster,
}

impl Site {
    async fn start() -> Self {
        let (cluster, ports) = (no_admin().await, [free_port(), free_port()]);
        make_certificates(&cluster, ".").await;
        write(&cluster, "bind-password", "search secret\n");
        let mut slapd = script("slapd.sh");
        slapd.arg(cluster.path(".")).arg(format!("ldaps://127.0.0.1:{} ldap://127.0.0.1:{}", ports[0], ports[1]));
        let site = Self { slapd: Process::spawn("slapd", slapd), ports, cluster };
        site.wait_for_slapd().await;
        site
    }

    async fn wait_for_slapd(&self) {
        self.slapd.wait_for_output("slapd starting").await;
        eventually("slapd to listen", async || TcpStream::connect(("127.0.0.1", self.ports[1])).await.ok()).await;
    }

    async fn admin(&self, scheme: &str, changes: &[(&str, &str)]) -> Admin {
        let url = format!("{scheme}://127.0.0.1:{}", self.ports[usize::from(scheme == "ldap")]);
        let settings = [
            ("LDAP_URL", &url[..]),
            ("LDAP_CA", "ca.pem"),
            ("LDAP_BIND_DN", "cn=jetjob,dc=example"),
            ("LDAP_BIND_PASSWORD_FILE", "bind-password"),
            ("LDAP_USER_BASE", "ou=people,dc=example"),
            ("LDAP_USER_FILTER", "(!(employeeType=locked))"),
            ("LDAP_GROUP_BASE", "ou=groups,dc=example"),
            ("GROUP_ROLE", "payments:billing=editor,staff:viewer,staff:billing=operator"),
            ("SSO_RECHECK", "1s"),
            ("PARTITIONS", "1"),
        ];
        let all = settings.iter().chain(changes);
        all.fold(self.cluster.admin(), |admin, (name, value)| admin.env(&format!("JETJOB_{name}"), value)).start().await
    }

    /// Returns when the change must hold, which is the promise under test.
    async fn change(&self, ldif: &str) {
        write(&self.cluster, "change.ldif", ldif);
        let mut modify = Command::new("ldapmodify");
        modify.args(["-x", "-D", "cn=manager,dc=example", "-w", "manager", "-H"]);
        modify.arg(format!("ldaps://127.0.0.1:{}", self.ports[0])).arg("-f").arg(self.cluster.path("change.ldif"));
        modify.env("LDAPTLS_CACERT", self.cluster.path("ca.pem"));
        run(modify).await.success();
        tokio::time::sleep(RECHECK).await;
    }
}

async fn log_in(admin: &Admin, user: &str, password: &str) -> Response {
    let (api, login) = (admin.api(), json!({"user": user, "password": password, "ldap": true, "bearer": true}));
    let request = api.with_token(None).request(Method::POST, "/api/v1/login");
    api.send(request.header("X-Requested-With", "test").json(&login)).await
}

async fn session(admin: &Admin, user: &str) -> String {
    let answer = log_in(admin, user, &format!("{user}'s password")).await.success();
    assert!(!answer.headers.contains_key("set-cookie"));
    answer.body["token"].as_str().unwrap().into()
}

async fn me(admin: &Admin, token: &str) -> Response {
    Api::new(admin.url(), Some(token)).get("/api/v1/me").await
}

#[tokio::test]
async fn a_directorys_groups_give_roles_and_its_changes_hold_within_the_stated_time() {
    let site = Site::start().await;
    let (one, other) = tokio::join!(site.admin("ldaps", &[]), site.admin("ldap", &[]));
    let (mei, bo) = (session(&one, "mei").await, session(&other, "bo").await);
    let roles = json!({"*": "viewer", "billing": "editor"});
    assert_eq!(me(&other, &mei).await.body, json!({"name": "ldap:mei", "is_user": false, "roles": roles}));
    assert_eq!(log_in(&one, " MEI", "mei's password").await.body["name"], "ldap:mei");

    let password = "mei's password";
    for (user, password) in
        [("mei", "wrong"), ("mei", ""), ("m*", password), ("mei)(uid=mei", password), ("ｍei", password)]
    {
        let answer = log_in(&one, user, password).await;
        assert_eq!((answer.status, &answer.body["code"]), (401, &json!("wrong_login")), "{user}");
    }
    let guest = log_in(&one, "guest", "guest's password").await;
    assert_eq!((guest.status, &guest.body["code"]), (403, &json!("no_role")));
    let failures = one.api().get("/api/v1/audit?q=login.failed").await.text;
    assert_has(&failures, &["ldap:mei", "ldap:guest", "(unknown user)"]);
    let guesses = (0..16).map(|turn| log_in([&one, &other][turn % 2], ["guest", "GUEST"][turn % 2], "a guess"));
    let checked = futures_util::future::join_all(guesses).await.iter().filter(|answer| answer.status != 429).count();
    assert!(checked <= 9, "{checked} guesses were checked");

    // Bo is replaced by another person of the same name.
    site.change(&format!(
        "dn: cn=payments,ou=groups,dc=example\nchangetype: modify\ndelete: member\nmember: {MEI}\n\n\
         dn: {BO}\nchangetype: delete\n\n\
         dn: {BO}\nchangetype: add\nobjectClass: inetOrgPerson\ncn: Bo\nsn: Bo\nuserPassword: bo's password\n"
    ))
    .await;
    assert_eq!(me(&other, &mei).await.body["roles"], json!({"*": "viewer", "billing": "operator"}));
    assert_eq!(me(&one, &bo).await.status, 401);

    let bo = session(&one, "bo").await;
    let lock = "changetype: modify\nadd: employeeType\nemployeeType: locked";
    site.change(&format!("dn: {MEI}\n{lock}\n\ndn: {BO}\nchangetype: delete\n")).await;
    assert_eq!((me(&one, &mei).await.status, me(&other, &bo).await.status), (401, 401));
    assert_eq!(log_in(&one, "mei", password).await.status, 401);
    assert!(!(one.output() + &other.output() + &failures).contains("'s password"));
}

#[tokio::test]
async fn the_command_line_logs_in_and_local_users_work_while_the_directory_is_down() {
    let site = Site::start().await;
    let (cluster, admin) = (&site.cluster, site.admin("ldaps", &[]).await);
    write(cluster, "password", "mei's password\n");
    write(cluster, "local", "a local password\n");
    text(cluster, "user add mei --role admin <local").await;

    fails(cluster, "JETJOB_TOKEN= login", 2, &["jetjob login NAME"]).await;
    fails(cluster, "JETJOB_TOKEN= login mei <local", 5, &["password is wrong"]).await;
    assert_has(&text(cluster, "JETJOB_TOKEN= login mei <password").await, &["ldap:mei", "billing=editor"]);
    text(cluster, "JETJOB_TOKEN= job list").await;
    fails(cluster, "JETJOB_TOKEN= user list", 5, &["ldap:mei needs the role admin"]).await;
    let by_name = admin.url().replace("127.0.0.1", "localhost");
    fails(cluster, &format!("JETJOB_TOKEN= job list --url {},{by_name}", admin.url()), 5, &["needs a token"]).await;

    let file = cluster.path(".home/jetjob/logins.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let saved: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let (token, other) = (saved[admin.url()].as_str().unwrap(), session(&admin, "bo").await);
    let store = async_nats::jetstream::new(cluster.nats().client().await).get_key_value("jetjob_sessions").await;
    let (key, secret) = token.split_once('.').unwrap();
    let stored = store.unwrap().get(format!("standing.{key}")).await.unwrap().unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("proof") && !stored.contains("ou=people") && !stored.contains(secret), "{stored}");

    site.slapd.kill();
    eventually("the last answer to be too old", async || (me(&admin, token).await.status == 503).then_some(())).await;
    fails(cluster, "JETJOB_TOKEN= job list", 6, &["identity provider"]).await;
    admin.wait_for_output("--ldap-url ldaps://127.0.0.1").await;
    text(cluster, "JETJOB_TOKEN= logout").await;
    fails(cluster, "JETJOB_TOKEN= job list", 5, &["jetjob login"]).await;
    text(cluster, "JETJOB_TOKEN= login mei --local <local").await;
    assert_has(&text(cluster, "JETJOB_TOKEN= user list").await, &["mei"]);

    site.slapd.restart();
    site.wait_for_slapd().await;
    assert_eq!((me(&admin, token).await.status, me(&admin, &other).await.status), (401, 200));
}

#[tokio::test]
async fn a_directory_that_cannot_be_trusted_or_searched_lets_nobody_in_and_is_logged_at_start() {
    let site = Site::start().await;
    make_certificates(&site.cluster, "other").await;
    for (scheme, change, cause) in [
        ("ldap", ("LDAP_CA", "other/ca.pem"), "UnknownIssuer"),
        ("ldaps", ("LDAP_BIND_DN", "cn=other,dc=example"), "--ldap-bind-dn"),
        ("ldaps", ("LDAP_GROUP_BASE", "ou=teams,dc=example"), "--ldap-group-base"),
    ] {
        let admin = site.admin(scheme, &[change]).await;
        admin.wait_for_output(cause).await;
        assert_eq!(log_in(&admin, "mei", "mei's password").await.body["code"], "provider_unavailable");
        admin.stop().await;
    }
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_by_name() {
    let cluster = no_admin().await;
    write(&cluster, "empty", "\n");
    let port = free_port();
    let (here, anywhere) = (format!("127.0.0.1:{port}"), format!("0.0.0.0:{port}"));
    let oidc = format!("--oidc-issuer http://{here} --public-url http://{here} --oidc-client-id jetjob");
    let ldap = format!("--ldap-url ldaps://{here} --ldap-user-base dc=a --ldap-group-base dc=a");
    for (flags, code, cause) in [
        ("--group-role staff:viewer".into(), 1, "needs --oidc-issuer or --ldap-url"),
        ("--oidc-client-id jetjob".into(), 2, "--oidc-issuer"),
        ("--ldap-user-base dc=a".into(), 2, "--ldap-url"),
        (format!("--oidc-issuer http://{anywhere}"), 2, "http:// is for loopback"),
        (format!("--oidc-issuer http://{here}"), 1, "needs --public-url"),
        (oidc.clone(), 1, "needs --group-role"),
        (format!("{oidc} --group-role staff"), 2, "GROUP:ROLE"),
        (format!("{oidc} --group-role staff:boss"), 2, "a role is"),
        (format!("{oidc} --group-role staff:viewer --sso-recheck 2d"), 1, "--sso-recheck"),
        (format!("{oidc} --oidc-client-secret-file empty"), 1, "--oidc-client-secret-file: empty is empty"),
        (format!("{ldap} --ldap-bind-dn cn=a"), 1, "--ldap-bind-password"),
        (format!("{ldap} --ldap-ca empty"), 1, "--ldap-ca: empty has no certificate"),
        (format!("{ldap} --ldap-user-filter (a=b"), 2, "--ldap-user-filter"),
        (format!("{ldap} --ldap-group-filter (cn=*)"), 2, "everyone would be in the same groups"),
        ("--root-token-file absent".into(), 1, "--root-token-file: cannot read absent"),
    ] {
        let line = format!("admin --nats {} --listen 127.0.0.1:0 {flags}", cluster.nats_url());
        fails(&cluster, &line, code, &[cause]).await;
    }
    fails(&cluster, &format!("login mei --url {anywhere}"), 2, &["--plain-http"]).await;
}

#[tokio::test]
async fn the_root_token_comes_from_a_file_and_new_tokens_keep_to_the_lifetime() {
    let cluster = no_admin().await;
    write(&cluster, "root", format!("{}\n", cluster.token()));
    let admin = cluster.admin().without_env("JETJOB_ROOT_TOKEN");
    admin.args(&["--root-token-file", "root", "--token-lifetime", "1h"]).start().await;
    fails(&cluster, "token create long --role viewer --expires-in 2h", 2, &["at most 1h", "--token-lifetime"]).await;
    for (line, lasts) in [("usual --role viewer", 3_600_000), ("short --role viewer --expires-in 1m", 60_000)] {
        let token: jetjob_api::Token = document(&cluster, &format!("token create {line}")).await;
        assert_eq!(token.expires_at, Some(token.created_at + lasts));
    }
}
