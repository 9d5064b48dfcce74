//! Limits of NATS that jetjob runs under, but not at its best. An admin names them at its start and in `doctor`.

use jetjob_messages::{Lang, size, tr};

use crate::account::Account;
use crate::connection::Store;

/// NATS's default, which the limits on jobs and messages are made for.
const FULL_PAYLOAD: u64 = 1 << 20;

pub enum Shortfall {
    Payload { is: u64, needed: u64 },
    Consumers { is: u64, needed: u64 },
}

impl Shortfall {
    pub fn find(store: &Store, account: &Account, partitions: u16) -> Vec<Self> {
        // JetStream gives a message back in Base64, and a leaf node hangs up on one that is over its limit.
        let needed = if store.link().domain().is_some() { 2 * FULL_PAYLOAD } else { FULL_PAYLOAD };
        let is = store.server_info().max_payload as u64;
        let payload = (is < needed).then_some(Self::Payload { is, needed });
        let needed = partitions.into();
        let consumers = account.max_consumers.filter(|is| *is < needed).map(|is| Self::Consumers { is, needed });
        payload.into_iter().chain(consumers).collect()
    }

    pub fn cause(&self, lang: Lang) -> String {
        match *self {
            Self::Payload { is, .. } => {
                let is = size(is);
                tr!(
                    lang,
                    "NATS's max_payload is {is}, so the largest scripts, params and inputs of steps do not pass.",
                    "NATS 的 max_payload 为 {is}，最大的脚本、参数和步骤输入无法通过。",
                )
            }
            Self::Consumers { is, needed } => tr!(
                lang,
                "The NATS account's max_consumers is {is}, and the cluster has {needed} partitions. Some read their results slowly.",
                "NATS 账户的 max_consumers 为 {is}，而集群有 {needed} 个分区，部分分区读取结果较慢。",
            ),
        }
    }

    pub fn cure(&self, lang: Lang) -> String {
        let (limit, needed) = match *self {
            Self::Payload { needed, .. } => ("max_payload", size(needed)),
            Self::Consumers { needed, .. } => ("max_consumers", needed.to_string()),
        };
        tr!(lang, "Raise {limit} to at least {needed}.", "请将 {limit} 调高到至少 {needed}。")
    }
}
