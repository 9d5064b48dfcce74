use flate2::{Compression, write::GzEncoder};
use jetjob_nats_server::{Source, Version};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::{Machine, server_script};

const PLATFORMS: [&str; 4] = ["linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"];

/// A release's files by name, laid out as nats-server's own are.
fn release(program_name: &str) -> Vec<(String, Vec<u8>)> {
    let version = Version::pinned();
    let mut files = Vec::from(PLATFORMS.map(|platform| {
        let dir = format!("nats-server-v{version}-{platform}");
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (name, text) in [("README.md", "words".to_owned()), (program_name, server_script(version))] {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            archive.append_data(&mut header, format!("{dir}/{name}"), text.as_bytes()).unwrap();
        }
        (format!("{dir}.tar.gz"), archive.into_inner().unwrap().finish().unwrap())
    }));
    let sums: String =
        files.iter().map(|(name, bytes)| format!("{}  {name}\n", hex::encode(Sha256::digest(bytes)))).collect();
    files.push(("SHA256SUMS".into(), sums.into()));
    files
}

fn with_sums(change: impl FnOnce(String) -> String) -> Vec<(String, Vec<u8>)> {
    let mut files = release("nats-server");
    let (name, sums) = files.pop().unwrap();
    files.push((name, change(String::from_utf8(sums).unwrap()).into()));
    files
}

/// A machine whose only source is a local mirror of these files.
async fn machine_with_mirror(files: Vec<(String, Vec<u8>)>) -> Machine {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut machine = Machine::new();
    machine.search.download_url = format!("http://ann:s3cret@{}/mirror/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let mut stream = BufReader::new(stream);
            let mut head = String::new();
            while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
            let file =
                files.iter().find(|(name, _)| head.starts_with(&format!("GET /mirror/v{}/{name} ", Version::pinned())));
            let (status, body) = file.map_or(("404 Not Found", &[][..]), |(_, body)| ("200 OK", body));
            let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), body].concat()).await;
        }
    });
    machine
}

async fn assert_nothing_is_installed(files: Vec<(String, Vec<u8>)>, cause: &str) {
    let machine = machine_with_mirror(files).await;
    let error = machine.find().await.unwrap_err().to_string();
    assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
    assert_eq!(machine.cached(), ["lock"]);
}

#[tokio::test]
async fn the_release_is_downloaded_when_go_fails() {
    let machine = machine_with_mirror(release("nats-server")).await;
    machine.install("bin/go", "#!/bin/sh\nexit 1");

    let server = machine.find().await.unwrap();
    assert_eq!((server.source, server.version), (Source::Release, Version::pinned()));
    assert_eq!(std::fs::read_to_string(server.path).unwrap(), server_script(Version::pinned()));
    let reports =
        ["cannot use nats-server from go install", "downloading http", "downloaded ", "checksum matches", "s3cret"];
    assert_eq!(reports.map(|text| machine.reported(text)), [1, 1, 1, 1, 0]);
    assert_eq!(machine.find().await.unwrap().source, Source::Cache);
}

#[tokio::test]
async fn sums_as_other_tools_write_them_are_understood() {
    let files = with_sums(|sums| {
        let lines = sums.lines().map(|line| format!("{} *{}\r\n\r\n", line[..64].to_uppercase(), &line[66..]));
        format!("\u{feff}{}", lines.collect::<String>())
    });
    assert_eq!(machine_with_mirror(files).await.find().await.unwrap().source, Source::Release);
}

#[tokio::test]
async fn an_archive_that_does_not_match_its_sum_is_refused() {
    let mut files = release("nats-server");
    // A byte of the gzip header's time: the archive would still unpack.
    files[..PLATFORMS.len()].iter_mut().for_each(|(_, archive)| archive[4] ^= 1);
    assert_nothing_is_installed(files, "but SHA256SUMS says").await;
}

#[tokio::test]
async fn an_archive_without_a_sum_is_refused() {
    assert_nothing_is_installed(release("nats-server")[..PLATFORMS.len()].into(), "404").await;
    assert_nothing_is_installed(with_sums(|sums| sums.replace(".tar.gz", ".tar.gz.sbom")), "does not list").await;
    assert_nothing_is_installed(with_sums(|sums| sums.repeat(10_000)), "larger than 1.00 MiB").await;
}

#[tokio::test]
async fn an_archive_without_the_program_is_refused() {
    assert_nothing_is_installed(release("other"), "holds no nats-server").await;
}
