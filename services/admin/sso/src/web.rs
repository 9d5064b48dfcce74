//! Carries requests to the OpenID Connect provider.

use std::io;
use std::path::Path;
use std::pin::Pin;

use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::redirect::Policy;

use crate::files::trust;

const ANSWER_BYTES: usize = 1 << 20;

pub struct Web(reqwest::Client);

impl Web {
    pub fn new(is_https: bool, ca: Option<&Path>) -> anyhow::Result<Self> {
        let client = reqwest::Client::builder().redirect(Policy::none()).https_only(is_https);
        let client = if is_https {
            client.tls_backend_preconfigured(trust("--oidc-ca", ca)?)
        } else {
            // Without TLS, a proxy would see the tokens.
            client.no_proxy().tls_certs_only([])
        };
        Ok(Self(client.build()?))
    }

    async fn exchange(&self, request: HttpRequest) -> io::Result<HttpResponse> {
        let request = request.try_into().map_err(io::Error::other)?;
        let mut response = self.0.execute(request).await.map_err(io::Error::other)?;
        let mut whole = HttpResponse::default();
        (*whole.status_mut(), *whole.headers_mut()) = (response.status(), response.headers().clone());
        while let Some(chunk) = response.chunk().await.map_err(io::Error::other)? {
            whole.body_mut().extend_from_slice(&chunk);
            if whole.body().len() > ANSWER_BYTES {
                return Err(io::Error::other("the answer has more than 1 MiB"));
            }
        }
        Ok(whole)
    }
}

impl<'c> AsyncHttpClient<'c> for Web {
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.exchange(request))
    }
}
