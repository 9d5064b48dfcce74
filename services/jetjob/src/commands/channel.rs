use std::time::Duration;

use jetjob_api::{Channel, ChannelKind, ChannelRequest};
use jetjob_messages::Lang;
use jetjob_protocol::Period;
use reqwest::Method;

use super::values::{LANGS, one_of};
use super::{near_miss, parse_name, print_done};
use crate::client::{Api, Client};
use crate::exit::Code;
use crate::output::{self, or_empty};

const KINDS: [&str; 7] = ["webhook", "email", "dingtalk", "wecom", "feishu", "slack", "ping"];
const URL_VARIABLE: &str = "JETJOB_CHANNEL_URL";
const SECRET_VARIABLE: &str = "JETJOB_CHANNEL_SECRET";
/// The longest that an admin waits for a receiver.
const DELIVERY_TIME: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    api: Api,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List channels, and how their last delivery went
    List,
    /// Create or change a channel; what is left out stays
    Set(Box<Settings>),
    /// Send a test message, and show the receiver's answer if it fails
    Test(Target),
    /// Delete a channel
    Delete(Target),
}

#[derive(clap::Args)]
struct Target {
    #[arg(value_parser = parse_name)]
    name: String,
}

#[derive(clap::Args)]
struct Settings {
    #[command(flatten)]
    target: Target,
    /// Goes with --channel-url
    #[arg(long, env = "JETJOB_CHANNEL_KIND", value_parser = one_of::<ChannelKind>(&KINDS), ignore_case = true)]
    kind: Option<ChannelKind>,
    /// The receiver; for email, smtps://USER@HOST or smtp://USER@HOST:587?tls=required. Prefer the variable
    #[arg(long, env = URL_VARIABLE, hide_env_values = true, value_name = "URL")]
    channel_url: Option<String>,
    /// The signing key, or the password for email. It goes with --channel-url. Prefer the variable
    #[arg(long, env = SECRET_VARIABLE, hide_env_values = true, allow_hyphen_values = true)]
    secret: Option<String>,
    /// Take its secret away. A signing key otherwise stays, even with a new URL
    #[arg(long, env = "JETJOB_CHANNEL_SECRET_REMOVE")]
    remove_secret: bool,
    /// For email: the sender
    #[arg(long, env = "JETJOB_CHANNEL_FROM", value_name = "ADDRESS")]
    from: Option<String>,
    /// For email: the recipients; may be repeated
    #[arg(long, env = "JETJOB_CHANNEL_TO", value_name = "ADDRESS,...", value_delimiter = ',')]
    to: Vec<String>,
    /// For ping: how often [default: 1m]
    #[arg(long, env = "JETJOB_CHANNEL_EVERY", value_name = "DURATION")]
    every: Option<Period>,
    /// The language of its messages [default: en]
    #[arg(long, env = "JETJOB_CHANNEL_LANG", value_parser = one_of::<Lang>(&LANGS), ignore_case = true)]
    lang: Option<Lang>,
    /// Have it hear of all apps and jobs that name no channel; --default=false ends that
    #[arg(long, env = "JETJOB_CHANNEL_DEFAULT", value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    default: Option<bool>,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        match self.action {
            Action::List => match client.list::<Channel>("channels", &[], usize::MAX).await? {
                channels if json => output::json(&channels),
                channels if channels.is_empty() => near_miss::note_none(client, "channels", None).await,
                channels => print(&channels),
            },
            Action::Set(settings) => {
                let channel = settings.save(client).await?;
                if json { output::json(&channel) } else { print(&[channel]) }
            }
            Action::Test(Target { name }) => {
                let request = client.request(Method::POST, &["channels", &name, "test"]);
                client.send(request.timeout(client.timeout + DELIVERY_TIME)).await?;
                print_done(name, "delivered", json)
            }
            Action::Delete(Target { name }) => {
                client.send(client.request(Method::DELETE, &["channels", &name])).await?;
                print_done(name, "deleted", json)
            }
        }
    }
}

impl Settings {
    async fn save(self, client: &Client) -> anyhow::Result<Channel> {
        let (url, secret) = (given(self.channel_url, URL_VARIABLE), given(self.secret, SECRET_VARIABLE));
        // Before any request: a receiver given as --url must not get the admin's token, and variables
        // that are left over from another channel must not replace what cannot be read back.
        if self.kind.is_some() && url.is_none() {
            let cause = format!("--kind needs --channel-url ({URL_VARIABLE}); --url is the admin's address");
            return Err(Code::BadInput.error(cause));
        }
        if self.kind.is_none() && (url.is_some() || secret.is_some()) {
            return Err(Code::BadInput.error(format!(
                "a URL or a secret needs --kind; to keep those of the channel, unset {URL_VARIABLE} and {SECRET_VARIABLE}"
            )));
        }
        let name = &self.target.name;
        let channels: Vec<Channel> = client.list("channels", &[], usize::MAX).await?;
        let existing = channels.iter().find(|old| old.name == *name);
        let old = existing.filter(|old| self.kind.is_none_or(|kind| kind == old.kind));
        let missing = || Code::NotFound.error(format!("there is no channel {name}; a new one needs --kind"));
        let to = Vec::from_iter(self.to.iter().map(|address| address.trim().to_string()));
        let request = ChannelRequest {
            kind: self.kind.or(old.map(|old| old.kind)).ok_or_else(missing)?,
            url,
            secret,
            remove_secret: self.remove_secret,
            from: self.from.or_else(|| old?.from.clone()),
            to: old.filter(|_| to.is_empty()).map_or(to, |old| old.to.clone()),
            every: self.every.or_else(|| old?.every),
            lang: self.lang.or_else(|| old?.lang),
            default: self.default,
        };
        let channel: Channel =
            client.replace(&["channels", name], existing.map_or(0, |it| it.revision), &request).await?;
        if old.is_some_and(|old| old.has_secret) && !channel.has_secret && !self.remove_secret {
            output::note(format_args!("warning: {name} has no secret now, since its URL was given without one"));
        }
        Ok(channel)
    }
}

/// Without the line end that a file leaves on it. Says so if it came from the variable, which is easily forgotten.
fn given(value: Option<String>, variable: &str) -> Option<String> {
    let trimmed = value.as_deref()?.trim_end_matches(['\r', '\n']);
    if !trimmed.is_empty() && std::env::var(variable).ok() == value {
        output::note(format_args!("using {variable}"));
    }
    (!trimmed.is_empty()).then(|| trimmed.into())
}

fn print(channels: &[Channel]) -> anyhow::Result<()> {
    let row = |channel: &Channel| {
        let settings = [
            channel.default.then(|| "default".into()),
            channel.has_secret.then(|| "has a secret".into()),
            (!channel.to.is_empty()).then(|| format!("to {}", output::short(&channel.to.join(", ")))),
            channel.every.map(|every| format!("every {every}")),
            channel.lang.map(|lang| lang.to_string()),
            channel.last_test.as_ref().map(|test| {
                let outcome = if test.error.is_some() { "failed" } else { "passed" };
                format!("test {outcome} at {}", output::whole_seconds(test.at))
            }),
        ];
        [
            channel.name.clone(),
            channel.kind.to_string(),
            or_empty(channel.host.as_ref()),
            settings.into_iter().flatten().collect::<Vec<String>>().join("; "),
            or_empty(channel.delivered_at.map(output::whole_seconds)),
            or_empty(channel.error.as_ref()),
        ]
    };
    output::table(["CHANNEL", "KIND", "HOST", "SETTINGS", "DELIVERED", "ERROR"], channels.iter().map(row))
}
