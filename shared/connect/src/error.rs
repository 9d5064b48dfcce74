use std::path::PathBuf;

/// Why connecting cannot work, however often it is tried. Each is one line and holds no secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    #[error("no NATS server is named: set --nats or JETJOB_NATS to a URL such as nats://127.0.0.1:4222")]
    NoServer,
    #[error("{which} of --nats (JETJOB_NATS) is not a NATS URL ({cause}): write nats://HOST:PORT or tls://HOST:PORT")]
    Url { which: String, cause: String },
    #[error("{flag} ({}) is empty: give it a value or leave it out", variable(flag))]
    Empty { flag: &'static str },
    #[error("--nats-domain (JETJOB_NATS_DOMAIN) has ASCII letters, digits, - and _, and cannot be {0:?}")]
    Domain(String),
    #[error("{given} needs {missing} ({}) as well", variable(missing))]
    Incomplete { given: &'static str, missing: &'static str },
    #[error("{0} and {1} are different ways to log in to NATS: give only one")]
    TwoLogins(&'static str, &'static str),
    #[error("the URLs of --nats hold different credentials: give them all the same, with any comma written as %2C")]
    MixedUrlLogins,
    #[error("cannot use {path:?} as {flag} ({}): {cause}", variable(flag))]
    File { flag: &'static str, path: PathBuf, cause: String },
    #[error(
        "NATS at {servers} asks for credentials: set --nats-user and --nats-password, --nats-token, --nats-creds \
         or --nats-nkey"
    )]
    LoginNeeded { servers: String },
    #[error("NATS at {servers} refused the credentials: check {given}")]
    LoginRefused { servers: String, given: &'static str },
    #[error("TLS with NATS at {servers} failed ({cause}): {remedy}")]
    Tls { servers: String, cause: String, remedy: &'static str },
    #[error(
        "NATS at {servers} is version {}, which can lose or double writes: upgrade to 2.10.23 or later",
        version.escape_debug()
    )]
    TooOld { servers: String, version: String },
    #[error(
        "NATS at {servers} has no JetStream: start nats-server with -js, or if it is a leaf node, set --nats-domain \
         (JETJOB_NATS_DOMAIN) to the hub's JetStream domain"
    )]
    NoJetStream { servers: String },
}

fn variable(flag: &str) -> String {
    format!("JETJOB_{}", flag.trim_start_matches('-').replace('-', "_").to_uppercase())
}

#[derive(Debug, thiserror::Error)]
pub enum ReadClusterError {
    /// Worth trying again.
    #[error("NATS did not say which jetjob cluster it holds: {0}")]
    NoAnswer(String),
    #[error("the key `cluster` of the bucket jetjob_meta is not in a form that this version of jetjob reads: {0}")]
    Unreadable(#[from] serde_json::Error),
}
