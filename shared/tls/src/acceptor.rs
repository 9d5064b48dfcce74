//! The flags, and the handshake of one connection.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use rustls::ServerConfig;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;

use crate::files::Files;

const HANDSHAKE_WITHIN: Duration = Duration::from_secs(10);

pub type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "tls")]
pub struct Args {
    /// Serve HTTPS with this certificate and its chain, in PEM form. It is read again when it changes
    #[arg(long, env = "JETJOB_TLS_CERT", value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM form
    #[arg(long, env = "JETJOB_TLS_KEY", value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
}

impl Args {
    /// Fails, naming the flag, if the files cannot be used.
    pub async fn acceptor(&self) -> anyhow::Result<Acceptor> {
        match (self.tls_cert.clone(), self.tls_key.clone()) {
            (Some(cert), Some(key)) => Ok(Acceptor(Some(Files { cert, key }.watch().await?))),
            (None, None) => Ok(Acceptor(None)),
            (Some(_), None) => bail!("--tls-cert needs --tls-key (JETJOB_TLS_KEY)"),
            (None, Some(_)) => bail!("--tls-key needs --tls-cert (JETJOB_TLS_CERT)"),
        }
    }
}

/// With no certificate, it leaves connections as they are.
#[derive(Clone)]
pub struct Acceptor(Option<watch::Receiver<Arc<ServerConfig>>>);

impl Acceptor {
    pub fn is_tls(&self) -> bool {
        self.0.is_some()
    }

    /// Whether what is sent to it at this address is hidden from the network.
    pub fn is_private_at(&self, address: SocketAddr) -> bool {
        self.is_tls() || address.ip().to_canonical().is_loopback()
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_tls() { "https" } else { "http" }
    }

    pub async fn accept(&self, stream: TcpStream) -> io::Result<Stream> {
        let _ = stream.set_nodelay(true);
        let Some(config) = self.0.as_ref().map(|config| config.borrow().clone()) else {
            return Ok(Either::Left(stream));
        };
        Ok(Either::Right(Box::new(timeout(HANDSHAKE_WITHIN, TlsAcceptor::from(config).accept(stream)).await??)))
    }
}
