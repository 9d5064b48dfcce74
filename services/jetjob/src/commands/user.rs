use jetjob_api::{User, UserRequest};
use reqwest::Method;

use super::roles::{self, Grant};
use super::{near_miss, password, print_done};
use crate::client::{Api, Client};
use crate::exit::Code;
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
    /// List users
    List,
    /// Add a user, whose password is asked for or read from standard input
    Add {
        name: String,
        #[arg(long, env = "JETJOB_USER_ADD_ROLE", value_name = "[APP=]ROLE", help = roles::HELP)]
        #[arg(required = true, value_delimiter = ',', value_parser = roles::parse)]
        role: Vec<Grant>,
    },
    /// Replace all of a user's roles, or their password
    Set {
        name: String,
        #[arg(long, env = "JETJOB_USER_SET_ROLE", value_name = "[APP=]ROLE", help = roles::HELP)]
        #[arg(value_delimiter = ',', value_parser = roles::parse)]
        role: Vec<Grant>,
        /// Ask for a new password, or read it from standard input. This ends the user's logins
        #[arg(long, env = "JETJOB_USER_SET_RESET")]
        reset_password: bool,
    },
    /// Delete a user, which ends their logins
    Delete { name: String },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        match self.action {
            Action::List => list(client, json).await,
            Action::Add { name, role } => {
                let roles = Some(roles::collect(&role)?);
                if revision(client, &name).await?.is_some() {
                    return Err(Code::Refused.error(format!("{name} exists already; `jetjob user set` changes a user")));
                }
                save(client, &name, UserRequest { password: Some(password::read_new(&name)?), roles }, 0, "added", json)
                    .await
            }
            Action::Set { name, role, reset_password } => {
                let roles = Some(roles::collect(&role)?).filter(|roles| !roles.is_empty());
                if roles.is_none() && !reset_password {
                    return Err(Code::BadInput.error("nothing to change: give --role or --reset-password"));
                }
                let Some(revision) = revision(client, &name).await? else {
                    return Err(Code::NotFound.error(format!("there is no user {name}; `jetjob user add` adds one")));
                };
                let password = reset_password.then(|| password::read_new(&name)).transpose()?;
                let done = if reset_password { "has a new password" } else { "updated" };
                save(client, &name, UserRequest { password, roles }, revision, done, json).await
            }
            Action::Delete { name } => {
                client.send(client.request(Method::DELETE, &["users", &name])).await?;
                print_done(name, "deleted", json)
            }
        }
    }
}

async fn list(client: &Client, json: bool) -> anyhow::Result<()> {
    let users: Vec<User> = client.list("users", &[], usize::MAX).await?;
    if json {
        return output::json(&users);
    }
    if users.is_empty() {
        return near_miss::note_none(client, "users", None).await;
    }
    let row = |user: &User| {
        [user.name.clone(), roles::describe(&user.roles), output::whole_seconds(user.created_at).to_string()]
    };
    output::table(["USER", "ROLES", "CREATED"], users.iter().map(row))
}

async fn revision(client: &Client, name: &str) -> anyhow::Result<Option<u64>> {
    let users = client.list::<User>("users", &[], usize::MAX).await?;
    Ok(users.iter().find(|user| user.name == name).map(|user| user.revision))
}

async fn save(
    client: &Client,
    name: &str,
    request: UserRequest,
    revision: u64,
    done: &str,
    json: bool,
) -> anyhow::Result<()> {
    let user: User = client.replace(&["users", name], revision, &request).await?;
    output::warnings(name, &user.warnings);
    match json {
        true => output::json(&user),
        false => output::line(format_args!("{} {done}; roles: {}", user.name, roles::describe(&user.roles))),
    }
}
