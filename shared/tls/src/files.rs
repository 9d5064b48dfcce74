//! Reads a certificate and its key, and follows their files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::{info, warn};

/// Contents are compared, since a renewal may swap a link or keep a file's time.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct Files {
    pub cert: PathBuf,
    pub key: PathBuf,
}

type Contents = (Vec<u8>, Vec<u8>);

async fn read(flag: &str, path: &Path) -> anyhow::Result<Vec<u8>> {
    tokio::fs::read(path).await.with_context(|| format!("{flag}: cannot read {}", path.display()))
}

impl Files {
    /// The files are followed until the last receiver is dropped.
    pub async fn watch(self) -> anyhow::Result<watch::Receiver<Arc<ServerConfig>>> {
        let contents = self.read().await?;
        let (sender, receiver) = watch::channel(self.config(&contents)?);
        tokio::spawn(self.follow(contents, sender));
        Ok(receiver)
    }

    async fn follow(self, mut in_use: Contents, sender: watch::Sender<Arc<ServerConfig>>) {
        let mut complaint = None;
        while !sender.is_closed() {
            sleep(LOOK_EVERY).await;
            let outcome = self.read().await.and_then(|contents| {
                if contents != in_use {
                    sender.send_replace(self.config(&contents)?);
                    info!("now serving the new certificate in {}", self.cert.display());
                    in_use = contents;
                }
                Ok(())
            });
            let earlier = std::mem::replace(&mut complaint, outcome.err().map(|cause| format!("{cause:#}")));
            if let Some(cause) = complaint.as_ref().filter(|_| complaint != earlier) {
                warn!("still serving the old certificate: {cause}");
            }
        }
    }

    async fn read(&self) -> anyhow::Result<Contents> {
        Ok((read("--tls-cert", &self.cert).await?, read("--tls-key", &self.key).await?))
    }

    fn config(&self, (cert, key): &Contents) -> anyhow::Result<Arc<ServerConfig>> {
        let (cert_path, key_path) = (self.cert.display(), self.key.display());
        let chain: Vec<_> = CertificateDer::pem_slice_iter(cert).collect::<Result<_, _>>().unwrap_or_default();
        ensure!(!chain.is_empty(), "--tls-cert: {cert_path} is not a list of certificates in PEM form");
        // The parser's own error could quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(key).ok();
        let key = key.with_context(|| format!("--tls-key: {key_path} has no unencrypted private key in PEM form"))?;
        let provider = CryptoProvider::get_default().context("the program has installed no provider for rustls")?;
        let config = ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let config = config.with_no_client_auth().with_single_cert(chain, key);
        let mut config = config
            .with_context(|| format!("--tls-key: {key_path} does not go with the first certificate in {cert_path}"))?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Arc::new(config))
    }
}
