//! A call's parameters, from its query, its form or its JSON.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use axum::Json;
use axum::extract::Request;
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::record::SUCCESS;

/// Room for the largest script, with every byte escaped.
const BODY_BYTES: usize = 2 << 20;

pub struct Params(BTreeMap<String, String>);

impl Params {
    pub async fn read(request: Request) -> Result<Self> {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, BODY_BYTES).await.context("cannot read the request")?;
        ensure!(!body.starts_with(b"--"), "send a URL-encoded form or JSON, and not a multipart one");
        let mut params =
            BTreeMap::from_iter(form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned());
        if body.trim_ascii_start().starts_with(b"{") {
            let fields: Map<String, Value> = serde_json::from_slice(&body).context("the body is not JSON")?;
            let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
            params.extend(
                fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, text(value))),
            );
        } else {
            for (name, value) in form_urlencoded::parse(&body).into_owned() {
                let is_another_id = name == "ids[]" && params.contains_key(&name);
                ensure!(!is_another_id, "ids[] must name exactly one job");
                params.insert(name, value);
            }
        }
        Ok(Self(params))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// What is absent is empty.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn optional_number(&self, name: &str) -> Result<Option<i64>> {
        let text = Some(self.text(name).trim()).filter(|text| !text.is_empty());
        text.map(|text| text.parse().with_context(|| format!("{name} must be a whole number"))).transpose()
    }

    pub fn number(&self, name: &str) -> Result<i64> {
        self.optional_number(name)?.with_context(|| format!("{name} is missing"))
    }

    pub fn id(&self) -> Result<i64> {
        self.optional_number("ids[]")?.map_or_else(|| self.number("id"), Ok)
    }

    /// The rows that were asked for, in the form of the version that asks so.
    pub fn page(&self, rows: Vec<Value>) -> Result<Json<Value>> {
        let is_new = self.get("offset").or(self.get("pagesize")).is_some();
        let [start, length] = if is_new { ["offset", "pagesize"] } else { ["start", "length"] };
        let (start, length) = (self.optional_number(start)?.unwrap_or(0), self.optional_number(length)?.unwrap_or(10));
        let (total, page) = (rows.len(), rows.into_iter().skip(start.max(0) as usize).take(length.max(0) as usize));
        Ok(Json(match is_new {
            true => json!({"code": SUCCESS, "msg": null, "data": {"total": total, "data": Vec::from_iter(page)}}),
            false => json!({"recordsTotal": total, "recordsFiltered": total, "data": Vec::from_iter(page)}),
        }))
    }
}
