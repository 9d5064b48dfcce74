//! A live database, and what `mysqldump` makes of it.

use std::collections::BTreeMap;
use std::process::Stdio;

use jetjob_job::Job;
use jetjob_testkit::{free_port, json, run};
use serde_json::Value;

use crate::mariadb::{MariaDb, PASSWORD};
use crate::schema::{SECRET, VERSIONS, job, sql};
use crate::support::{Desk, SHANGHAI, assert_fails, assert_has};

pub const AWKWARD: &str = "a'b\"c\\d\\%_),(1,'x');\n-- 对账 😀\r\n/* # \t\x1a\x08 NULL\\";
pub const SCRIPT: &str = "#!/bin/bash\nDELIMITER ;\nINSERT INTO xxl_job_info VALUES ('');\n\techo \"你好 $1\"\n";

pub fn jobs() -> Vec<Value> {
    vec![
        job(
            1,
            json!({
                "job_desc": "对账", "author": "张三", "executor_handler": "settleAccounts", "executor_param": AWKWARD,
                "executor_route_strategy": "ROUND", "executor_block_strategy": "COVER_EARLY", "executor_timeout": 90,
                "executor_fail_retry_count": 2, "child_jobid": "2", "alarm_email": "ann@x.test", "trigger_status": 1,
            }),
        ),
        job(
            2,
            json!({
                "job_group": 2, "job_desc": "对账", "glue_type": "GLUE_SHELL", "glue_source": SCRIPT,
                "executor_timeout": -1, "executor_param": "NULL",
            }),
        ),
    ]
}

pub fn expected() -> BTreeMap<i64, Job> {
    let schedule = json!({"cron": "0 0 4 * * ?", "tz": "Asia/Shanghai"});
    let jobs = [
        json!({
            "app": "billing", "name": "settle-accounts-1", "description": "对账 (XXL-JOB 1)", "owner": "张三",
            "schedule": schedule, "handler": "settleAccounts", "params": AWKWARD, "route": "round",
            "overlap": "cover_early", "misfire": "skip", "timeout": "90s", "retries": 2, "paused": true,
            "children": ["order-service-c7d03f6f/shell-2"], "alerts": ["mail-ann-395268c8"],
        }),
        json!({
            "app": "order-service-c7d03f6f", "name": "shell-2", "description": "对账 (XXL-JOB 2)", "owner": "ann",
            "schedule": schedule, "script": {"language": "shell", "source": SCRIPT}, "params": "NULL",
            "exit_codes": "plain",
            "route": "first", "overlap": "serial", "misfire": "skip", "paused": true,
        }),
    ];
    (1..).zip(jobs.map(|job| Job::from_value(&job).unwrap())).collect()
}

#[tokio::test]
async fn every_version_gives_the_same_jobs_live_and_from_a_dump() {
    let server = MariaDb::start().await;
    for version in VERSIONS {
        let name = format!("xxl{version}");
        server.load(&name, &sql(version, &jobs())).await;
        let desk = Desk::new();
        let mut live = desk.importer(&["--mysql", &server.url(&name), "--tz", "asia/shanghai"]);
        live.env("JETJOB_IMPORT_PASSWORD", PASSWORD);
        assert_eq!(run(live).await.success().stderr, "");
        assert_eq!(desk.jobs().await, expected(), "{version}");
        let report = desk.read("out/report.md");
        assert!(report.contains("| billing | 账\\|单 | 1 | 1 |") && !report.contains(SECRET), "{report}");
        assert_eq!(desk.reported("Access tokens").len(), if version == 35 { 3 } else { 0 });

        let again = desk.import_dump(server.dump(&[&name]), &SHANGHAI).await.success();
        assert_has(&again.stdout, &["2 of 2 jobs imported, of which 1 were running", "0 written, 2 unchanged"]);
        assert_eq!((again.stderr, desk.read("out/report.md")), (String::new(), report));
    }

    let address = format!("127.0.0.1:{}/xxl34", server.port);
    let import = async |url: String| run(Desk::new().importer(&["--mysql", &url, "--tz", "UTC"])).await;
    import(format!("mysql://reader:{PASSWORD}@{address}")).await.success();
    import(format!("jdbc:mysql://reader:s3cr%2Fet%23%3F%40%3Ax@{address}?useUnicode=true&useSSL=false"))
        .await
        .success();
    import(format!("mariadb://root@localhost/xxl34?socket={}", server.socket())).await.success();
    for (url, code, cause) in [
        (format!("mysql://reader:s3cr@{address}"), 1, "Access denied"),
        (format!("mysql://reader:{PASSWORD}@{address}x"), 1, "Unknown database"),
        (format!("mysql://reader:{PASSWORD}@{}", address.replace("xxl34", "mysql")), 1, "no table xxl_job_info"),
        (format!("mysql://reader:{PASSWORD}@127.0.0.1:{}/x", free_port()), 1, "refused"),
        (format!("mysql://reader:{PASSWORD}@{address}?sslMode=REQUIRED"), 1, "TLS"),
        (format!("mysql://{address}?user=reader&password={PASSWORD}"), 2, "JETJOB_IMPORT_PASSWORD"),
        (format!("postgres://reader:{PASSWORD}@{address}"), 2, "mysql://USER@HOST"),
        (format!("mysql://reader:{PASSWORD}@127.0.0.1:{}", server.port), 2, "no database"),
    ] {
        let output = import(url).await;
        assert_fails(&output, code, cause);
        assert!(!format!("{output:?}").contains("s3cr"), "{output:?}");
    }
}

