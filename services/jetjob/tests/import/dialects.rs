//! Set-up scripts and the exports of database clients, for XXL-JOB and its ports.

use crate::support::{Desk, SHANGHAI, assert_fails, assert_has};

/// Job 7 with these params, which are SQL. `table` gives each table's name as written.
fn rows(table: impl Fn(&str) -> String, params: &str) -> String {
    format!(
        "INSERT INTO {} (id, app_name) VALUES (1, 'billing');\n\
         INSERT INTO {} (id, job_group, job_desc, schedule_type, schedule_conf, glue_type, executor_handler, executor_param)\n\
         VALUES (7, 1, 'Settle', 'CRON', '0 0 2 * * ?', 'BEAN', 'settle', {params});\n",
        table("xxl_job_group"),
        table("xxl_job_info"),
    )
}

fn plain(params: &str) -> String {
    rows(str::to_owned, params)
}

async fn params_of(sql: &str, args: &[&str]) -> String {
    let desk = Desk::new();
    let output = desk.import_dump(sql, &[&SHANGHAI[..], args].concat()).await;
    assert_eq!(output.code, Some(0), "{sql}\n{}", output.stderr);
    let job = desk.jobs().await.remove(&7).unwrap();
    assert_eq!((job.app.as_str(), job.handler.as_deref(), job.paused), ("billing", Some("settle"), true), "{sql}");
    assert!(job.schedule.unwrap().cron.unwrap().starts_with("0 0 2 * * ?"), "{sql}");
    job.params
}

#[tokio::test]
async fn files_as_people_publish_them_are_read() {
    for (name, params) in [
        ("column-defaults", ""),
        ("function-values", ""),
        ("delete-before-insert", ""),
        ("postgres-inserts", r"dir=D:\reports\new match=^\d+$"),
        ("postgres-copy", r"dir=D:\reports"),
        ("oracle-inserts", ""),
        ("far-years", ""),
    ] {
        let sql = std::fs::read_to_string(format!("{}/tests/import/fixtures/{name}.sql", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
        assert_eq!(params_of(&sql, &[]).await, params);
        assert_eq!(params_of(&format!("\u{feff}{}", sql.replace('\n', "\r\n")), &[]).await, params);
    }
}

#[tokio::test]
async fn each_dialects_texts_and_commands_are_understood() {
    let oracle = "REM INSERTING into XXL.XXL_JOB_INFO\nSET DEFINE OFF\nprompt it's loading\n\
        create or replace trigger t before insert on xxl_job_log for each row\nbegin\n if 1 = 1 then null; end if;\n\
        delete from xxl_job_info where id = 7;\nend t;\n/\n";
    for (sql, params) in [
        (rows(|name| format!("`{name}`"), r#"CONCAT('a\tb\a\\', "\"", _utf8mb4'é', 0x41)"#), "a\tba\\\"éA"),
        (rows(|name| format!("public.{name}"), r"E'a\n\'' || $x$\;'$x$ || '\'::text"), "a\n'\\;'\\"),
        (rows(|name| format!("\"{name}\""), r"'C:\new `x` /*! */'"), r"C:\new `x` /*! */"),
        (
            plain(r"TO_CLOB('C:\') || chr(10) || TO_CLOB(q'[it's;]')").replace("1, 'billing'", "'1', 'billing'")
                + oracle,
            "C:\\\nit's;",
        ),
        (format!("{oracle}{}", plain(r"'C:\new'")), r"C:\new"),
        (rows(|name| format!("[dbo].[{name}]"), r"N'C:\new'").replace(";\n", "\nGO\n"), r"C:\new"),
        // Only one reading gives a whole statement.
        (plain(r"'it\'s'"), "it's"),
        (plain(r"'C:\'"), r"C:\"),
        (format!("{}DELETE FROM xxl_job_group; TRUNCATE xxl_job_info;\n{}", plain("'old'"), plain("'new'")), "new"),
        (format!("delete from xxl_job_info where id = 7;\n{}UPDATE other SET a = 1", plain("NULL")), ""),
    ] {
        assert_eq!(params_of(&sql, &[]).await, params, "{sql}");
    }
}

#[tokio::test]
async fn what_can_be_read_in_two_ways_or_only_by_a_database_is_refused() {
    let (desk, ambiguous) = (Desk::new(), plain(r"'C:\new'"));
    assert_eq!(params_of(&ambiguous, &["--dialect", "mysql"]).await, "C:\new");
    assert_eq!(params_of(&ambiguous, &["--dialect", "DM"]).await, r"C:\new");
    for (sql, cause) in [
        (ambiguous, "give --dialect"),
        (plain(r"'C:\new'") + "INSERT INTO serial_no VALUES (str_to_date('', ''));", "give --dialect"),
        (plain("@params"), "work out xxl_job_info.executor_param, which is @params"),
        (plain("''") + "UPDATE xxl_job_info SET trigger_status = 1;", "line 4, read as MySQL: this changes rows"),
        (plain("''") + "DELETE FROM xxl_job_info WHERE id = 7;", "this changes rows"),
        (plain("''") + "INSERT INTO xxl_job_info (id) SELECT 8;", "has no VALUES"),
        (plain("''") + "COMMIT\nINSERT INTO xxl_job_info (id) VALUES (8);", "adds rows in its own way"),
        (
            plain("''::text") + "DO $$ BEGIN INSERT INTO xxl_job_info (id) VALUES (8); END $$;",
            "adds rows in its own way",
        ),
        (plain(&"(".repeat(500)), "not understood"),
        (plain(&format!("{}1", "1 - ".repeat(100_000))), "operators"),
        (plain(&"'a' || ".repeat(100_000)), "operators"),
    ] {
        assert_fails(&desk.import_dump(sql, &SHANGHAI).await, 2, cause);
    }
    let gbk = plain("'?!'").into_bytes().into_iter().map(|byte| if byte == b'!' { 0xd5 } else { byte });
    assert_fails(&desk.import_dump(Vec::from_iter(gbk), &SHANGHAI).await, 2, "not in UTF-8");

    let numbered = plain("''").replace("(7, 1,", "(DEFAULT, 1,");
    assert_has(&desk.import_dump(numbered, &SHANGHAI).await.success().stderr, &["have no ID", "lack these columns"]);
    assert!(desk.jobs().await.contains_key(&1));
}
