//! Reads the parts of a request, and says what is wrong with one in a problem document.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Query, RawPathParams, Request};
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT_LANGUAGE, IF_MATCH, IF_NONE_MATCH};
use axum::http::request::Parts;
use jetjob_admin_control::{Failure, Operations, Precondition, Result, hint};
use jetjob_job::suggest;
use jetjob_messages::Lang;
use jetjob_protocol::limits::REQUEST_BYTES;
use jetjob_protocol::{JobKey, check_name};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use utoipa::IntoParams;
use utoipa::openapi::path::ParameterIn;
use uuid::Uuid;

use crate::intake::Intake;
use crate::json;
use crate::rejection::{Answer, Rejection};
use crate::shared::Shared;

pub fn accepted_lang(headers: &HeaderMap) -> Lang {
    let header = headers.get(ACCEPT_LANGUAGE).and_then(|header| header.to_str().ok());
    header.map(Lang::from_accept_language).unwrap_or_default()
}

impl FromRequestParts<Shared> for Operations {
    type Rejection = Rejection;
    async fn from_request_parts(parts: &mut Parts, shared: &Shared) -> Answer<Self> {
        let lang = accepted_lang(&parts.headers);
        // On a route that is open, the caller is nobody.
        Ok(Self::new(shared.services()?.control.clone(), parts.extensions.get().cloned().unwrap_or_default(), lang))
    }
}

/// The parameters in the path, each checked when it is asked for.
pub struct Path(RawPathParams);

impl FromRequestParts<Shared> for Path {
    type Rejection = Rejection;
    async fn from_request_parts(parts: &mut Parts, shared: &Shared) -> Answer<Self> {
        let read = RawPathParams::from_request_parts(parts, shared).await;
        Ok(Self(read.map_err(|cause| Failure::parameter("path", cause.body_text()))?))
    }
}

impl Path {
    pub fn text(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    pub fn name(&self, name: &str) -> Result<&str> {
        check_name(self.text(name)).map(|()| self.text(name)).map_err(|cause| Failure::field(name, cause))
    }

    pub fn job(&self) -> Result<JobKey> {
        JobKey::new(self.name("app")?, self.name("name")?).map_err(|cause| Failure::field("name", cause))
    }

    pub async fn run(&self, operations: &Operations) -> Result<Uuid> {
        operations.run_id(self.text("id")).await
    }
}

/// The query string, holding only parameters that `T` documents. An empty one counts as absent.
pub struct Params<T>(pub T);

/// For a route that takes no query.
#[derive(serde::Deserialize, IntoParams)]
pub struct Nothing {}

impl<T: DeserializeOwned + IntoParams> FromRequestParts<Shared> for Params<T> {
    type Rejection = Rejection;
    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Answer<Self> {
        let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(&parts.uri)
            .map_err(|cause| Failure::parameter("query", cause.body_text()))?;
        let known: Vec<String> = T::into_params(|| Some(ParameterIn::Query)).into_iter().map(|it| it.name).collect();
        let mut given = Map::new();
        for (name, value) in pairs {
            if !known.contains(&name) {
                let advice = match suggest(&name, known.iter().map(String::as_str)) {
                    None if known.is_empty() => "; this route takes none".into(),
                    None => format!("; the parameters are {}", known.join(", ")),
                    near => hint(near),
                };
                return Err(Failure::parameter(name, format!("unknown query parameter{advice}")).into());
            }
            if !value.is_empty() && given.insert(name.clone(), value.into()).is_some() {
                return Err(Failure::parameter(name, "is given more than once").into());
            }
        }
        serde_json::from_value(given.into()).map(Self).map_err(|cause| Failure::parameter("query", cause).into())
    }
}

pub fn name_filter(parameter: &str, name: Option<String>) -> Result<Option<String>> {
    name.as_deref().map(check_name).transpose().map(|_| name).map_err(|cause| Failure::parameter(parameter, cause))
}

pub fn parsed<T: FromStr<Err: Display>>(parameter: &str, given: Option<&str>) -> Result<Option<T>> {
    given.map(str::parse).transpose().map_err(|cause| Failure::parameter(parameter, cause))
}

pub fn lang(given: Option<&str>) -> Result<Lang> {
    match given.map(str::to_ascii_lowercase).as_deref() {
        None | Some("en") => Ok(Lang::En),
        Some("zh") => Ok(Lang::Zh),
        Some(_) => Err(Failure::parameter("lang", "must be en or zh")),
    }
}

pub fn limit(given: Option<&str>, default: usize, most: usize) -> Result<usize> {
    let limit = given.map_or(Some(default), |text| text.parse().ok()).filter(|limit| (1..=most).contains(limit));
    limit.ok_or_else(|| Failure::parameter("limit", format!("must be a whole number from 1 to {most}")))
}

pub fn cursor<T: FromStr>(given: Option<&str>) -> Result<Option<T>> {
    let cursor = given.map(str::parse).transpose();
    cursor.map_err(|_| Failure::parameter("cursor", "is not a next_cursor that this route gave"))
}

/// A request's body, whatever type it claims: no other site can make a browser send the headers that a change needs.
pub struct Body<const LIMIT: usize = REQUEST_BYTES>(Vec<u8>);

/// For a route that anyone may call.
pub type SmallBody = Body<{ 16 << 10 }>;

impl<const LIMIT: usize> FromRequest<Shared> for Body<LIMIT> {
    type Rejection = Rejection;
    async fn from_request(request: Request, _: &Shared) -> Answer<Self> {
        let (parts, body) = request.into_parts();
        let intake: &Arc<Intake> = parts.extensions.get().expect("the server adds it to every request");
        Ok(Self(intake.read(body, LIMIT).await?))
    }
}

impl<const LIMIT: usize> Body<LIMIT> {
    fn text(&self) -> &[u8] {
        self.0.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.0)
    }

