//! Findings about the limits of NATS.

use jetjob_admin_control::{Control, Result};
use jetjob_api::Finding;
use jetjob_api::Severity::{Error, Warning};
use jetjob_jetstream::{Refusal, Shortfall, StoreError, code};
use jetjob_messages::{Lang, tr};

use super::report::Report;
use crate::health::account;

pub async fn check(control: &Control, lang: Lang, report: &mut Report) -> Result<()> {
    let account = account(control).await?;
    for shortfall in Shortfall::find(&control.store, &account, control.cluster.info.partitions) {
        report.add(Finding::new(Warning, "nats_limit", shortfall.cause(lang), shortfall.cure(lang)));
    }
    let unqueued = control.scheduler.unqueued_apps.lock().len() as u64;
    if let Some(most) = account.max_consumers.filter(|_| unqueued > 0) {
        let needed = most + unqueued;
        let cause = tr!(
            lang,
            "The NATS account's max_consumers is {most}, and {needed} apps need a queue. Those without one get their work directly.",
            "NATS 账户的 max_consumers 为 {most}，而有 {needed} 个应用需要队列。没有队列的应用改为直接派发。",
        );
        report.add(Finding::new(Warning, "nats_limit", cause, Shortfall::Consumers { is: most, needed }.cure(lang)));
    }
    Ok(())
}

/// These need no answer from NATS, and may be why there is none.
pub fn check_refusals(control: &Control, lang: Lang, report: &mut Report) {
    for Refusal { subject, error, .. } in control.store.refusals() {
        let why = match &error {
            StoreError::Refused { description, .. } => description.clone(),
            other => other.to_string(),
        };
        let cause = tr!(
            lang,
            "In the last minute NATS refused a request on {subject}: {why}.",
            "最近一分钟内，NATS 拒绝了 {subject} 上的请求：{why}。"
        );
        let cure = match error.has_code(code::TOO_MANY_CONSUMERS) {
            true => tr!(
                lang,
                "Jobs go on, more slowly. If it lasts, raise the account's max_consumers.",
                "任务会继续运行，但较慢。如持续如此，请调高账户的 max_consumers。"
            ),
            false => tr!(
                lang,
                "If it lasts, raise the limit that it names. docs/nats.md lists what jetjob needs.",
                "如持续如此，请调高其中提到的限制。jetjob 的需求见 docs/nats.md。"
            ),
        };
        report.add(Finding::new(Warning, "nats_refused", cause, cure));
    }
    let subscriptions = 2 * control.cluster.info.partitions + 20;
    for text in control.store.objections() {
        let cause = tr!(lang, "NATS told this admin: {text}.", "NATS 向此调度节点报告：{text}。");
        let cure = match text.to_lowercase().contains("maximum subscriptions") {
            true => tr!(
                lang,
                "Raise max_subscriptions to at least {subscriptions}, and restart the admin.",
                "请将 max_subscriptions 调高到至少 {subscriptions}，并重启调度节点。"
            ),
            false => tr!(
                lang,
                "Give the admin's NATS user what docs/nats.md lists, and restart the admin.",
                "请按 docs/nats.md 为调度节点的 NATS 用户授权，并重启调度节点。"
            ),
        };
        report.add(Finding::new(Error, "nats_refused", cause, cure));
    }
}
