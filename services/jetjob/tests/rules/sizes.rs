use std::fs;

use jetjob_api::Status;
use jetjob_protocol::limits::{PARAMS_BYTES, RESULT_BYTES};
use jetjob_sdk::{Context, Failure};
use jetjob_testkit::{Api, json};

use crate::shop::{Shop, assert_says, job, mark, serve};

#[tokio::test]
async fn params_arrive_whole_up_to_the_limit_and_are_refused_past_it() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let source = r#"printf %s "$1" > argument; printf %s "$JETJOB_PARAMS" > variable"#;
    for bytes in [16 * 1024, PARAMS_BYTES] {
        let params = "账单 \"$x\" `y`\n".repeat(bytes / 16);
        assert_eq!(params.len(), bytes);
        shop.save_script("work", source, json!({"params": params})).await;
        shop.run_until("work", Status::Succeeded).await;
        for file in ["argument", "variable"] {
            assert!(fs::read_to_string(shop.path(file)).unwrap() == params, "the {file} differs at {bytes} bytes");
        }
    }

    let params = "x".repeat(PARAMS_BYTES + 1);
    let saving =
        shop.api().put(&Api::job_path("shop/big"), job("big", json!({"handler": "any", "params": params}))).await;
    let running = shop.api().post(&format!("{}/runs", Api::job_path("shop/work")), json!({"params": params})).await;
    for refusal in [saving, running] {
        assert!((400..500).contains(&refusal.status), "{refusal:?}");
        assert_says(&refusal.text, &["params", "65536"]);
    }
    assert_eq!(shop.api().get(&Api::job_path("shop/big")).await.status, 404);
}

#[tokio::test]
async fn a_huge_error_is_cut_visibly_and_retried_as_any_other() {
    const HUGE: usize = 5 << 20;
    let (shop, _executors) = Shop::with(["a"]).await;
    let dir = shop.path("");
    let _executor = serve(shop.embedded("b").handler("shout", move |context: Context| {
        mark(&dir, &context, "ran");
        async { Err::<(), _>(Failure::new("e".repeat(HUGE))) }
    }));
    shop.save("handler", json!({"handler": "shout", "retries": 1, "retry_backoff": "0s"})).await;
    let source = format!("mark ran; head -c {HUGE} /dev/zero | tr '\\0' e >&2; exit 1");
    shop.save_script("script", &source, json!({"retries": 1, "retry_backoff": "0s"})).await;
    for name in ["handler", "script"] {
        let run = shop.run_until(name, Status::Failed).await;
        shop.idle(name).await;
        assert_eq!((run.attempts.len(), shop.marks(name).len()), (2, 2));
        for attempt in run.attempts {
            assert!((RESULT_BYTES / 2..=RESULT_BYTES).contains(&attempt.message.len()));
            assert!(attempt.message.ends_with(&format!("e… [cut from {HUGE} bytes]")));
        }
    }
}
