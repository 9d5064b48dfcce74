use std::fmt;
use std::path::{Path, PathBuf};

use async_nats::ConnectOptions;
use async_nats::rustls::pki_types::pem::PemObject;
use async_nats::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::servers::{UrlLogin, may_hold_secret};
use crate::{ConnectError, credentials};

// An empty value is refused: an unset shell variable must not turn off TLS or a login unnoticed.
// (A doc comment here would become the description of every command that has these flags.)
#[derive(clap::Args, Clone, Default)]
pub struct NatsOptions {
    /// The NATS servers, such as nats://127.0.0.1:4222; tls:// insists on TLS
    #[arg(long, env = "JETJOB_NATS", hide_env_values = true, value_name = "URL[,URL]")]
    #[arg(required = true, value_delimiter = ',')]
    pub nats: Vec<String>,
    /// The user to log in to NATS as
    #[arg(long, env = "JETJOB_NATS_USER", value_name = "USER")]
    pub nats_user: Option<String>,
    /// That user's password
    #[arg(long, env = "JETJOB_NATS_PASSWORD", hide_env_values = true, value_name = "PASSWORD")]
    #[arg(allow_hyphen_values = true)]
    pub nats_password: Option<String>,
    /// A token to log in to NATS with
    #[arg(long, env = "JETJOB_NATS_TOKEN", hide_env_values = true, value_name = "TOKEN", allow_hyphen_values = true)]
    pub nats_token: Option<String>,
    /// A NATS credentials file (user JWT and NKey seed) to log in with
    #[arg(long, env = "JETJOB_NATS_CREDS", value_name = "FILE")]
    pub nats_creds: Option<PathBuf>,
    /// A file with a user's NKey seed to log in with
    #[arg(long, env = "JETJOB_NATS_NKEY", value_name = "FILE")]
    pub nats_nkey: Option<PathBuf>,
    /// Insist on TLS, and trust these certificates (PEM) in place of the system's
    #[arg(long, env = "JETJOB_NATS_TLS_CA", value_name = "FILE")]
    pub nats_tls_ca: Option<PathBuf>,
    /// Insist on TLS, and show NATS this client certificate (PEM)
    #[arg(long, env = "JETJOB_NATS_TLS_CERT", value_name = "FILE")]
    pub nats_tls_cert: Option<PathBuf>,
    /// The client certificate's private key (PEM)
    #[arg(long, env = "JETJOB_NATS_TLS_KEY", value_name = "FILE")]
    pub nats_tls_key: Option<PathBuf>,
    /// Begin with the TLS handshake, for a server that has handshake_first
    #[arg(long, env = "JETJOB_NATS_TLS_FIRST")]
    pub nats_tls_first: bool,
    /// The JetStream domain that holds jetjob's streams, when --nats is a leaf node outside it
    #[arg(long, env = "JETJOB_NATS_DOMAIN", value_name = "NAME")]
    pub nats_domain: Option<String>,
}

impl NatsOptions {
    /// The servers at `URL[,URL]`, with no other setting.
    pub fn at(url: &str) -> Self {
        Self { nats: url.split(',').map(String::from).collect(), ..Self::default() }
    }

    /// Makes the paths absolute. The files are read at each dial, when the working directory may be another.
    pub fn pin_paths(&mut self) {
        let Self { nats_creds, nats_nkey, nats_tls_ca, nats_tls_cert, nats_tls_key, .. } = self;
        for path in [nats_creds, nats_nkey, nats_tls_ca, nats_tls_cert, nats_tls_key].into_iter().flatten() {
            if let Ok(absolute) = std::path::absolute(&path) {
                *path = absolute;
            }
        }
    }

    /// Checks the settings and their files. Also tells which settings the login comes from, if any.
    pub(crate) fn for_client(
        &self,
        in_url: Option<UrlLogin>,
    ) -> Result<(ConnectOptions, Option<&'static str>), ConnectError> {
        self.refuse_empty()?;
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if let Some(domain) = self.nats_domain.as_ref().filter(|domain| !domain.bytes().all(is_plain)) {
            return Err(ConnectError::Domain(domain.clone()));
        }
        let mut client = ConnectOptions::new();
        let mut logins = Vec::new();
        if let Some(login) = in_url {
            logins.push("the credentials in --nats");
            client = match login {
                UrlLogin::Token(token) => client.token(token),
                UrlLogin::Password { user, password } => client.user_and_password(user, password),
            };
        }
        if let Some((user, password)) =
            both(("--nats-user", &self.nats_user), ("--nats-password", &self.nats_password))?
        {
            logins.push("--nats-user with --nats-password");
            client = client.user_and_password(user, password);
        }
        if let Some(token) = &self.nats_token {
            logins.push("--nats-token");
            client = client.token(token.clone());
        }
        let files: [(_, _, credentials::Sign); 2] = [
            ("--nats-creds", &self.nats_creds, credentials::with_jwt),
            ("--nats-nkey", &self.nats_nkey, credentials::with_seed),
        ];
        for (flag, path, sign) in files {
            let Some(path) = path else { continue };
            logins.push(flag);
            read(flag, path, |text| sign(text, &[]))?;
            client = credentials::login(path.clone(), sign);
        }
        if let [first, second, ..] = logins[..] {
            return Err(ConnectError::TwoLogins(first, second));
        }
        Ok((self.add_tls(client)?, logins.pop()))
    }

