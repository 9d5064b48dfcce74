//! A MariaDB server of one test's own.

use std::fs::{self, File};
use std::process::Command;

use jetjob_testkit::{Process, eventually, free_port, run};
use tempfile::TempDir;

/// Of `reader`, who may only read. A URL would need most of it escaped.
pub const PASSWORD: &str = "s3cr/et#?@:x";

pub struct MariaDb {
    _server: Process,
    pub port: u16,
    dir: TempDir,
}

impl MariaDb {
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    pub async fn start_with(args: &[&str]) -> Self {
        let (dir, port) = (TempDir::with_prefix("jetjob-mariadb-").unwrap(), free_port());
        let server_tool = |name: &str| {
            let mut command = Command::new(name);
            command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
            command.arg("--no-defaults").arg(format!("--datadir={}", dir.path().join("data").display()));
            command.arg(format!("--tmpdir={}", dir.path().display()));
            command.args(["--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M", "--debug-no-sync"]);
            command
        };
        let mut install = server_tool("mariadb-install-db");
        install.args(["--auth-root-authentication-method=normal", "--skip-test-db"]);
        run(install).await.success();

        let mut server = server_tool("mariadbd");
        // It refuses to run as root unless told to, and ignores this as any other user.
        server.args(["--user=root", "--bind-address=127.0.0.1", "--skip-name-resolve", &format!("--port={port}")]);
        server.arg(format!("--socket={}", dir.path().join("socket").display())).args(args);
        let database = Self { _server: Process::spawn("mariadbd", server), port, dir };
        let answers = async || run(database.client("mariadb", &["-e", "DO 1"])).await.code.filter(|code| *code == 0);
        eventually("MariaDB to answer", answers).await;
        let user = format!("GRANT SELECT ON *.* TO reader@'%' IDENTIFIED BY '{PASSWORD}'");
        run(database.client("mariadb", &["-e", &user])).await.success();
        database
    }

    pub fn socket(&self) -> String {
        self.dir.path().join("socket").display().to_string()
    }

    pub fn url(&self, database: &str) -> String {
        format!("mysql://reader@127.0.0.1:{}/{database}", self.port)
    }

    pub async fn load(&self, database: &str, sql: &str) {
        let script = self.dir.path().join("script.sql");
        fs::write(&script, format!("CREATE DATABASE IF NOT EXISTS {database}; USE {database};\n{sql}")).unwrap();
        let mut client = self.client("mariadb", &[]);
        client.stdin(File::open(script).unwrap());
        run(client).await.success();
    }

    pub fn mysqldump(&self, args: &[&str]) -> Command {
        self.client("mysqldump", args)
    }

    pub fn dump(&self, args: &[&str]) -> Vec<u8> {
        let output = self.mysqldump(args).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    fn client(&self, tool: &str, args: &[&str]) -> Command {
        let mut command = Command::new(tool);
        command.args(["--no-defaults", "--protocol=socket", "--socket", &self.socket(), "--user=root"]);
        command.arg("--default-character-set=utf8mb4").args(args);
        command
    }
}
