//! Finds apps that take more than their share, or that NATS's config does not keep apart.

use jetjob_admin_control::Operations;
use jetjob_api::Finding;
use jetjob_api::Severity::Warning;
use jetjob_messages::{Lang, tr};

use super::report::Report;

pub fn check(operations: &Operations, only: Option<&str>, lang: Lang, report: &mut Report) {
    let is_wanted = |app: &str| operations.caller.sees(app) && only.is_none_or(|only| only == app);
    for (app, share) in operations.shares.known().iter().flat_map(|it| it.iter()).filter(|(app, _)| is_wanted(app)) {
        for excess in &share.excesses {
            report.add(
                Finding::new(Warning, "over_share", excess.sentence(lang, app), excess.cure(lang, app)).of_app(app),
            );
        }
    }
    let bypassing = operations.scheduler.heartbeats.relay.bypassing.lock().clone();
    for app in bypassing.iter().filter(|app| is_wanted(app)) {
        let cause = tr!(
            lang,
            "The NATS account of {app} writes straight to the streams, so it can make other apps lose results.",
            "{app} 的 NATS 账户直接写入流，因此可能使其他应用丢失结果。",
        );
        let cure = tr!(
            lang,
            "Once every admin is upgraded, give NATS the exports and imports of this version's nats/apps.conf, and reload it.",
            "所有调度节点升级后，请按此版本的 nats/apps.conf 更新 NATS 的 exports 和 imports，并重新加载配置。",
        );
        report.add(Finding::new(Warning, "app_not_isolated", cause, cure).of_app(app));
    }
}
