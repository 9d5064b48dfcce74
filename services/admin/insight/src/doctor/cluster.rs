//! Findings about admins and NATS.

use std::collections::BTreeSet;

use async_nats::jetstream::stream::{Config, DiscardPolicy};
use jetjob_admin_control::{Control, Operations};
use jetjob_admin_history::Slice;
use jetjob_api::Severity::{Error, Warning};
use jetjob_api::{Finding, Health, StreamHealth};
use jetjob_jetstream::subjects::{CALLBACKS_STREAM, LOGS_STREAM};
use jetjob_messages::{Lang, some_of, span, tr};

use super::channels;
use super::report::Report;
use crate::health::health;

const NEARLY_FULL_PERCENT: u64 = 80;
const ALL_BUT_FULL_PERCENT: u64 = 95;
const LOGS_FULL_PERCENT: u64 = 98;
const INDEX_LAGS_BY: u64 = 10_000;

/// Returns whether NATS answers.
pub async fn check(operations: &Operations, lang: Lang, report: &mut Report) -> bool {
    let control = operations;
    let checked = async {
        check_store(&health(control).await?, control, lang, report);
        channels::check(operations, lang, report).await
    };
    if let Some(why) = checked.await.err().map(|cause| cause.to_string()).or(control.scheduler.readiness().err()) {
        let cause = tr!(lang, "This admin cannot use NATS: {why}.", "此调度节点无法使用 NATS：{why}。");
        let cure = tr!(
            lang,
            "Check that most NATS servers run and can be reached; scheduling then resumes by itself. A server whose disk was full takes no writes until you have freed space and restarted it.",
            "请确认多数 NATS 服务器在运行且可连通，之后调度会自动恢复。磁盘写满过的服务器须腾出空间并重启，才会再接受写入。",
        );
        report.add(Finding::new(Error, "store_unavailable", cause, cure));
        return false;
    }
    check_admins(control, lang, report);
    let (_, lag) = operations.index.measure_lag().await;
    if lag > INDEX_LAGS_BY {
        let cause = tr!(
            lang,
            "This admin's index trails by {lag} entries, so lists, alerts and these findings are late.",
            "此调度节点的索引落后 {lag} 条，列表、告警和这些检查结果都有延迟。",
        );
        let cure = tr!(
            lang,
            "If it lasts, give the admin more CPU or a faster disk.",
            "如持续如此，请为它增加 CPU 或换用更快的磁盘。"
        );
        report.add(Finding::new(Warning, "index_behind", cause, cure));
    }
    if operations.index.is_any_loading() {
        let cause = tr!(
            lang,
            "This admin is still loading older runs, so lists and these findings have only recent ones.",
            "此调度节点仍在加载较早的运行，列表和这些检查结果只包含最近的运行。",
        );
        let cure = tr!(lang, "Wait, or ask another admin.", "请稍候，或改用其他调度节点。");
        report.add(Finding::new(Warning, "index_loading", cause, cure));
    }
    true
}

pub fn tell_of_absence(slice: Slice, lang: Lang, report: &mut Report) {
    let cause = tr!(
        lang,
        "No admin with --slice {slice} answers. The jobs of that slice still run, but nobody sees their runs or gets their alerts.",
        "没有带 --slice {slice} 的调度节点应答。该分片的任务仍在运行，但看不到运行记录，也收不到告警。",
    );
    let cure = tr!(lang, "Start one. Keep two for each slice.", "请启动一个。每个分片应保持两个。");
    report.add(Finding::new(Error, "slice_absent", cause, cure));
    report.incomplete.insert("failing".into());
}

fn check_admins(control: &Control, lang: Lang, report: &mut Report) {
    let unserved = Vec::from_iter(control.scheduler.unserved().iter().map(u16::to_string));
    if !unserved.is_empty() {
        let (count, which) = (unserved.len(), some_of(lang, &unserved));
        let cause = tr!(
            lang,
            "Partitions with no working owner: {count} ({which}). Their jobs do not fire.",
            "{count} 个分区（{which}）没有正常工作的调度节点，其中的任务不会触发。",
        );
        let cure = tr!(
            lang,
            "Read the admins' logs, which say why none takes them over.",
            "请查看调度节点的日志，其中说明了无法接管的原因。"
        );
        report.add(Finding::new(Error, "partitions_unowned", cause, cure));
    }
    let peers = control.scheduler.heartbeats.peers();
    for (id, peer) in peers.iter().filter(|(_, peer)| peer.beat.skewed && peer.is_online(&peers)) {
        let (host, by) = (&peer.beat.host, span(peer.clock_ahead_ms().abs()));
        let cause = match peer.clock_ahead_ms() > 0 {
            true => tr!(
                lang,
                "The clock of admin {id} on {host} is {by} ahead of NATS's.",
                "{host} 上调度节点 {id} 的时钟比 NATS 快 {by}。"
            ),
            false => tr!(
                lang,
                "The clock of admin {id} on {host} is {by} behind NATS's.",
                "{host} 上调度节点 {id} 的时钟比 NATS 慢 {by}。"
            ),
        };
        let cure = tr!(
            lang,
            "Run NTP on that host and on the NATS servers. Until then, any admin whose clock agrees gets its partitions.",
            "请在该主机和 NATS 服务器上启用 NTP。在此之前，它的分区会交给时钟一致的调度节点。",
        );
        report.add(Finding::new(Warning, "clock_skewed", cause, cure));
    }
}

