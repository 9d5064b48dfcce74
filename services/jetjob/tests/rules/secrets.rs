//! A job names secrets, and their values stay on the executor.

use std::fs;
use std::os::unix::fs::symlink;

use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_testkit::{Proxy, json};

use crate::shop::*;

const PASSWORD: &str = "correct\"horse 马";
const TOKEN: &str = "battery-staple";
const KEY: &str = "-----BEGIN KEY-----\nc3RhcGxlcw==\n-----END KEY-----\n";

/// As Kubernetes does it: each file is a link through `..data`, which is swapped.
fn mount(shop: &Shop, version: &str, files: &[(&str, &str)]) {
    let directory = shop.path("secrets");
    fs::create_dir_all(directory.join(version)).unwrap();
    for (name, text) in files {
        fs::write(directory.join(version).join(name), text).unwrap();
        let _ = symlink(format!("..data/{name}"), directory.join(name));
    }
    symlink(version, directory.join("..new")).unwrap();
    fs::rename(directory.join("..new"), directory.join("..data")).unwrap();
}

#[tokio::test]
async fn programs_get_the_secrets_that_they_name_and_no_value_crosses_nats() {
    let shop = Shop::open().await;
    mount(&shop, "..1", &[("DB_PASSWORD", &format!("{PASSWORD}\n")), ("KEY", KEY)]);
    fs::write(shop.path("a.toml"), "[commands.show]\nrun = ['printenv', 'TOKEN']").unwrap();
    let proxy = Proxy::start(shop.nats()).await;
    proxy.record();
    let flags = ["--secrets-dir", "secrets", "--secret-vars", "TOKEN", "--config", "a.toml"];
    let executor = shop.executor("shop", "a").args(&flags).env("TOKEN", TOKEN).through(&proxy).start();
    shop.online(1).await;

    let careless = r#"
        printf '%s|%s|%s' "$DB_PASSWORD" "$KEY" "${TOKEN-unset}" > seen
        printf %s "$KEY"; printf %s "$KEY" | sed -n '2s/^/line: /p' >&2
        printf '%16380s%s\n' '' "$DB_PASSWORD"
        echo "::progress 50 $DB_PASSWORD"
        [ "$JETJOB_ATTEMPT" = 2 ] || { echo "at $DB_PASSWORD" > "$JETJOB_CHECKPOINT"; echo "no $DB_PASSWORD" >&2; exit 1; }
        hold seen
        python3 -c 'import json, os; print(json.dumps({"url": "db://" + os.environ["DB_PASSWORD"]}))' > "$JETJOB_OUTPUT"
        cat "$JETJOB_CHECKPOINT""#;
    let steps = json!({
        "careless": {"script": shell(careless), "retries": 1, "retry_backoff": "0s"},
        "own": {"handler": "show", "secrets": ["TOKEN"]},
        "none": {"script": shell(r#"echo "${DB_PASSWORD-unset} $(cat "$JETJOB_INPUTS")""#), "secrets": [], "after": "careless"},
    });
    shop.save("flow", json!({"secrets": ["DB_PASSWORD", "KEY"], "steps": steps})).await;
    let id = shop.run("flow").await;
    let mut sent = String::new();
    jetjob_testkit::eventually("the progress in a heartbeat", async || {
        sent.extend(proxy.take_recorded().iter().map(|message| String::from_utf8_lossy(&message.payload).into_owned()));
        sent.contains(r#""percent":50,"message":"***""#).then_some(())
    })
    .await;
    shop.open_gate("seen");
    let run = shop.until(&id, Status::Succeeded).await;
    assert_eq!(fs::read_to_string(shop.path("seen")).unwrap(), format!("{PASSWORD}|{KEY}|unset"));
    let messages = |name: &str| {
        let step = run.steps.iter().find(|step| step.name == name).unwrap();
        Vec::from_iter(step.attempts.iter().map(|attempt| attempt.message.as_str()))
    };
    assert_eq!(messages("careless"), ["exit code 1: no ***", "at ***"]);
    assert_eq!(messages("own"), ["***"]);
    assert_eq!(messages("none"), [r#"unset {"careless":{"url":"db://***"}}"#]);

    sent.extend(proxy.take_recorded().iter().map(|message| String::from_utf8_lossy(&message.payload).into_owned()));
    assert_says(&sent, &["DB_PASSWORD", "line: ***", "   ***", "the output had a secret"]);
    for part in ["corr", "horse", TOKEN, "c3RhcGxlcw", "BEGIN KEY"] {
        assert!(!sent.contains(part) && !executor.output().contains(part), "{part} has left the executor");
    }

    mount(&shop, "..2", &[("DB_PASSWORD", "rotated")]);
    shop.save_script("next", r#"mark "$DB_PASSWORD""#, json!({"secrets": ["DB_PASSWORD"]})).await;
    shop.run_until("next", Status::Succeeded).await;
    assert_eq!(shop.story("next"), ["rotated a"]);
    for name in ["KEY", "HOME"] {
        shop.save_script("lacking", "mark ran", json!({"secrets": ["DB_PASSWORD", name]})).await;
        let run = shop.run_until("lacking", Status::Failed).await;
        assert_says(&run.attempts[0].message, &[&format!("the secret {name}"), "no file secrets/", "--secret-vars"]);
    }
    assert_eq!(shop.marks("lacking"), []);
}

#[tokio::test]
async fn an_executor_that_reads_no_secrets_gets_no_work_with_them() {
    let shop = Shop::open().await;
    let _sdk = serve(shop.embedded("sdk"));
    shop.online(1).await;
    let saved = shop.save("work", json!({"handler": "mark", "secrets": ["TOKEN"]})).await;
    assert_says(&saved.warnings.concat(), &["`secrets`", "its runs wait"]);
    let id = shop.run("work").await;
    assert_says(why(&shop.until_reason(&id, Status::Waiting, Code::NoExecutor).await), &["`secrets`", "handler mark"]);

    fs::write(shop.path("stock.toml"), "[commands.mark]\nrun = ['printenv', 'TOKEN']").unwrap();
    shop.executor("shop", "stock").args(&["--config", "stock.toml", "--secret-vars=TOKEN"]).env("TOKEN", TOKEN).start();
    let attempt = &shop.until(&id, Status::Succeeded).await.attempts[0];
    assert_eq!((&*attempt.executor, &*attempt.message), ("stock", "***"));
    assert_eq!(attempt.routing.passed_over, ["sdk: reads no secrets"]);
    assert_eq!(shop.marks("work"), []);

    for (flag, cause) in [
        ("--secrets-dir=absent", "--secrets-dir: absent is not a directory"),
        ("--secret-vars=NOT_SET", "the variable NOT_SET: it is not set"),
        ("--secret-vars=A=hush", "takes only names"),
    ] {
        let refused =
            shop.jetjob(&format!("executor --app shop --allow-scripts --nats {} {flag}", shop.nats_url())).await;
        assert_refused(&refused, 1, &[cause]);
        assert!(!refused.stderr.contains("hush"));
    }
}
