//! Reads the files that flags name.

use std::path::Path;

use anyhow::{Context, ensure};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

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

/// The authorities in `file`, or else the system's.
pub fn authorities(flag: &str, file: Option<&Path>) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let Some(file) = file else {
        let found = rustls_native_certs::load_native_certs().certs;
        let usable = Vec::from_iter(found.into_iter().filter(|it| RootCertStore::empty().add(it.clone()).is_ok()));
        ensure!(!usable.is_empty(), "this system has no CA certificates: install them, or set {flag}");
        return Ok(usable);
    };
    let pem = std::fs::read(file).with_context(|| format!("{flag}: cannot read {}", file.display()))?;
    let all: Vec<_> = CertificateDer::pem_slice_iter(&pem).collect::<Result<_, _>>().unwrap_or_default();
    let (good, bad) = RootCertStore::empty().add_parsable_certificates(all.clone());
    ensure!(good > 0 && bad == 0, "{flag}: {} is not a list of certificates in PEM form", file.display());
    Ok(all)
}