fn check_store(health: &Health, control: &Control, lang: Lang, report: &mut Report) {
    let stream = |name: &str| health.streams.iter().find(|stream| stream.name == name);
    let fill = |bytes: u64, limit: Option<u64>| limit.map(|limit| bytes * 100 / limit.max(1));
    let is_nearly_full = |percent: &u64| *percent >= NEARLY_FULL_PERCENT;
    if let Some(percent) = fill(health.stored_bytes, health.limit_bytes).filter(is_nearly_full) {
        let cause = tr!(
            lang,
            "JetStream has used {percent} % of the account's storage. When it is full, nothing fires.",
            "JetStream 已使用账户存储的 {percent}%。存满后任何任务都不会触发。",
        );
        let cure = tr!(
            lang,
            "Raise the account's max_file, or lower --retention, --journal-megabytes or --log-megabytes.",
            "请调高账户的 max_file，或调低 --retention、--journal-megabytes、--log-megabytes。",
        );
        let severity = if percent >= ALL_BUT_FULL_PERCENT { Error } else { Warning };
        report.add(Finding::new(severity, "store_nearly_full", cause, cure));
    }
    if let Some(percent) = stream(CALLBACKS_STREAM).and_then(|it| fill(it.bytes, it.limit_bytes)).filter(is_nearly_full)
    {
        let cause = tr!(
            lang,
            "Unread results fill {percent} % of {CALLBACKS_STREAM}. When it is full, executors must hold theirs back.",
            "未读取的结果占满了 {CALLBACKS_STREAM} 的 {percent}%。存满后执行器只能暂存结果。",
        );
        let cure = tr!(
            lang,
            "Check that every partition has an owner that keeps up.",
            "请确认每个分区都有调度节点且处理得过来。"
        );
        report.add(Finding::new(Error, "store_nearly_full", cause, cure));
    }
    let is_logs_full = |percent: &u64| *percent >= LOGS_FULL_PERCENT && control.store.level() >= 2;
    if let Some(percent) = stream(LOGS_STREAM).and_then(|it| fill(it.bytes, it.limit_bytes)).filter(is_logs_full) {
        let cause = tr!(
            lang,
            "Logs fill {percent} % of --log-megabytes. Until an admin has made room, executors must hold theirs back.",
            "日志已占 --log-megabytes 的 {percent}%。在调度节点腾出空间之前，执行器只能暂存日志。",
        );
        let cure = tr!(
            lang,
            "If it lasts, find the app that logs so much with `jetjob app list`.",
            "如持续如此，请用 `jetjob app list` 找出日志最多的应用。"
        );
        report.add(Finding::new(Warning, "store_nearly_full", cause, cure));
    }
    // The others drop their oldest messages, or have a finding above.
    let refuses_when_full = |config: &&Config| {
        config.discard == DiscardPolicy::New && ![CALLBACKS_STREAM, LOGS_STREAM].contains(&&*config.name)
    };
    for Config { name, .. } in control.cluster.streams.iter().filter(refuses_when_full) {
        if let Some(percent) = stream(name).and_then(|it| fill(it.bytes, it.limit_bytes)).filter(is_nearly_full) {
            let cause = tr!(
                lang,
                "The stream {name} has used {percent} % of its max_bytes. When it is full, it takes no writes.",
                "流 {name} 已使用其 max_bytes 的 {percent}%。存满后将无法写入。",
            );
            let cure = tr!(
                lang,
                "Give it more with `nats stream edit {name} --max-bytes SIZE`.",
                "请用 `nats stream edit {name} --max-bytes SIZE` 为其扩容。"
            );
            report.add(Finding::new(Error, "store_nearly_full", cause, cure));
        }
    }
    if health.streams.iter().any(|stream| stream.replicas == 1) {
        let cause = tr!(
            lang,
            "NATS keeps one copy of jetjob's data. Losing that server stops scheduling, and losing its disk loses the jobs.",
            "NATS 只保存了一份数据。该服务器故障会使调度停止，其磁盘损坏会丢失任务。",
        );
        let cure = tr!(
            lang,
            "For production, run three NATS servers and start the admins with --stream-replicas 3.",
            "生产环境请运行三台 NATS 服务器，并以 --stream-replicas 3 启动调度节点。",
        );
        report.add(Finding::new(Warning, "store_not_replicated", cause, cure));
    }
    let lagging = BTreeSet::from_iter(health.streams.iter().flat_map(|stream| &stream.lagging));
    if !lagging.is_empty() {
        let servers = some_of(lang, &Vec::from_iter(lagging));
        let cause = tr!(
            lang,
            "The copies on these NATS servers are offline or behind: {servers}. One more failure may stop scheduling.",
            "这些 NATS 服务器上的副本离线或落后：{servers}。再有一台故障就可能使调度停止。",
        );
        let cure = tr!(lang, "Start or replace those servers.", "请启动或更换这些服务器。");
        report.add(Finding::new(Warning, "store_degraded", cause, cure));
    }
    for StreamHealth { name, error, .. } in &health.streams {
        if let Some(why) = error {
            let cause = tr!(lang, "The stream {name} does not answer: {why}.", "流 {name} 没有响应：{why}。");
            let cure = tr!(
                lang,
                "Check the NATS servers' logs. Restart one whose disk was full, once it has room.",
                "请查看 NATS 服务器的日志。磁盘写满过的服务器，须在腾出空间后重启。"
            );
            report.add(Finding::new(Error, "stream_unavailable", cause, cure));
        }
    }
}
