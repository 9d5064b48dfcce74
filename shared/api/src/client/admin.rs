//! One admin, and one request to it.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use reqwest::{Request, Url};
use rustls::ClientConfig;

use super::reply::Reply;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Admin {
    pub http: reqwest::Client,
    /// Ends in a slash.
    pub root: Url,
}

/// No answer came.
pub struct Silence {
    pub cause: String,
    pub was_sent: bool,
}

impl Admin {
    pub fn new(mut root: Url, trust: Option<&ClientConfig>) -> anyhow::Result<Self> {
        ensure!(matches!(root.scheme(), "http" | "https"), "an admin's URL begins with http:// or https://");
        let mut http =
            reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(reqwest::redirect::Policy::none());
        if root.scheme() == "http" {
            // A proxy would see the token, and a system without root certificates needs none for this.
            http = http.no_proxy().tls_certs_only([]);
        } else if let Some(trust) = trust {
            http = http.tls_backend_preconfigured(trust.clone());
        }
        root.set_query(None);
        root.set_fragment(None);
        root.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().push("");
        Ok(Self { http: http.build()?, root })
    }

    pub fn address(&self) -> String {
        self.root.as_str().trim_end_matches('/').into()
    }

    pub async fn execute(&self, request: Request) -> Result<Reply, Silence> {
        let reply = async {
            let response = self.http.execute(request).await?;
            let (status, address) = (response.status(), self.address());
            let cookies = response.headers().get_all("set-cookie").iter().filter_map(|it| it.to_str().ok());
            let cookies = cookies.map(String::from).collect();
            reqwest::Result::Ok(Reply { status, cookies, address, body: response.bytes().await?.into() })
        };
        reply.await.map_err(|error| Silence {
            was_sent: !error.is_connect(),
            cause: anyhow!(error.without_url()).root_cause().to_string(),
        })
    }

    pub async fn ask_if_ready(&self, timeout: Duration) -> Result<Reply, Silence> {
        let mut request = Request::new(reqwest::Method::GET, self.url("readyz"));
        *request.timeout_mut() = Some(timeout);
        self.execute(request).await
    }

    pub fn url(&self, route: &str) -> Url {
        self.root.join(route).expect("a route is a relative URL")
    }
}