#[tokio::test]
async fn a_dump_is_read_however_it_was_made_or_is_refused_with_the_cause() {
    let server = MariaDb::start().await;
    let routine = "DELIMITER //\nCREATE PROCEDURE tidy() BEGIN DO 1; DELETE FROM xxl_job_info; END//\n\
        CREATE TRIGGER t AFTER DELETE ON xxl_job_log FOR EACH ROW BEGIN DO 1; DELETE FROM xxl_job_user; END//\n\
        DELIMITER ;\nCREATE VIEW titles AS SELECT job_desc FROM xxl_job_info;\n\
        ALTER TABLE xxl_job_info ADD tenant blob, ADD weight decimal(4,2), ADD flag bit(1);\n\
        ALTER TABLE xxl_job_group ADD region text; UPDATE xxl_job_group SET region = 'west' WHERE id = 1;\n\
        UPDATE xxl_job_info SET tenant = 'east', weight = -1.5, flag = 1 WHERE id = 2;";
    server.load("xxl", &(sql(34, &jobs()) + routine)).await;
    let whole = server.dump(&["xxl"]);
    let windows = format!("\u{feff}{}", str::from_utf8(&whole).unwrap().replace('\n', "\r\n"));
    let mut dumps = vec![windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()];
    dumps.push(whole.iter().map(|&byte| if byte == b'\n' { b'\r' } else { byte }).collect());
    for options in [
        "--skip-extended-insert --complete-insert --no-create-info xxl",
        "--all-databases --routines --events",
        "--skip-comments --skip-quote-names --hex-blob --replace xxl",
        "--compatible=ansi --insert-ignore --no-autocommit --databases xxl",
        "--single-transaction xxl xxl_job_info xxl_job_group",
    ] {
        dumps.push(server.dump(&options.split(' ').collect::<Vec<_>>()));
    }
    for (index, dump) in dumps.iter().enumerate() {
        let desk = Desk::new();
        let output = desk.import_dump(dump, &SHANGHAI).await;
        assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""), "dump {index}");
        assert_eq!(desk.jobs().await, expected(), "dump {index}");
        assert_eq!(
            desk.reported("Columns"),
            ["billing: region", "order-service-c7d03f6f/shell-2: flag, tenant, weight"]
        );
    }
    for (option, warning) in [("--compact", "no mark at its end"), ("--default-character-set=utf8", "emoji")] {
        assert_has(
            &Desk::new().import_dump(server.dump(&[option, "xxl"]), &SHANGHAI).await.success().stderr,
            &[warning],
        );
    }

    let find = |text: &str| whole.windows(text.len()).rposition(|bytes| bytes == text.as_bytes()).unwrap();
    let (first, last) = (find("-- Table structure for table `xxl_job_group`"), find("SET SQL_MODE=@OLD_SQL_MODE"));
    for length in (first..last).filter(|length| length % 7 == 0 || whole[length - 1] == b'\n') {
        let cause = jetjob_xxl_import::read_dump(&whole[..length], None, Default::default())
            .err()
            .map(|cause| cause.to_string());
        assert!(cause.as_ref().is_some_and(|cause| cause.contains("cut short")), "{length}: {cause:?}");
    }
    server.load("other", &sql(22, &jobs())).await;
    let desk = Desk::new();
    for (dump, cause) in [
        (whole[..find("对账")].to_vec(), "cut short"),
        (server.dump(&["--databases", "xxl", "other"]), "(other, xxl): dump one of them"),
        (server.dump(&["--no-data", "xxl"]), "has no rows"),
        (server.dump(&["--no-create-info", "xxl"]), "--no-create-info"),
        (server.dump(&["--default-character-set=gbk", "xxl"]), "is in gbk"),
        (server.dump(&["xxl", "xxl_job_info"]), "no table xxl_job_group"),
        (server.dump(&["mysql", "db"]), "no table xxl_job_info"),
        (server.dump(&["--xml", "xxl"]), "not SQL"),
        ([&whole[..], &whole].concat(), "the ID 1 twice"),
        ([b"mysqldump: [Warning] about a password\n", &whole[..]].concat(), "a message from mysqldump"),
        (b"\x1f\x8b\x08\0".into(), "compressed"),
        (b"app: billing\n".into(), "this is not SQL"),
        (Vec::new(), "is empty"),
        (b"CREATE TABLE XXL_JOB_QRTZ_TRIGGER_INFO (id int);".into(), "2.0 or older"),
        (b"INSERT INTO xxl_job_info (id) VALUES (1);".into(), "no column job_group"),
    ] {
        assert_fails(&desk.import_dump(dump, &SHANGHAI).await, 2, cause);
        assert!(!desk.path("out").exists());
    }
    assert_fails(&desk.import_dump(&whole, &[]).await, 2, "does not store its time zone");
}

