//! What `pg_dump` makes of a port to PostgreSQL.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use jetjob_testkit::{Process, eventually, run};
use tempfile::TempDir;

use crate::schema::sql;
use crate::sources::{expected, jobs};
use crate::support::{Desk, SHANGHAI, assert_fails};

const NOBODY: u32 = 65534;

#[tokio::test]
async fn every_form_of_pg_dump_gives_the_same_jobs() {
    let dir = TempDir::with_prefix("jetjob-postgres-").unwrap();
    fs::set_permissions(&dir, Permissions::from_mode(0o777)).unwrap();
    // Debian keeps the server's programs off the path.
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = versions.fold(std::env::var("PATH").unwrap(), |path, it| format!("{}/bin:{path}", it.path().display()));
    let tool = |name: &str, args: &[&str]| {
        let mut command = Command::new(name);
        command.env_clear().env("PATH", &path).env("PGHOST", dir.path()).env("PGDATA", "data").env("PGUSER", "xxl");
        command.env("PGDATABASE", "postgres").current_dir(&dir).args(args);
        if dir.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };
    run(tool("initdb", &["--no-sync", "--encoding=UTF8", "--username=xxl"])).await.success();
    let server = Process::spawn("postgres", tool("postgres", &["-F", "-h", "", "-k", dir.path().to_str().unwrap()]));
    eventually("PostgreSQL to answer", async || run(tool("pg_isready", &[])).await.code.filter(|code| *code == 0))
        .await;

    let mut script = sql(34, &jobs()).replace(" COMMENT '标题; (it''s free text), any'", "");
    let types = [
        ("mediumtext", "text"),
        ("datetime,", "timestamp,"),
        ("tinyint", "smallint"),
        ("(id int,", "(id int GENERATED ALWAYS AS IDENTITY,"),
    ];
    for (mysql, postgres) in types.into_iter().chain([
        (" ENGINE=MyISAM", ""),
        (" CHARSET=utf8mb4", ""),
        (" VALUES ", " OVERRIDING SYSTEM VALUE VALUES "),
    ]) {
        script = script.replace(mysql, postgres);
    }
    let text = |part: &str| {
        let (digits, rest) = part.split_at(part.find([',', ')']).unwrap());
        format!("convert_from('\\x{digits}', 'UTF8'){rest}")
    };
    let (start, texts) = script.split_once("0x").unwrap();
    let script = texts.split("0x").map(text).fold(start.replace("timestamp", "text"), |all, part| all + &part)
        + "INSERT INTO xxl_job_log VALUES (1, E'it''s\\n\\\\.\\nINSERT INTO xxl_job_info');\n\
           CREATE FUNCTION tidy() RETURNS void AS $f$ BEGIN DELETE FROM xxl_job_info; END $f$ LANGUAGE plpgsql;";
    fs::write(dir.path().join("script.sql"), script).unwrap();
    run(tool("psql", &["--set=ON_ERROR_STOP=1", "--file=script.sql"])).await.success();

    let dump = |options: &str| tool("pg_dump", &Vec::from_iter(options.split_whitespace())).output().unwrap().stdout;
    for options in
        ["", "--inserts --clean --create", "--column-inserts --data-only --rows-per-insert=9 --quote-all-identifiers"]
    {
        let desk = Desk::new();
        assert_eq!(desk.import_dump(dump(options), &SHANGHAI).await.success().stderr, "", "{options}");
        assert_eq!(desk.jobs().await, expected(), "{options}");
    }
    let (whole, desk) = (dump(""), Desk::new());
    assert_fails(&desk.import_dump(&whole[..whole.len() * 3 / 4], &SHANGHAI).await, 2, "cut short");
    assert_fails(&desk.import_dump(dump("--format=custom"), &SHANGHAI).await, 2, "pg_restore");
    server.terminate();
}