    pub fn optional<T: DeserializeOwned + Default>(&self) -> Result<T> {
        if self.text().trim_ascii().is_empty() { Ok(T::default()) } else { self.required() }
    }

    pub fn required<T: DeserializeOwned>(&self) -> Result<T> {
        typed(self.object()?)
    }

    /// As [`required`](Self::required), with the items of the field `list` set aside, to be read one at a time.
    pub fn with_list<T: DeserializeOwned>(&self, list: &str) -> Result<(T, Vec<&RawValue>)> {
        let (value, items) = json::parse_but_for(Some(list), "body", self.text())?;
        Ok((typed(object(value)?)?, items))
    }

    /// As [`with_list`](Self::with_list), for items that are small once they are read.
    pub fn with_typed_list<T: DeserializeOwned, I: DeserializeOwned>(&self, list: &str) -> Result<(T, Vec<I>)> {
        let (rest, texts) = self.with_list(list)?;
        let read = |(place, text): (usize, &&RawValue)| {
            let name = format!("{list}[{place}]");
            object(json::parse(&name, text.get().as_bytes())?).and_then(typed).map_err(|failure| {
                match &failure.errors[..] {
                    [error] => Failure::field(format!("{name}.{}", error.field), &error.message),
                    _ => failure,
                }
            })
        };
        Ok((rest, texts.iter().enumerate().map(read).collect::<Result<_>>()?))
    }

    /// As [`required`](Self::required), with errors that do not quote a value.
    pub fn with_secrets<T: DeserializeOwned>(&self) -> Result<T> {
        self.required().map_err(without_value)
    }

    /// As [`with_secrets`](Self::with_secrets), for the document `name`, which may be sent back as it was read.
    pub fn document<T: DeserializeOwned>(&self, name: &str, shown_only: &[&str]) -> Result<T> {
        let mut object = self.object()?;
        if object.remove("name").is_some_and(|given| given != name) {
            return Err(Failure::field("name", format!("differs from the path, which says {name}")));
        }
        object.retain(|field, _| !shown_only.contains(&field.as_str()));
        typed(object).map_err(without_value)
    }

    pub fn object(&self) -> Result<Map<String, Value>> {
        object(json::parse("body", self.text())?)
    }
}

fn without_value(failure: Failure) -> Failure {
    match &failure.errors[..] {
        [error] if error.message.starts_with("invalid type") => {
            Failure::field(&error.field, format!("expected {}", error.message.rsplit("expected ").next().unwrap_or("")))
        }
        _ => failure,
    }
}

fn object(body: Value) -> Result<Map<String, Value>> {
    match body {
        Value::Object(object) => Ok(object),
        _ => Err(Failure::field("body", "must be a JSON object")),
    }
}

fn typed<T: DeserializeOwned>(object: Map<String, Value>) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(object)).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.into_inner().to_string());
        let mut quoted = cause.split('`').skip(1).step_by(2);
        match quoted.next() {
            Some(field) if cause.starts_with("missing field") => Failure::field(field, "is missing"),
            Some(field) if cause.starts_with("unknown field") => {
                Failure::field(path, format!("{cause}{}", hint(suggest(field, quoted))))
            }
            _ => Failure::field(path, cause),
        }
    })
}

/// Describes the headers of a [`Precondition`].
#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "only the OpenAPI document is made from it")]
pub struct Conditions {
    /// The revision that it must have.
    #[param(rename = "If-Match")]
    if_match: Option<String>,
    /// `*` if it must not exist yet.
    #[param(rename = "If-None-Match")]
    if_none_match: Option<String>,
}

impl FromRequestParts<Shared> for Precondition {
    type Rejection = Rejection;

    async fn from_request_parts(Parts { headers, .. }: &mut Parts, _: &Shared) -> Answer<Self> {
        let mut tags = Vec::new();
        for value in headers.get_all(IF_MATCH) {
            // A proxy that compresses the answer marks its tag as weak.
            let bare = |tag: &str| tag.trim().trim_start_matches("W/").trim_matches('"').to_string();
            tags.extend(String::from_utf8_lossy(value.as_bytes()).split(',').map(bare));
        }
        let must_be_new = headers.get(IF_NONE_MATCH).is_some_and(|it| it == "*");
        Ok(Self { revisions: Some(tags).filter(|tags| !tags.is_empty()), must_be_new })
    }
}