#[tokio::test]
async fn a_server_that_requires_tls_is_checked_as_the_url_says() {
    let file =
        |name: &str| format!("{}/../../shared/connect/tests/connect/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    let (cert, key) = (format!("--ssl-cert={}", file("peer.pem")), format!("--ssl-key={}", file("peer.key")));
    let server = MariaDb::start_with(&[&cert, &key, "--require-secure-transport=ON"]).await;
    server.load("xxl", &sql(34, &jobs())).await;
    for (settings, ca, code, said) in [
        ("", "ca.pem", 0, "2 of 2"),
        ("?sslMode=VERIFY_CA", "ca.pem", 0, "2 of 2"),
        ("?useSSL=true&sslMode=REQUIRED", "", 0, "2 of 2"),
        ("?useSSL=true", "", 1, "--mysql-ca"),
        ("?ssl-mode=required", "other-ca.pem", 1, "--mysql-ca"),
        ("", "", 1, "sslMode"),
        ("?sslMode=sometimes", "", 2, "VERIFY_IDENTITY"),
        ("?useSSL=false", "ca.pem", 2, "turns TLS off"),
    ] {
        let desk = Desk::new();
        let mut importer = desk.importer(&["--mysql", &(server.url("xxl") + settings), "--tz", "GMT+08:00"]);
        importer
            .env("JETJOB_IMPORT_PASSWORD", PASSWORD)
            .envs((!ca.is_empty()).then(|| ("JETJOB_IMPORT_MYSQL_CA", file(ca))));
        let output = run(importer).await;
        assert_eq!(output.code, Some(code), "{settings} {ca}: {output:?}");
        assert_has(&(output.stdout + &output.stderr), &[said]);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_run_log_far_larger_than_the_importers_memory_is_passed_over() {
    const LOG_MIB: u64 = 128;
    let server = MariaDb::start().await;
    let message = "CONCAT('失败\\'); INSERT INTO xxl_job_info VALUES (9);\\n', REPEAT('x', 4096))";
    let log = format!("INSERT INTO xxl_job_log SELECT seq, {message} FROM seq_1_to_{};", LOG_MIB * 256);
    server.load("xxl", &(sql(34, &jobs()) + &log)).await;

    let desk = Desk::new();
    let mut importer = desk.importer(&["--dump", "-", "--tz", "Asia/Shanghai"]);
    let mut importer = importer.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut dump = server.mysqldump(&["--net-buffer-length=16M", "xxl"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = importer.stdin.take().unwrap();
    let bytes = std::io::copy(dump.stdout.as_mut().unwrap(), &mut input).unwrap();
    // It is still there to be measured, since its input is open.
    let status = std::fs::read_to_string(format!("/proc/{}/status", importer.id())).unwrap();
    drop(input);
    assert!(dump.wait().unwrap().success() && importer.wait().unwrap().success());

    let kib = |name| {
        let value = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        value.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    };
    // How much of the binary is mapped depends on the system's cache.
    let peak_mib = (kib("VmHWM:") - kib("RssFile:")) >> 10;
    assert!(bytes > LOG_MIB << 20 && peak_mib < LOG_MIB / 4, "{peak_mib} MiB for {bytes} bytes");
    assert_eq!(desk.jobs().await, expected());
    assert_eq!(desk.reported("Users"), ["admin: admin", "ann: billing=editor"]);
    assert_eq!(desk.reported("Tables not read"), ["xxl_job_log"]);
}
