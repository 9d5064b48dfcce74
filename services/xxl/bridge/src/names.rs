//! jetjob's names for XXL-JOB's apps and executors. Stored records depend on them, so they never change.

use jetjob_protocol::check_name;
use url::Url;
use uuid::Uuid;

/// Short enough for an executor's name, and to leave room in a heartbeat's problem.
const ADDRESS_BYTES: usize = 200;

fn hash(text: &str) -> String {
    Uuid::new_v5(&Uuid::NAMESPACE_URL, text.as_bytes()).simple().to_string()
}

/// The app for an XXL-JOB `appname`. A name that jetjob cannot take as it is gets a hash, so that no
/// two apps become one.
pub fn app_name(appname: &str) -> String {
    let appname = appname.trim();
    if check_name(appname).is_ok() {
        return appname.into();
    }
    let words = appname.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("-");
    format!("{:.55}-{:.8}", if plain.is_empty() { "app" } else { &plain }, hash(appname))
}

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
    fn any_appname_gives_an_app_of_its_own() {
        assert_eq!(app_name(" xxl-job_sample "), "xxl-job_sample");
        assert_eq!(app_name("order.service"), "order-service-c7d03f6f");
        assert_ne!(app_name("东区"), app_name("西区"));
        for appname in ["东区", "a b", ">", &"x".repeat(65)] {
            assert_eq!(check_name(&app_name(appname)), Ok(()), "{appname}");
        }
    }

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
