//! The kinds of SQL that XXL-JOB and its ports are exported in, and what shows a file's.

use sqlparser::dialect::{MsSqlDialect, MySqlDialect, OracleDialect, PostgreSqlDialect};

/// The one difference that changes a value silently: only MySQL takes a backslash in a string as an escape.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Dialect {
    /// Also MariaDB and TiDB
    #[value(alias = "mariadb")]
    Mysql,
    /// Also KingBase and openGauss
    #[value(alias = "postgresql")]
    Postgres,
    /// Also DM
    #[value(alias = "dm")]
    Oracle,
    #[value(alias = "mssql")]
    Sqlserver,
}

/// In a comment, in lower case and with single spaces.
const IN_COMMENTS: [(Dialect, &[&str]); 4] = [
    (Dialect::Mysql, &["- mysql dump", "- mariadb dump", "server type : mysql", "server type : mariadb"]),
    (Dialect::Postgres, &["postgresql database", "server type : postgresql"]),
    (Dialect::Oracle, &["server type : oracle", "server type : dameng", "server type : dm"]),
    (Dialect::Sqlserver, &["server type : sql server"]),
];

/// In a statement's outline.
const IN_STATEMENTS: [(Dialect, &[&str]); 4] = [
    (Dialect::Mysql, &["`", "engine=", "engine =", "lock tables", "set names utf", "foreign_key_checks"]),
    (
        Dialect::Postgres,
        &[
            " public.",
            "\"public\".",
            "pg_catalog",
            "standard_conforming_strings",
            "search_path",
            "from stdin",
            "::",
            "nextval(",
            " serial ",
            " bigserial",
            " int4",
            " e''",
            ",e''",
            "on conflict",
        ],
    ),
    (
        Dialect::Oracle,
        &[
            "varchar2",
            " number(",
            "clob",
            " to_date(",
            ",to_date(",
            "to_timestamp(",
            " sysdate,",
            ".nextval",
            "set define",
        ],
    ),
    (Dialect::Sqlserver, &["[dbo]", "dbo.", "[xxl_job_", "getdate(", "sysdatetime("]),
];

/// MySQL has none of these, unless its export says so in its first lines.
const IN_NO_MYSQL: [&str; 3] = ["\"xxl_job_", "comment on ", "create sequence"];

fn found(marks: &[(Dialect, &[&str])], text: &str) -> Option<Dialect> {
    marks.iter().find(|(_, marks)| marks.iter().any(|mark| text.contains(mark))).map(|(dialect, _)| *dialect)
}

impl Dialect {
    pub(super) fn of_comment(start: &str) -> Option<Self> {
        (start.starts_with('!') || start.starts_with("m!")).then_some(Self::Mysql).or(found(&IN_COMMENTS, start))
    }

    pub(super) fn of_statement(outline: &str) -> Option<Self> {
        let is_remark = outline.starts_with("rem ") || outline.starts_with("prompt ");
        is_remark.then_some(Self::Oracle).or(found(&IN_STATEMENTS, outline))
    }

    pub(super) fn rules_out_mysql(outline: &str) -> bool {
        IN_NO_MYSQL.iter().any(|mark| outline.contains(mark))
    }

    pub(super) fn grammar(self) -> &'static dyn sqlparser::dialect::Dialect {
        match self {
            Self::Mysql => &MySqlDialect {},
            Self::Postgres => &PostgreSqlDialect {},
            Self::Oracle => &OracleDialect {},
            Self::Sqlserver => &MsSqlDialect {},
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Mysql => "MySQL",
            Self::Postgres => "PostgreSQL",
            Self::Oracle => "Oracle or DM",
            Self::Sqlserver => "SQL Server",
        }
    }
}
