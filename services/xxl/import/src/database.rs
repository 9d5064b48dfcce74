//! Reads the tables from a MySQL or MariaDB server.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, SslOpts, Value};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::log::{LOG_COLUMNS, Log};
use crate::tables::Tables;

const EXAMPLE: &str = "mysql://USER@HOST:3306/xxl_job";
/// How MySQL and MariaDB refuse a client without TLS. The second is also for a wrong password.
const MAY_NEED_TLS: [u16; 2] = [3159, 1045];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Holds the password, so it has no `Debug`.
pub struct Database {
    options: OptsBuilder,
    has_tls: bool,
    /// For errors.
    place: String,
}

impl Database {
    /// Also takes the JDBC URL in XXL-JOB's settings. `password` serves if the URL has none.
    ///
    /// Errors never quote the URL.
    pub fn new(url: &str, password: Option<&str>, ca: Option<&Path>) -> Result<Self> {
        let malformed = || format!("the URL is written as {EXAMPLE}");
        let (scheme, rest) = url.trim().split_once("://").with_context(malformed)?;
        let scheme = scheme.to_ascii_lowercase();
        let is_mysql = matches!(scheme.trim_start_matches("jdbc:"), "mysql" | "mariadb");
        ensure!(is_mysql, "{}; for another database, export its tables and use --dump", malformed());
        let has_setting =
            |start: &str| rest.to_ascii_lowercase().split(['?', '&']).skip(1).any(|s| s.starts_with(start));
        ensure!(!has_setting("password="), "the password goes in JETJOB_IMPORT_PASSWORD, or after USER: in the URL");

        // A URL parser would take a password with `/`, `?` or `#` in it for the host.
        let (login, address) = rest.rsplit_once('@').unwrap_or(("", rest));
        let address = Url::parse(&format!("mysql://{address}")).ok().with_context(malformed)?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = match login.split_once(':') {
            Some((user, password)) => (user, Some(decoded(password))),
            None => (login, password.map(|password| password.trim_end_matches(['\r', '\n']).into())),
        };
        let name = decoded(address.path().trim_matches('/'));
        ensure!(!user.is_empty(), "the URL names no user, as {EXAMPLE} does");
        ensure!(!name.is_empty(), "the URL names no database, as {EXAMPLE} does");
        ensure!(ca.is_none_or(Path::is_file), "--mysql-ca names no file");

        let host = address.host_str().with_context(malformed)?;
        let port = address.port().unwrap_or(3306);
        let socket = address.query_pairs().find(|(key, _)| key == "socket").map(|(_, path)| path.into_owned());
        let place = format!("{name} at {}", socket.clone().unwrap_or(format!("{host}:{port}")));
        let tls = tls(&address, ca)?;
        let options = OptsBuilder::new()
            .ip_or_hostname(Some(host))
            .tcp_port(port)
            .ssl_opts(tls.clone())
            .socket(socket)
            // Through a tunnel, the socket that the server names would be another server's.
            .prefer_socket(false)
            .user(Some(decoded(user)))
            .pass(password)
            .db_name(Some(name))
            .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
            .read_timeout(Some(READ_TIMEOUT));
        Ok(Self { options, has_tls: tls.is_some(), place })
    }

    /// Blocks. It needs only `SELECT`, and takes no row locks.
    pub fn read(&self, tables: Tables) -> Result<Tables> {
        read(&mut self.connect()?, tables)?.checked().with_context(|| format!("cannot read {}", self.place))
    }

    pub(crate) fn connect(&self) -> Result<Conn> {
        let hint = |cause: mysql::Error| match &cause {
            mysql::Error::MySqlError(it) if MAY_NEED_TLS.contains(&it.code) && !self.has_tls => {
                anyhow!("{}; if the server requires TLS, add ?sslMode=VERIFY_IDENTITY to the URL", it.message)
            }
            mysql::Error::DriverError(mysql::DriverError::TlsNotSupported) => anyhow!("the server has no TLS"),
            _ if cause.to_string().contains("invalid peer certificate") => {
                anyhow!("{}; give the certificate of the server's CA as --mysql-ca", plain(cause))
            }
            _ => plain(cause),
        };
        Conn::new(self.options.clone()).map_err(hint).with_context(|| format!("cannot use {}", self.place))
    }
}