    /// The client is given paths, and reads them at each reconnect, so renewed certificates need no restart.
    fn add_tls(&self, mut client: ConnectOptions) -> Result<ConnectOptions, ConnectError> {
        if let Some(path) = &self.nats_tls_ca {
            read("--nats-tls-ca", path, check_certificates)?;
            client = client.add_root_certificates(path.clone());
        }
        if let Some((cert, key)) =
            both(("--nats-tls-cert", &self.nats_tls_cert), ("--nats-tls-key", &self.nats_tls_key))?
        {
            read("--nats-tls-cert", &cert, check_certificates)?;
            read("--nats-tls-key", &key, |text| {
                PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(|_| no_pem(text, "unencrypted private key"))
            })?;
            client = client.add_client_certificate(cert, key);
        }
        Ok(if self.nats_tls_first { client.tls_first() } else { client })
    }

    fn refuse_empty(&self) -> Result<(), ConnectError> {
        let text = |value: &Option<String>| value.as_ref().is_some_and(String::is_empty);
        let path = |value: &Option<PathBuf>| value.as_ref().is_some_and(|path| path.as_os_str().is_empty());
        let settings = [
            ("--nats-user", text(&self.nats_user)),
            ("--nats-password", text(&self.nats_password)),
            ("--nats-token", text(&self.nats_token)),
            ("--nats-creds", path(&self.nats_creds)),
            ("--nats-nkey", path(&self.nats_nkey)),
            ("--nats-domain", text(&self.nats_domain)),
            ("--nats-tls-ca", path(&self.nats_tls_ca)),
            ("--nats-tls-cert", path(&self.nats_tls_cert)),
            ("--nats-tls-key", path(&self.nats_tls_key)),
        ];
        settings.into_iter().find(|(_, empty)| *empty).map_or(Ok(()), |(flag, _)| Err(ConnectError::Empty { flag }))
    }
}

/// Two settings that are given together or not at all.
fn both<T: Clone>(
    first: (&'static str, &Option<T>),
    second: (&'static str, &Option<T>),
) -> Result<Option<(T, T)>, ConnectError> {
    match (first, second) {
        ((given, Some(_)), (missing, None)) | ((missing, None), (given, Some(_))) => {
            Err(ConnectError::Incomplete { given, missing })
        }
        ((_, first), (_, second)) => Ok(first.clone().zip(second.clone())),
    }
}

fn read<T>(flag: &'static str, path: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, ConnectError> {
    let parsed = std::fs::read_to_string(path).map_err(|cause| cause.to_string()).and_then(|text| parse(&text));
    parsed.map_err(|cause| ConnectError::File { flag, path: path.into(), cause })
}

fn check_certificates(text: &str) -> Result<(), String> {
    match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() && !text.starts_with(BYTE_ORDER_MARK) => Ok(()),
        _ => Err(no_pem(text, "certificate")),
    }
}

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The PEM parser's own errors quote the file, which may hold a key.
fn no_pem(text: &str, wanted: &str) -> String {
    if text.starts_with(BYTE_ORDER_MARK) {
        "it starts with a byte order mark; save it without one".into()
    } else {
        format!("it holds no {wanted} in well-formed PEM")
    }
}

impl fmt::Debug for NatsOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const HIDDEN: &str = "(hidden)";
        f.debug_struct("NatsOptions")
            .field("nats", if may_hold_secret(&self.nats) { &HIDDEN } else { &self.nats })
            .field("nats_user", &self.nats_user)
            .field("nats_password", &self.nats_password.as_ref().map(|_| HIDDEN))
            .field("nats_token", &self.nats_token.as_ref().map(|_| HIDDEN))
            .field("nats_creds", &self.nats_creds)
            .field("nats_nkey", &self.nats_nkey)
            .field("nats_tls_ca", &self.nats_tls_ca)
            .field("nats_tls_cert", &self.nats_tls_cert)
            .field("nats_tls_key", &self.nats_tls_key)
            .field("nats_tls_first", &self.nats_tls_first)
            .field("nats_domain", &self.nats_domain)
            .finish()
    }
}
