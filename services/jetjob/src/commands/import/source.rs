//! Where XXL-JOB's tables come from.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jetjob_xxl_import::{Database, Dialect, Tables, read_dump};

use crate::exit::Code;

/// It has no flag, since other users can see a process's arguments.
const PASSWORD_VARIABLE: &str = "JETJOB_IMPORT_PASSWORD";

#[derive(clap::Args)]
pub struct Mysql {
    /// The database, as mysql://USER@HOST:3306/xxl_job[?sslMode=VERIFY_IDENTITY]. Its password goes in JETJOB_IMPORT_PASSWORD
    #[arg(long, env = "JETJOB_IMPORT_MYSQL", hide_env_values = true, value_name = "URL")]
    mysql: Option<String>,
    /// Use TLS to the database, and trust the CA in this PEM file
    #[arg(long, env = "JETJOB_IMPORT_MYSQL_CA", value_name = "FILE", requires = "mysql")]
    mysql_ca: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).args(["mysql", "dump"]))]
pub struct Source {
    #[command(flatten)]
    database: Mysql,
    /// A file of SQL from MySQL, PostgreSQL, Oracle, DM or SQL Server, or - for standard input
    #[arg(long, env = "JETJOB_IMPORT_DUMP", value_name = "FILE|-")]
    dump: Option<PathBuf>,
    /// The database that the file is from [default: what the file shows]
    #[arg(long, env = "JETJOB_IMPORT_DIALECT", requires = "dump", ignore_case = true)]
    dialect: Option<Dialect>,
}

impl Mysql {
    pub fn database(&self) -> anyhow::Result<Database> {
        let (url, password) = (self.mysql.as_deref().unwrap_or_default(), std::env::var(PASSWORD_VARIABLE).ok());
        Database::new(url, password.as_deref(), self.mysql_ca.as_deref())
            .map_err(|cause| Code::BadInput.error(format!("--mysql: {cause}")))
    }
}

impl Source {
    pub fn is_live(&self) -> bool {
        self.dump.is_none()
    }

    pub fn fill(&self, tables: Tables) -> anyhow::Result<Tables> {
        let (tables, name) = match self.dump.as_deref() {
            None => return self.database.database()?.read(tables),
            Some(path) if path == Path::new("-") => {
                (read_dump(std::io::stdin(), self.dialect, tables), "standard input".into())
            }
            Some(path) => {
                let file = File::open(path).context("cannot be read");
                (file.and_then(|file| read_dump(file, self.dialect, tables)), path.display().to_string())
            }
        };
        tables.map_err(|cause| Code::BadInput.error(format!("{name}: {cause:#}")))
    }
}