/// Takes the settings of MySQL's and MariaDB's clients and JDBC drivers. A CA alone asks for all checks.
fn tls(address: &Url, ca: Option<&Path>) -> Result<Option<SslOpts>> {
    let simple = |text: &str| text.to_ascii_lowercase().replace(['-', '_'], "");
    let settings = BTreeMap::from_iter(address.query_pairs().map(|(key, value)| (simple(&key), simple(&value))));
    let mode = ["sslmode", "requiressl", "usessl", "ssl", "tls"].iter().find_map(|key| settings.get(*key));
    let checked = SslOpts::default().with_root_cert_path(ca.map(Path::to_owned));
    Ok(match mode.map(String::as_str) {
        None | Some("preferred") => ca.map(|_| checked),
        Some("false" | "0" | "disable" | "disabled") => {
            ensure!(ca.is_none(), "the URL turns TLS off, and --mysql-ca needs it");
            None
        }
        Some("required" | "trust") if ca.is_none() => Some(checked.with_danger_accept_invalid_certs(true)),
        Some("required" | "trust" | "verifyca") => Some(checked.with_danger_skip_domain_validation(true)),
        Some("true" | "1" | "verifyidentity" | "verifyfull") => Some(checked),
        Some(_) => bail!("sslMode is one of DISABLED, REQUIRED, VERIFY_CA and VERIFY_IDENTITY"),
    })
}

fn read(connection: &mut Conn, mut tables: Tables) -> Result<Tables> {
    for statement in ["SET NAMES utf8mb4", "START TRANSACTION READ ONLY"] {
        connection.query_drop(statement).map_err(plain)?;
    }
    for name in connection.query::<String, _>("SHOW TABLES").map_err(plain)? {
        let table = name.to_ascii_lowercase();
        for query in if tables.wants(&table) { queries(&name, tables.log.as_ref()) } else { Vec::new() } {
            for row in connection.query_iter(query).map_err(plain)? {
                let row = row.map_err(plain)?;
                let columns = Vec::from_iter(row.columns_ref().iter().map(|column| column.name_str().to_lowercase()));
                // Without a prepared statement, every value is text or NULL.
                let text = |value| match value {
                    Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
                    _ => String::new(),
                };
                tables.add(&table, columns.into_iter().zip(row.unwrap().into_iter().map(text)).collect())?;
            }
        }
        tables.names.insert(table);
    }
    Ok(tables)
}

fn queries(table: &str, log: Option<&Log>) -> Vec<String> {
    let Some(log) = log else { return vec![format!("SELECT * FROM `{table}`")] };
    let columns = LOG_COLUMNS.join(", ").replace("trigger_msg", "LEFT(trigger_msg, 60) AS trigger_msg");
    let [from, to] = [log.wanted.start(), log.wanted.end()].map(|at| log.zone.local(at.0).format("%F %T"));
    vec![
        format!("SELECT MIN(trigger_time) AS trigger_time FROM `{table}`"),
        format!("SELECT {columns} FROM `{table}` WHERE trigger_time BETWEEN '{from}' AND '{to}'"),
    ]
}

/// The library wraps each message in the name of its type.
pub(crate) fn plain(error: mysql::Error) -> anyhow::Error {
    match error {
        mysql::Error::MySqlError(refusal) => anyhow!(refusal.message),
        mysql::Error::DriverError(cause) => anyhow!(cause),
        mysql::Error::IoError(cause) => anyhow!(cause),
        mysql::Error::TlsError(cause) => anyhow!(cause),
        other => anyhow!("no MySQL server answers as expected ({other})"),
    }
}
