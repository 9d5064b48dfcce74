//! Starts and stops an admin.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use jetjob_admin_control::Identity;
use jetjob_admin_sso::{Providers, secret};
use tokio::net::TcpListener;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::info;

use crate::connections::serve;
use crate::options::Options;
use crate::router::router;
use crate::shared::Shared;
use crate::token::load_or_create;
use crate::work::work;

/// A running admin. Dropping it stops it without handing over.
pub struct Admin {
    address: SocketAddr,
    shared: Shared,
    stop: CancellationToken,
    server: AbortOnDropHandle<()>,
    work: AbortOnDropHandle<anyhow::Result<()>>,
}

impl Admin {
    /// Returns once it listens. It goes on to wait for NATS by itself.
    pub async fn start(mut options: Options) -> anyhow::Result<Self> {
        let acceptor = options.tls.acceptor().await?;
        ensure!(
            acceptor.is_private_at(options.listen) || options.plain_http,
            "--listen {} would send passwords and tokens over the network in plain HTTP: give `jetjob admin` \
             --tls-cert and --tls-key, or set --plain-http (JETJOB_PLAIN_HTTP=true) if a proxy adds TLS",
            options.listen
        );
        let providers = Arc::new(Providers::new(&options.sso, options.public_url.as_ref())?);
        let given_token = secret("--root-token", None, options.root_token_file.as_deref())?;
        let data_dir = &options.data_dir;
        std::fs::create_dir_all(data_dir).with_context(|| format!("cannot create {}", data_dir.display()))?;
        let token = load_or_create(given_token.as_deref().or(options.root_token.as_deref()), data_dir)?;
        let listener = TcpListener::bind(options.listen).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {}: choose another with --listen", options.listen))?;
        let address = listener.local_addr()?;
        options.listen = address;
        info!("listening on {}://{address}", acceptor.scheme());

        let shared = Shared { root_token: token.into(), providers: providers.clone(), services: Arc::default() };
        let stop = CancellationToken::new();
        tokio::spawn(async move { providers.check().await });
        let router = router(shared.clone(), options.console);
        let server = tokio::spawn(serve(listener, acceptor, router, options.http_timeout.into(), stop.clone()));
        let work = tokio::spawn(work(options, shared.clone(), stop.clone()));
        Ok(Self { address, shared, stop, server: AbortOnDropHandle::new(server), work: AbortOnDropHandle::new(work) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The token with full rights: the one given, or the one that this admin made.
    pub fn token(&self) -> &str {
        &self.shared.root_token
    }

    pub fn login_links(&self) -> LoginLinks {
        LoginLinks(self.shared.clone())
    }

    /// Waits until it is ready, or has failed: [`run`](Self::run) then says why.
    pub async fn ready(&self) {
        while self.shared.services.get().is_none_or(|it| it.control.scheduler.readiness().is_err())
            && !self.work.is_finished()
        {
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// Runs until `shutdown`, and then hands its partitions over. An error is one that waiting would not mend.
    pub async fn run(mut self, shutdown: CancellationToken) -> anyhow::Result<()> {
        let early = shutdown.run_until_cancelled(&mut self.work).await;
        self.stop.cancel();
        let outcome = match early {
            Some(outcome) => outcome,
            None => self.work.await,
        };
        let _ = self.server.await;
        if let Some(services) = self.shared.services.get() {
            services.control.scheduler.close().await;
        }
        outcome?
    }
}

/// Makes links that log in to the console with full rights.
pub struct LoginLinks(Shared);

impl LoginLinks {
    /// What follows the admin's address. It needs an admin that is ready.
    pub async fn make(&self) -> anyhow::Result<String> {
        let people = &self.0.services.get().context("the admin is not ready")?.control.people;
        Ok(format!("/#/login?token={}", people.begin_session(&Identity::root(&self.0.root_token)).await?))
    }
}
