//! Downloads the official release, and unpacks it only if it matches the release's SHA256SUMS.

use std::env::consts::{ARCH, OS};
use std::error::Error;
use std::fs::OpenOptions;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::read::GzDecoder;
use indicatif::HumanBytes;
use reqwest::{Client, Url};
use sha2::{Digest, Sha256};

use crate::Version;

pub(crate) const PROGRAM: &str = "nats-server";
const LARGEST_SUMS: u64 = 1 << 20;
const LARGEST_ARCHIVE: u64 = 100 << 20;
const LARGEST_PROGRAM: u64 = 500 << 20;
const PROGRESS_STEP: u64 = 1 << 20;

pub(crate) async fn install(base_url: &str, dir: PathBuf, report: &impl Fn(&str)) -> Result<(), String> {
    let version = Version::pinned();
    let name = format!("{PROGRAM}-v{version}-{}.tar.gz", platform()?);
    let url_of = |file: &str| {
        Url::parse(&format!("{}/v{version}/{file}", base_url.trim().trim_end_matches('/')))
            .map_err(|cause| format!("JETJOB_NATS_DOWNLOAD_URL is not a URL: {cause}"))
    };
    let (sums_url, archive_url) = (url_of("SHA256SUMS")?, url_of(&name)?);
    let client = client(&archive_url).map_err(|cause| causes(&cause))?;

    report(&format!("downloading {}", shown(&archive_url)));
    let sums = download(&client, sums_url, LARGEST_SUMS, |_| {}).await?;
    let expected =
        listed_sum(&String::from_utf8_lossy(&sums), &name).ok_or(format!("SHA256SUMS does not list {name}"))?;
    let archive = download(&client, archive_url, LARGEST_ARCHIVE, report).await?;
    let actual = hex::encode(Sha256::digest(&archive));
    if actual != expected {
        return Err(format!("{name} has the checksum {actual}, but SHA256SUMS says {expected:?}"));
    }
    report("the checksum matches SHA256SUMS");
    unpack(&archive, &dir.join(PROGRAM)).map_err(|cause| format!("cannot unpack {name}: {cause}"))
}

/// The platform as release files name it.
fn platform() -> Result<String, String> {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        "arm" => "arm6",
        "loongarch64" => "loong64",
        "powerpc64" if cfg!(target_endian = "little") => "ppc64le",
        "riscv64" | "s390x" => ARCH,
        _ => return Err(format!("there is none for {OS} on {ARCH}")),
    };
    Ok(format!("{os}-{arch}"))
}

fn client(url: &Url) -> reqwest::Result<Client> {
    // Fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is what async-nats is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().connect_timeout(Duration::from_secs(15)).read_timeout(Duration::from_secs(30));
    // A redirect must not take a download out of TLS.
    let builder = builder.https_only(url.scheme() == "https");
    let is_local = matches!(url.host_str(), Some("127.0.0.1" | "[::1]" | "localhost"));
    if is_local { builder.no_proxy() } else { builder }.build()
}

async fn download(client: &Client, url: Url, largest: u64, report: impl Fn(&str)) -> Result<Vec<u8>, String> {
    let shown = shown(&url);
    let failed = |cause: reqwest::Error| format!("cannot download {shown}: {}", causes(&cause.without_url()));
    let mut response = client.get(url).send().await.and_then(|response| response.error_for_status()).map_err(failed)?;
    let total = response.content_length();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        let (before, now) = (body.len() as u64, (body.len() + chunk.len()) as u64);
        if now.max(total.unwrap_or(0)) > largest {
            return Err(format!("{shown} is larger than {}", HumanBytes(largest)));
        }
        body.extend_from_slice(&chunk);
        if now / PROGRESS_STEP > before / PROGRESS_STEP || Some(now) == total {
            let of_total = total.map(|total| format!(" of {}", HumanBytes(total))).unwrap_or_default();
            report(&format!("downloaded {}{of_total}", HumanBytes(now)));
        }
    }
    Ok(body)
}

/// Reads lines as sha256sum writes them: the sum, then the name, with `*` before it in binary mode.
fn listed_sum(sums: &str, name: &str) -> Option<String> {
    sums.trim_start_matches('\u{feff}').lines().find_map(|line| {
        let (sum, file) = line.trim().split_once(char::is_whitespace)?;
        (file.trim_start().trim_start_matches('*') == name).then(|| sum.to_lowercase())
    })
}

/// Takes the program alone, so no path in the archive decides where anything is written.
fn unpack(archive: &[u8], target: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(archive).take(LARGEST_PROGRAM)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(PROGRAM) {
            let mut file = OpenOptions::new().write(true).create_new(true).mode(0o755).open(target)?;
            return io::copy(&mut entry, &mut file).map(drop);
        }
    }
    Err(io::Error::other("it holds no nats-server"))
}

/// A mirror's URL may hold a password.
fn shown(url: &Url) -> Url {
    let mut url = url.clone();
    let _ = (url.set_password(None), url.set_username(""));
    url
}

fn causes(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
