//! The routes by which programs manage jobs in an XXL-JOB admin.
//!
//! Each becomes requests to jetjob's own API with the caller's login or token. So the bridge has no rights of its own
//! here, and the admins check and audit every change.

mod fields;
mod groups;
mod jobs;
mod request;
mod session;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{LOCATION, SET_COOKIE};
use axum::response::{IntoResponse, Response};
use jetjob_api::client::{Client, Error};
use jetjob_schedule::Tz;
use jetjob_xxl_import::parse_jvm_zone;
use reqwest::Url;
use serde_json::{Value, json};

use self::request::Params;
use self::session::Session;
use crate::bridge::Bridge;
use crate::record::{FAILURE, SUCCESS, fresh_job_id};

const ANSWER_WITHIN: Duration = Duration::from_secs(10);

#[derive(Clone, clap::Args)]
pub struct ManageOptions {
    /// jetjob's admins. With this, programs can manage jobs through the routes of XXL-JOB's admin
    #[arg(long, env = "JETJOB_ADMIN_URL", value_name = "URL,...", value_delimiter = ',', requires = "tz")]
    admin_url: Vec<Url>,
    /// For those admins, trust only the CA in this PEM file
    #[arg(long, env = "JETJOB_ADMIN_CA", value_name = "FILE", requires = "admin_url")]
    admin_ca: Option<PathBuf>,
    /// Allow those programs to log in over plain HTTP beyond loopback
    #[arg(long, env = "JETJOB_PLAIN_HTTP")]
    plain_http: bool,
    /// The zone of the cron expressions that those programs send: that of the JVM of XXL-JOB's admin
    #[arg(long, env = "JETJOB_IMPORT_TZ", value_name = "ZONE", value_parser = parse_jvm_zone)]
    tz: Option<Tz>,
    /// The ID that a group had in XXL-JOB, such as 3=billing. Other apps get an ID from their name
    #[arg(long, env = "JETJOB_GROUPS", value_name = "ID=APP[,ID=APP]", value_delimiter = ',')]
    #[arg(value_parser = groups::parse)]
    group: Vec<(i64, String)>,
}

pub struct Manager {
    client: Client,
    zone: Tz,
    /// XXL-JOB's `appname` by the group's ID.
    groups: BTreeMap<i64, String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Login,
    Logout,
    ListGroups,
    AddGroup,
    List,
    Add,
    Update,
    Remove,
    Start,
    Stop,
    Trigger,
}

/// Those up to 3.2, of 3.3 and 3.4, and of the job API of 3.5.
const PATHS: [(Call, &[&str]); 11] = [
    (Call::Login, &["/login", "/auth/doLogin"]),
    (Call::Logout, &["/logout"]),
    (Call::ListGroups, &["/jobgroup/pageList"]),
    (Call::AddGroup, &["/jobgroup/save", "/jobgroup/insert"]),
    (Call::List, &["/jobinfo/pageList"]),
    (Call::Add, &["/jobinfo/add", "/jobinfo/insert", "/api/addJob"]),
    (Call::Update, &["/jobinfo/update", "/api/updateJob"]),
    (Call::Remove, &["/jobinfo/remove", "/jobinfo/delete", "/api/removeJob"]),
    (Call::Start, &["/jobinfo/start", "/api/startJob"]),
    (Call::Stop, &["/jobinfo/stop", "/api/stopJob"]),
    (Call::Trigger, &["/jobinfo/trigger", "/api/triggerJob"]),
];

impl Call {
    /// Under any context path.
    pub fn at(path: &str) -> Option<Self> {
        PATHS.iter().find(|(_, ends)| ends.iter().any(|end| path.ends_with(end))).map(|(call, _)| *call)
    }
}

impl ManageOptions {
    /// `is_private` says that the bridge serves HTTPS, or only loopback.
    pub fn read(&self, is_private: bool) -> anyhow::Result<Option<Manager>> {
        let Some(zone) = self.tz.filter(|_| !self.admin_url.is_empty()) else { return Ok(None) };
        ensure!(
            is_private || self.plain_http,
            "with --admin-url, programs would send their passwords over the network in plain HTTP: give the bridge \
             --tls-cert and --tls-key, or set --plain-http (JETJOB_PLAIN_HTTP=true) if you trust that network"
        );
        let trust = self.admin_ca.as_deref().map(jetjob_tls::trusting).transpose().context("--admin-ca")?;
        let client = Client::trusting(trust.as_ref(), self.admin_url.clone(), None, ANSWER_WITHIN);
        let groups = BTreeMap::from_iter(self.group.clone());
        ensure!(groups.len() == self.group.len(), "--group names an ID twice");
        Ok(Some(Manager { client: client.context("--admin-url")?, zone, groups }))
    }
}

/// The payload's name changed in 3.3.
fn success(payload: Value) -> Json<Value> {
    Json(json!({"code": SUCCESS, "msg": null, "content": payload, "data": payload}))
}

impl Manager {
    /// XXL-JOB's clients expect a refusal with HTTP status 200.
    pub async fn answer(&self, bridge: &Bridge, call: Call, request: Request) -> Response {
        let session = Session::of(&self.client, &request);
        let redirects = session.expects_redirect && call != Call::Login;
        self.carry_out(bridge, call, session, request).await.unwrap_or_else(|cause| {
            let refusal = |why: &str| Json(json!({"code": FAILURE, "msg": why}));
            match cause.downcast_ref() {
                Some(Error::NoToken { .. }) if redirects => {
                    (StatusCode::FOUND, [(LOCATION, "../toLogin")], refusal("log in first")).into_response()
                }
                Some(Error::NoToken { .. }) if call == Call::Login => {
                    refusal("the user or the password is wrong").into_response()
                }
                Some(Error::NoToken { .. }) => {
                    refusal("log in first, or send a token of `jetjob token create` as XXL-JOB-ACCESS-TOKEN")
                        .into_response()
                }
                _ => refusal(&format!("{cause:#}")).into_response(),
            }
        })
    }

    async fn carry_out(
        &self,
        bridge: &Bridge,
        call: Call,
        session: Session<'_>,
        request: Request,
    ) -> anyhow::Result<Response> {
        let params = Params::read(request).await?;
        let payload = match call {
            Call::Login => {
                return Ok(([(SET_COOKIE, session.log_in(&params).await?)], success(Value::Null)).into_response());
            }
            Call::Logout => session.log_out().await.map(|()| Value::Null)?,
            Call::ListGroups => {
                return Ok(params.page(groups::list(&session, &self.groups, &params).await?)?.into_response());
            }
            Call::AddGroup => groups::add(&session, &self.groups, &params).await.map(|()| Value::Null)?,
            Call::List => return Ok(params.page(jobs::list(&session, &self.groups, &params).await?)?.into_response()),
            Call::Add => {
                let app = groups::app_of(&session, &self.groups, params.number("jobGroup")?).await?;
                // These are above any ID of XXL-JOB's, and no two bridges give out the same.
                let id = fresh_job_id(bridge.log_ids.take(&bridge.store).await?).into();
                jobs::add(&session, (&app, id), &params, self.zone).await?;
                id.to_string().into()
            }
            Call::Update => jobs::update(&session, &self.groups, &params, self.zone).await.map(|()| Value::Null)?,
            Call::Remove => jobs::remove(&session, &params).await.map(|()| Value::Null)?,
            Call::Start | Call::Stop => {
                jobs::switch(&session, &params, call == Call::Start).await.map(|()| Value::Null)?
            }
            Call::Trigger => jobs::trigger(&session, &params).await.map(|()| Value::Null)?,
        };
        Ok(success(payload).into_response())
    }
}
