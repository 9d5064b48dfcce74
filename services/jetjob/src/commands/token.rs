use jetjob_api::{Token, TokenRequest};
use jetjob_protocol::{Period, Timestamp};
use reqwest::Method;

use super::roles::{self, Grant};
use super::{near_miss, parse_name, print_done};
use crate::client::{Api, Client};
use crate::output;

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    api: Api,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List tokens, without their secrets
    List,
    /// Create a token and print it, this once
    Create {
        #[arg(value_parser = parse_name)]
        name: String,
        #[arg(long, env = "JETJOB_TOKEN_CREATE_ROLE", value_name = "[APP=]ROLE", help = roles::HELP)]
        #[arg(required = true, value_delimiter = ',', value_parser = roles::parse)]
        role: Vec<Grant>,
        /// How long it works [default: until it is revoked]
        #[arg(long, env = "JETJOB_TOKEN_CREATE_EXPIRES_IN", value_name = "DURATION")]
        expires_in: Option<Period>,
    },
    /// Make a token stop working
    Revoke {
        #[arg(value_parser = parse_name)]
        name: String,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        match self.action {
            Action::List => list(client, json).await,
            Action::Create { name, role, expires_in } => {
                let request = TokenRequest { name, roles: roles::collect(&role)?, expires_in };
                let token: Token = client.fetch(client.request(Method::POST, &["tokens"]).json(&request)).await?;
                output::warnings(&token.name, &token.warnings);
                if json {
                    return output::json(&token);
                }
                let (name, roles, expires) = (&token.name, roles::describe(&token.roles), describe_expiry(&token));
                output::note(format_args!("{name} created; roles: {roles}; expires: {expires}. It is shown only now."));
                output::line(output::or_empty(token.token))
            }
            Action::Revoke { name } => {
                client.send(client.request(Method::DELETE, &["tokens", &name])).await?;
                print_done(name, "revoked", json)
            }
        }
    }
}

async fn list(client: &Client, json: bool) -> anyhow::Result<()> {
    let tokens: Vec<Token> = client.list("tokens", &[], usize::MAX).await?;
    if json {
        return output::json(&tokens);
    }
    if tokens.is_empty() {
        return near_miss::note_none(client, "tokens", None).await;
    }
    let row = |token: &Token| {
        let created = output::whole_seconds(token.created_at).to_string();
        [token.name.clone(), roles::describe(&token.roles), created, describe_expiry(token)]
    };
    output::table(["TOKEN", "ROLES", "CREATED", "EXPIRES"], tokens.iter().map(row))
}

fn describe_expiry(token: &Token) -> String {
    match token.expires_at {
        Some(at) if at <= Timestamp::now() => format!("{} (expired)", output::whole_seconds(at)),
        Some(at) => output::whole_seconds(at).to_string(),
        None => "never".into(),
    }
}
