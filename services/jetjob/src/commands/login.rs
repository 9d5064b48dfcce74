//! `jetjob login` and `jetjob logout`.

use std::io::{self, BufRead, Read};

use jetjob_api::client::Error;
use jetjob_api::{Login, LoginWays, Me, OidcRequest, OidcStart};
use reqwest::{Method, StatusCode, Url};

use super::{password, roles};
use crate::client::{Api, Client};
use crate::exit::Code;
use crate::{output, saved_logins};

/// More than any provider's code.
const CODE_BYTES: u64 = 8192;

#[derive(clap::Args)]
pub struct LogIn {
    #[command(flatten)]
    api: Api,
    /// Your name, for a login with a password [default: single sign-on in a browser]
    name: Option<String>,
    /// NAME is one of jetjob's own users, though the admin has an LDAP directory
    #[arg(long, env = "JETJOB_LOGIN_LOCAL", requires = "name")]
    local: bool,
    /// Allow a login over plain HTTP beyond loopback
    #[arg(long, env = "JETJOB_PLAIN_HTTP")]
    plain_http: bool,
}

impl LogIn {
    pub async fn run(self) -> anyhow::Result<()> {
        let (urls, other_token) = self.api.admins()?;
        if let Some(url) = urls.iter().find(|url| !self.plain_http && is_exposed(url)) {
            let cause = format!("{url} would get the login in plain HTTP: use https://, or set --plain-http");
            return Err(Code::BadInput.error(cause));
        }
        let client = self.api.client_of(urls.clone(), None)?;
        let ways: LoginWays = client.fetch(client.request(Method::GET, &["login"])).await?;
        let login = match self.name {
            Some(name) => {
                let password = Some(password::read(&name)?);
                Login { user: Some(name), password, ldap: ways.ldap && !self.local, ..Login::default() }
            }
            None if ways.oidc => through_browser(&client).await?,
            None => return Err(Code::BadInput.error("this admin takes a name and a password: `jetjob login NAME`")),
        };
        let request = client.request(Method::POST, &["login"]).header("X-Requested-With", "jetjob");
        let reply = client.exchange(request.json(&Login { bearer: true, ..login })).await?;
        if let Some(problem) = reply.problem().filter(|_| reply.status == StatusCode::UNAUTHORIZED) {
            return Err(Code::Denied.error(problem.detail));
        }
        let mut me: Me = client.accept(reply)?.document()?;
        saved_logins::save(&urls, &me.token.take().unwrap_or_default())?;
        if other_token.is_some() {
            output::note("warning: commands use JETJOB_TOKEN, or a running `jetjob dev`'s token, before this login");
        }
        match self.api.json {
            true => output::json(&me),
            false => output::line(format_args!("logged in as {}; roles: {}", me.name, roles::describe(&me.roles))),
        }
    }
}

fn is_exposed(url: &Url) -> bool {
    url.scheme() == "http" && !jetjob_tls::is_loopback(url)
}

/// The code is copied by hand, so the browser may be on another machine, and nothing listens on this one.
async fn through_browser(client: &Client) -> anyhow::Result<Login> {
    let request = client.request(Method::POST, &["login", "oidc"]).json(&OidcRequest { show_code: true });
    let OidcStart { url, verifier, .. } = client.fetch(request).await?;
    for line in ["Open this link in a browser, and log in:", "", &url, "", "Then paste the code that the page shows:"] {
        output::note(line);
    }
    let mut code = String::new();
    io::stdin().lock().take(CODE_BYTES).read_line(&mut code)?;
    match code.trim() {
        "" => Err(Code::BadInput.error("no code was given")),
        code => Ok(Login { code: Some(code.into()), verifier: Some(verifier), ..Login::default() }),
    }
}

#[derive(clap::Args)]
pub struct LogOut {
    #[command(flatten)]
    api: Api,
}

impl LogOut {
    pub async fn run(self) -> anyhow::Result<()> {
        let (urls, _) = self.api.admins()?;
        let Some(token) = saved_logins::find(&urls) else {
            return Err(Code::NotFound.error(format!("there is no saved login for {}", urls[0])));
        };
        // First, so that it leaves this machine even if no admin answers.
        saved_logins::forget(&token)?;
        let client = self.api.client_of(urls, Some(&token))?;
        match client.send(client.request(Method::POST, &["logout"])).await {
            Err(error) if !matches!(error.downcast_ref(), Some(Error::WrongToken { .. })) => {
                Err(error.context("the login is gone from this machine, but no admin has ended it"))
            }
            _ if self.api.json => output::json(&serde_json::json!({"logged_out": true})),
            _ => output::line("logged out"),
        }
    }
}
