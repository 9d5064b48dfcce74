//! Which servers a client believes, when they are not those that the system does.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// Trusts only the certificates in this PEM file: each as an authority, and as a server's own.
pub fn trusting(file: &Path) -> anyhow::Result<ClientConfig> {
    let pem = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let known: Vec<_> = CertificateDer::pem_slice_iter(&pem).collect::<Result<_, _>>().unwrap_or_default();
    let mut roots = RootCertStore::empty();
    ensure!(roots.add_parsable_certificates(known.clone()).0 > 0, "{} has no certificate in PEM form", file.display());
    let provider = CryptoProvider::get_default().context("the program has installed no provider for rustls")?;
    let by_authority = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build()?;
    let config = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    Ok(config
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { by_authority, known }))
        .with_no_client_auth())
}

/// `openssl req -x509` marks a self-signed certificate as an authority, and the usual check refuses that of a server.
#[derive(Debug)]
struct Verifier {
    by_authority: Arc<WebPkiServerVerifier>,
    known: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{ExpiredContext, NotValidForNameContext, NotValidYetContext};
        // It checks the dates first.
        match self.by_authority.verify_server_cert(own, chain, name, ocsp, now) {
            Err(cause @ Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. })) => Err(cause),
            Err(_) if self.known.contains(own) => match verify_server_name(&ParsedCertificate::try_from(own)?, name) {
                // Many have only a common name, which rustls does not read.
                Err(Error::InvalidCertificate(NotValidForNameContext { presented, .. })) if presented.is_empty() => {
                    Ok(())
                }
                checked => checked,
            }
            .map(|()| ServerCertVerified::assertion()),
            checked => checked,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_authority.verify_tls12_signature(message, cert, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_authority.verify_tls13_signature(message, cert, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_authority.supported_verify_schemes()
    }
}
