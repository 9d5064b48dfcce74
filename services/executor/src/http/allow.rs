//! The URLs that an HTTP handler may reach.

use serde::Deserialize;
use url::Url;

pub fn parse_url(text: &str) -> Result<Url, String> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => Err("a URL starts with http:// or https://".into()),
        Err(cause) => Err(format!("not a URL: {cause}")),
    }
}

/// A URL without the parts that may hold a secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// A scheme, host and port, and a path with everything below it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Prefix(Url);

impl TryFrom<String> for Prefix {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = parse_url(&text)?;
        if text.contains('*') || url.as_str() != shown(&url) {
            return Err("an entry of `allow` is a scheme, host, port and path, with no wildcard, user or query".into());
        }
        Ok(Self(url))
    }
}

impl Prefix {
    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn covers(&self, url: &Url) -> bool {
        let prefix = self.0.path().trim_end_matches('/');
        let below = |rest: &str| {
            // Parsing has resolved dot segments, but some servers find more of them in these.
            let rest = rest.to_lowercase().replace("%2e", ".");
            let may_climb = ["%2f", "%5c", "..;", "..%"].iter().any(|trick| rest.contains(trick));
            rest.is_empty() || rest.starts_with('/') && (prefix.is_empty() || !may_climb)
        };
        url.origin() == self.0.origin() && url.path().strip_prefix(prefix).is_some_and(below)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_covers_only_its_own_origin_and_whole_segments() {
        let prefix = Prefix::try_from("https://billing.example/jobs".to_string()).unwrap();
        let covers = |url: &str| prefix.covers(&url.parse().unwrap());
        for url in ["https://billing.example/jobs", "https://BILLING.example:443/jobs/a?b=%2f"] {
            assert!(covers(url), "{url}");
        }
        for url in [
            "http://billing.example/jobs",
            "https://billing.example:8443/jobs",
            "https://billing.example.other.example/jobs",
            "https://billing.example@other.example/jobs",
            "https://billing.example/jobs-admin",
            "https://billing.example/jobs/../admin",
            "https://billing.example/jobs/%2e%2e/admin",
            "https://billing.example/jobs/..%2Fadmin",
            "https://billing.example/jobs/..;/admin",
        ] {
            assert!(!covers(url), "{url}");
        }
    }
}
