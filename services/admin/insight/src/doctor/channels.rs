//! Findings about alert channels.

use jetjob_admin_control::Operations;
use jetjob_api::Severity::{Error, Warning};
use jetjob_api::{EVERY_APP, Finding, Role};
use jetjob_jetstream::StoreError;
use jetjob_messages::{Lang, moment, tr};

use super::report::Report;

pub async fn check(operations: &Operations, lang: Lang, report: &mut Report) -> Result<(), StoreError> {
    let control = operations;
    // A receiver's answer may name addresses, and jobs of any app.
    let detail = |error: &str| match operations.caller.may(EVERY_APP, Role::Admin) {
        true => tr!(lang, " The last: {error}", "最近一次：{error}"),
        false => String::new(),
    };
    for (name, state) in control.channels.channel_states(control.clock.now().wall).await? {
        if state.is_locked {
            let cause = tr!(
                lang,
                "This admin cannot send through the channel {name}: its URL and secret are encrypted for other admins.",
                "此调度节点无法通过告警渠道 {name} 发送：其 URL 和密钥是为其他调度节点加密的。",
            );
            let cure = tr!(
                lang,
                "Run an admin for a moment with the root token or the data directory of an earlier one. Or give the URL again: `jetjob channel set {name} --kind KIND --channel-url URL`. Its notices wait for a day.",
                "请用原调度节点的根令牌或数据目录短暂启动一个调度节点，或重新提供 URL：`jetjob channel set {name} --kind KIND --channel-url URL`。未送达的通知会保留一天。",
            );
            report.add(Finding::new(Error, "channel_locked", cause, cure));
        } else if let Some(setback) = &state.setback {
            let (since, tries, detail) =
                (moment(setback.since, control.cluster.zone), setback.tries, detail(&setback.error));
            let cause = tr!(
                lang,
                "The channel {name} has been failing since {since}. Tries: {tries}.{detail}",
                "告警渠道 {name} 自 {since} 起发送失败，已尝试 {tries} 次。{detail}",
            );
            let cure = tr!(
                lang,
                "Mend the receiver or the channel, and try `jetjob channel test {name}`. Its notices wait for a day.",
                "请修复接收方或渠道设置，再运行 `jetjob channel test {name}`。未送达的通知会保留一天。",
            );
            report.add(Finding::new(Error, "channel_failing", cause, cure));
        }
        for refusal in &state.refusals {
            let (since, detail) = (moment(refusal.since, control.cluster.zone), detail(&refusal.error));
            let cause = tr!(
                lang,
                "Since {since}, tries to reach an address of the channel {name} have failed.{detail}",
                "自 {since} 起，告警渠道 {name} 的一个收件地址无法送达。{detail}",
            );
            let cure = tr!(
                lang,
                "Mend the mailbox, or leave it out: `jetjob channel set {name} --to ADDRESS,...`. The others get their mail.",
                "请修复该邮箱，或将其去掉：`jetjob channel set {name} --to ADDRESS,...`。其他收件人不受影响。",
            );
            report.add(Finding::new(Warning, "channel_address_refused", cause, cure));
        }
        if let Some(loss) = &state.loss {
            let (at, detail) = (moment(loss.at, control.cluster.zone), detail(&loss.error));
            let cause = tr!(
                lang,
                "At {at}, the channel {name} gave up on a notice or a part of one.{detail}",
                "{at}，告警渠道 {name} 放弃了一条通知或其部分内容。{detail}",
            );
            let cure = tr!(
                lang,
                "`jetjob alert list` has those that are still open. This finding stays for a week, or until `jetjob channel set {name}`.",
                "`jetjob alert list` 可查看仍未解除的告警。此项会保留一周，运行 `jetjob channel set {name}` 可将其清除。",
            );
            report.add(Finding::new(Warning, "channel_lost_notice", cause, cure));
        }
    }
    Ok(())
}
