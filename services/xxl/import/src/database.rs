//! Reads the tables from a MySQL or MariaDB server.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, Value};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::tables::Tables;

const EXAMPLE: &str = "mysql://USER@HOST:3306/xxl_job";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Holds the password, so it has no `Debug`.
pub struct Database {
    options: OptsBuilder,
    /// For errors.
    place: String,
}

impl Database {
    /// Also takes the JDBC URL in XXL-JOB's settings. `password` serves if the URL has none.
    ///
    /// Errors never quote the URL.
    pub fn new(url: &str, password: Option<&str>) -> Result<Self> {
        let malformed = || format!("the URL is written as {EXAMPLE}");
        let (scheme, rest) = url.trim().split_once("://").with_context(malformed)?;
        let scheme = scheme.to_ascii_lowercase();
        ensure!(matches!(scheme.trim_start_matches("jdbc:"), "mysql" | "mariadb"), malformed());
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
        ensure!(
            !address.query_pairs().any(|(key, value)| asks_for_tls(&key, &value)),
            "the URL asks for TLS, which the importer lacks: pipe mysqldump into `--dump -`"
        );

        let host = address.host_str().with_context(malformed)?;
        let port = address.port().unwrap_or(3306);
        let socket = address.query_pairs().find(|(key, _)| key == "socket").map(|(_, path)| path.into_owned());
        let place = format!("{name} at {}", socket.clone().unwrap_or(format!("{host}:{port}")));
        let options = OptsBuilder::new()
            .ip_or_hostname(Some(host))
            .tcp_port(port)
            .socket(socket)
            // Through a tunnel, the socket that the server names would be another server's.
            .prefer_socket(false)
            .user(Some(decoded(user)))
            .pass(password)
            .db_name(Some(name))
            .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
            .read_timeout(Some(READ_TIMEOUT));
        Ok(Self { options, place })
    }

    /// Blocks. It needs only `SELECT`, and takes no row locks.
    pub fn read(self) -> Result<Tables> {
        let read = || read(&mut Conn::new(self.options).map_err(plain)?)?.checked();
        read().with_context(|| format!("cannot read {}", self.place))
    }
}

fn asks_for_tls(key: &str, value: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['-', '_'], "");
    matches!(key.as_str(), "ssl" | "tls" | "usessl" | "requiressl" | "sslmode")
        && !matches!(value.to_ascii_lowercase().as_str(), "false" | "0" | "disable" | "disabled" | "preferred")
}

fn read(connection: &mut Conn) -> Result<Tables> {
    for statement in ["SET NAMES utf8mb4", "START TRANSACTION READ ONLY"] {
        connection.query_drop(statement).map_err(plain)?;
    }
    let mut tables = Tables::default();
    for name in connection.query::<String, _>("SHOW TABLES").map_err(plain)? {
        let table = name.to_ascii_lowercase();
        if Tables::wants(&table) {
            for row in connection.query_iter(format!("SELECT * FROM `{name}`")).map_err(plain)? {
                let row = row.map_err(plain)?;
                let columns: Vec<_> = row.columns_ref().iter().map(|column| column.name_str().to_lowercase()).collect();
                // Without a prepared statement, every value is text or NULL.
                let text = |value| if let Value::Bytes(bytes) = value { bytes } else { Vec::new() };
                tables.add(&table, &columns, row.unwrap().into_iter().map(text).collect())?;
            }
        }
        tables.names.insert(table);
    }
    Ok(tables)
}

/// The library wraps each message in the name of its type.
fn plain(error: mysql::Error) -> anyhow::Error {
    match error {
        mysql::Error::MySqlError(refusal) => anyhow!(refusal.message),
        mysql::Error::DriverError(cause) => anyhow!(cause),
        mysql::Error::IoError(cause) => anyhow!(cause),
        other => anyhow!("no MySQL server answers as expected ({other})"),
    }
}
