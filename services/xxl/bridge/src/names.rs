//! jetjob's names for XXL-JOB's apps and executors. Stored records depend on them, so they never change.

pub use jetjob_xxl_import::{app_name, hash};
use url::Url;

/// Short enough for an executor's name, and to leave room in a heartbeat's problem.
const ADDRESS_BYTES: usize = 200;

/// An address in one spelling, with a scheme and without a slash at the end.
pub fn address(text: &str) -> Result<String, String> {
    let text = text.trim();
    let url = Url::parse(&if text.contains("://") { text.into() } else { format!("http://{text}") });
    let url = url.map_err(|cause| format!("the address is not a URL such as http://10.0.0.7:9999 ({cause})"))?;
    if !matches!(url.scheme(), "http" | "https") {
        Err("the address must begin with http:// or https://".into())
    } else if !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some() {
        Err("the address must have no login, query or fragment".into())
    } else if url.as_str().len() > ADDRESS_BYTES {
        Err(format!("the address must have at most {ADDRESS_BYTES} bytes"))
    } else {
        Ok(url.as_str().trim_end_matches('/').into())
    }
}

/// The same on every bridge and through every restart, so attempts belong to the executor.
pub fn instance(address: &str) -> String {
    format!("xxl-{:.16}", hash(address))
}

pub fn executor_name(address: &str) -> &str {
    address.split_once("://").map_or(address, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_is_one_executor() {
        for text in ["http://host:9999/", " HTTP://Host:9999\r\n", "host:9999"] {
            assert_eq!(address(text).as_deref(), Ok("http://host:9999"));
        }
        assert_eq!(instance("http://host:9999"), "xxl-e1168406a20d5884");
        for text in ["", "ftp://host", "http://a:b@host", "http://host?x", &format!("host/{}", "x".repeat(200))] {
            assert!(address(text).is_err(), "{text}");
        }
    }
}
