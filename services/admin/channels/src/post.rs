//! The channels that speak HTTP, each in its provider's way.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, Mac};
use jetjob_api::{ChannelKind, ChannelRequest, Notice};
use jetjob_protocol::{Period, Timestamp};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use sha2::Sha256;
use url::Url;

use crate::message;
use crate::send_error::SendError;

const REPLY_BYTES: usize = 16 << 10;
const WECOM_TEXT_BYTES: usize = 2048;
/// Well within what the other three take, and as much as anyone reads in a chat.
const CHAT_TEXT_BYTES: usize = 4000;
/// DingTalk's, WeCom's and Feishu's codes for "busy" and "too fast". Their codes for bad content are many, and change.
const BUSY_CODES: [i64; 6] = [-1, 130_101, 410_100, 45_009, 45_033, 11_232];

pub async fn send(channel: &ChannelRequest, url: Url, notices: &[Notice], now: Timestamp) -> Result<(), SendError> {
    let failure = |cause: reqwest::Error| SendError::new(anyhow::Error::from(cause.without_url()).root_cause());
    let mut client = Client::builder().user_agent(concat!("jetjob/", env!("CARGO_PKG_VERSION")));
    if url.scheme() == "http" {
        // A proxy would see the secrets, and a system without root certificates needs none for this.
        client = client.no_proxy().tls_certs_only([]);
    }
    let client = client.redirect(reqwest::redirect::Policy::none()).build().map_err(failure)?;
    let mut response = request(&client, channel, url, notices, now).send().await.map_err(failure)?;

    let (status, mut reply) = (response.status(), Vec::new());
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
    while reply.len() < REPLY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        reply.extend(chunk);
    }
    // These three answer 200 to a message that they refuse.
    let verdict = serde_json::from_slice::<Value>(&reply).unwrap_or_default();
    let code = match channel.kind {
        ChannelKind::Dingtalk | ChannelKind::Wecom => verdict["errcode"].as_i64(),
        ChannelKind::Feishu => verdict["code"].as_i64().or(verdict["StatusCode"].as_i64()),
        _ => Some(0),
    };
    if status.is_success() && code == Some(0) {
        return Ok(());
    }
    Err(SendError {
        cause: format!("the receiver answered {status}: {}", String::from_utf8_lossy(&reply)),
        retry_after: Period::seconds(seconds.unwrap_or(0).into()),
        may_be_content: code.is_some_and(|code| status.is_success() && !BUSY_CODES.contains(&code))
            || matches!(status.as_u16(), 400 | 403 | 413 | 422),
    })
}

fn request(
    client: &Client,
    channel: &ChannelRequest,
    mut url: Url,
    notices: &[Notice],
    now: Timestamp,
) -> RequestBuilder {
    let (lang, secret, seconds) = (channel.lang.unwrap_or_default(), channel.secret.as_deref(), now.0 / 1000);
    // WeCom and Feishu read `<...>` as a mention even in plain text, and have no escape for it.
    let inert = |limit| message::text(notices, lang, limit, |text| text.replace('<', "＜"));
    let body = match channel.kind {
        ChannelKind::Ping => return client.get(url),
        ChannelKind::Dingtalk => {
            if let Some(secret) = secret {
                let sign = STANDARD.encode(hmac_sha256(secret, &format!("{}\n{secret}", now.0)));
                url.query_pairs_mut().append_pair("timestamp", &now.0.to_string()).append_pair("sign", &sign);
            }
            let text = message::text(notices, lang, CHAT_TEXT_BYTES, str::to_owned);
            json!({"msgtype": "text", "text": {"content": text}})
        }
        ChannelKind::Wecom => json!({"msgtype": "text", "text": {"content": inert(WECOM_TEXT_BYTES)}}),
        ChannelKind::Feishu => {
            let mut body = json!({"msg_type": "text", "content": {"text": inert(CHAT_TEXT_BYTES)}});
            if let Some(secret) = secret {
                body["timestamp"] = seconds.to_string().into();
                body["sign"] = STANDARD.encode(hmac_sha256(&format!("{seconds}\n{secret}"), "")).into();
            }
            body
        }
        ChannelKind::Slack => {
            let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            json!({"text": message::text(notices, lang, CHAT_TEXT_BYTES, escape), "mrkdwn": false})
        }
        ChannelKind::Webhook | ChannelKind::Email => json!({"notices": notices}),
    };
    let (body, mut request) = (body.to_string(), client.post(url));
    if let Some(secret) = secret.filter(|_| channel.kind == ChannelKind::Webhook) {
        let signature = hex::encode(hmac_sha256(secret, &format!("{seconds}.{body}")));
        request = request.header("Jetjob-Timestamp", seconds).header("Jetjob-Signature", format!("sha256={signature}"));
    }
    request.header(CONTENT_TYPE, "application/json; charset=utf-8").body(body)
}

pub fn hmac_sha256(key: &str, message: &str) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
    mac.chain_update(message).finalize().into_bytes().into()
}
