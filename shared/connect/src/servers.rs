//! The URLs of `--nats`, parted from any credentials in them.

use async_nats::ServerAddr;
use percent_encoding::percent_decode_str;

use crate::ConnectError;

/// async-nats does not send credentials that it finds in a URL.
#[derive(PartialEq)]
pub(crate) enum UrlLogin {
    Token(String),
    Password { user: String, password: String },
}

pub(crate) struct Servers {
    /// Without credentials, so that no log line or error can show them.
    pub addresses: Vec<ServerAddr>,
    pub login: Option<UrlLogin>,
}

impl Servers {
    pub fn parse(urls: &[String]) -> Result<Self, ConnectError> {
        let secret = may_hold_secret(urls);
        let mut servers = Self { addresses: Vec::new(), login: None };
        for (index, url) in urls.iter().flat_map(|list| list.split(',')).enumerate() {
            let (address, login) = parse_one(url.trim()).map_err(|cause| ConnectError::Url {
                which: if secret { format!("value {}", index + 1) } else { format!("the value {url:?}") },
                cause,
            })?;
            if index > 0 && login != servers.login {
                return Err(ConnectError::MixedUrlLogins);
            }
            servers.addresses.push(address);
            servers.login = login;
        }
        if servers.addresses.is_empty() { Err(ConnectError::NoServer) } else { Ok(servers) }
    }

    pub fn names(addresses: &[ServerAddr]) -> String {
        addresses.iter().map(ServerAddr::as_url_str).collect::<Vec<_>>().join(",")
    }
}

/// Judges the whole list, since a comma in a password splits it over two values.
pub(crate) fn may_hold_secret(urls: &[String]) -> bool {
    urls.iter().any(|url| url.contains('@'))
}

fn parse_one(text: &str) -> Result<(ServerAddr, Option<UrlLogin>), String> {
    let mut url = text.parse::<ServerAddr>().map_err(|_| "its scheme, host or port is wrong")?.into_inner();
    if !matches!(url.scheme(), "nats" | "tls") {
        return Err("WebSocket is not supported".into());
    }
    if url.host_str().is_none_or(str::is_empty) {
        return Err("it has no host".into());
    }
    if url.port() == Some(0) {
        return Err("its port is 0".into());
    }
    if !matches!(url.path(), "" | "/") || url.query().is_some() || url.fragment().is_some() {
        return Err("it goes on after the port".into());
    }
    let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let login = match (decode(url.username()), url.password().map(decode)) {
        (user, Some(password)) => Some(UrlLogin::Password { user, password }),
        (token, None) => (!token.is_empty()).then_some(UrlLogin::Token(token)),
    };
    url.set_password(None).and(url.set_username("")).map_err(|()| "it has no host")?;
    Ok((ServerAddr::from_url(url).map_err(|cause| cause.to_string())?, login))
}
