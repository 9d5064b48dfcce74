//! Alerts, and the channels that carry them.

use jetjob_messages::Lang;
use jetjob_protocol::{JobKey, Period, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChannelKind {
    Webhook,
    Email,
    Dingtalk,
    Wecom,
    Feishu,
    Slack,
    /// Carries no alerts: its URL is fetched regularly while scheduling is healthy.
    Ping,
}

/// `url` and `secret` are never shown again. A change that leaves them out keeps them, but an `email` password does
/// not follow to a new URL. The other fields of a `Channel` are ignored.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelRequest {
    pub kind: ChannelKind,
    /// For `email`: `smtps://USER@HOST`, `smtp://USER@HOST:587?tls=required`, or `smtp://HOST?tls=none`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The signing key of `webhook`, `dingtalk` or `feishu`; the password for `email`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Takes the secret away.
    #[serde(default, skip_serializing_if = "jetjob_protocol::is_default")]
    pub remove_secret: bool,
    /// For `email`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// For `email`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to: Vec<String>,
    /// For `ping`. Defaults to 1m.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub every: Option<Period>,
    /// Of its messages. Defaults to `en`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lang: Option<Lang>,
    /// Whether it hears of the apps and jobs that name no channel. Left out, it stays as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<bool>,
}

impl ChannelRequest {
    pub fn host(&self) -> Option<String> {
        Some(Url::parse(self.url.as_ref()?).ok()?.host_str()?.into())
    }
}

/// All but `name`, `kind`, `default` and `revision` are left out for those who are not admins of all apps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Channel {
    pub name: String,
    pub kind: ChannelKind,
    /// It hears of the apps and jobs that name no channel.
    #[serde(default)]
    #[schema(required)]
    pub default: bool,
    /// The host in its URL.
    pub host: Option<String>,
    pub has_secret: bool,
    pub from: Option<String>,
    pub to: Vec<String>,
    pub every: Option<Period>,
    pub lang: Option<Lang>,
    pub delivered_at: Option<Timestamp>,
    /// What it fails to deliver, and why.
    pub error: Option<String>,
    /// Of its present settings.
    pub last_test: Option<ChannelTest>,
    /// Also sent as the `ETag`.
    #[serde(default)]
    #[schema(required)]
    pub revision: u64,
}

impl Channel {
    /// The fields that a request cannot set.
    pub const SHOWN_ONLY: &[&str] = &["host", "has_secret", "delivered_at", "error", "last_test", "revision"];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChannelTest {
    pub at: Timestamp,
    /// Null if the receiver took it.
    pub error: Option<String>,
}

/// The apps and jobs that name a channel, up to 100 of each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChannelUsers {
    pub apps: Vec<String>,
    pub jobs: Vec<JobKey>,
    pub has_more: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AppSettings {
    /// The channels of the app itself, and of those of its jobs that name none. With none, the default channels.
    pub alerts: Vec<String>,
    /// Fewer online executors than this raise an alert.
    pub min_executors: u32,
}

/// It can be sent back as it is: `revision` is ignored on saving.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AppSettingsView {
    #[serde(flatten)]
    #[schema(inline)]
    pub settings: AppSettings,
    /// Also sent as the `ETag`. It is 0 while the app has only the defaults.
    #[serde(default)]
    #[schema(required)]
    pub revision: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    /// A run failed, timed out or was lost, with no retry left.
    Failed,
    /// A tick was missed or skipped.
    Skipped,
    /// A run waits for longer than `start_within`, or so many wait that ticks are skipped.
    Waiting,
    /// A step waits for an operator's yes or no.
    Approval,
    /// A run goes on for longer than `finish_within`.
    RunningLong,
    /// Nothing has succeeded within `success_every`.
    NoSuccess,
    /// The job's calendar ends within 30 days.
    CalendarEnding,
    /// The job is paused, since no executor declares it any more.
    Withdrawn,
    TooFewExecutors,
    /// The app takes more than its share, or is over a quota.
    OverShare,
    /// Sent by hand, to try a channel.
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    First,
    Reminder,
    /// A run has succeeded, or enough executors are back.
    AllClear,
    /// It ended in another way, as when its job was deleted.
    Closed,
}

/// One message about an alert. A webhook gets `{"notices": [...]}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    /// The same when a delivery is repeated.
    pub id: Uuid,
    pub stage: Stage,
    pub kind: AlertKind,
    pub app: String,
    /// Absent for an alert about the app itself.
    pub job: Option<String>,
    pub at: Timestamp,
    /// When the alert began.
    pub since: Timestamp,
    /// The runs that failed or the ticks that were skipped since then.
    pub count: u64,
    pub title: String,
    pub why: String,
    pub run_id: Option<Uuid>,
    /// The run's page in the console, or else the job's.
    pub link: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OpenAlert {
    #[serde(flatten)]
    pub notice: Notice,
    /// Nothing is wrong now, and it ends if that lasts.
    #[serde(default)]
    #[schema(required)]
    pub awaits_calm: bool,
}
