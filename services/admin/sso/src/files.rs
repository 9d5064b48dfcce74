//! Reads the files that flags name.

use std::path::Path;

use anyhow::{Context, ensure};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};

/// The value of `flag`, or the text in the file that its twin `flag`-file names.
pub fn secret(flag: &str, given: Option<&str>, file: Option<&Path>) -> anyhow::Result<Option<String>> {
    let Some(file) = file else {
        ensure!(given != Some(""), "{flag} is empty");
        return Ok(given.map(String::from));
    };
    let text = std::fs::read_to_string(file).with_context(|| format!("{flag}-file: cannot read {}", file.display()))?;
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    ensure!(!text.is_empty(), "{flag}-file: {} is empty", file.display());
    Ok(Some(text.into()))
}

/// Trusts what is in `file`, or else the system's authorities.
pub fn trust(flag: &str, file: Option<&Path>) -> anyhow::Result<ClientConfig> {
    if let Some(file) = file {
        return jetjob_tls::trusting(file).context(flag.to_string());
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ensure!(!roots.is_empty(), "this system has no CA certificates: install them, or set {flag}");
    let provider = CryptoProvider::get_default().context("the program has installed no provider for rustls")?;
    let config = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    Ok(config.with_root_certificates(roots).with_no_client_auth())
}
