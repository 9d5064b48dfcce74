//! Databases with the columns of each version of XXL-JOB.

use jetjob_testkit::json;
use serde_json::Value;

/// The versions in which a column changed, as 22 for 2.2.
pub const VERSIONS: [u8; 5] = [22, 23, 32, 34, 35];
pub const SECRET: &str = "never-to-be-shown";

/// Each column with its type, and the first and last version that has it so.
type Columns = &'static [(&'static str, &'static str, u8, u8)];

const JOB: Columns = &[
    ("id", "int", 22, 35),
    ("job_group", "int", 22, 35),
    ("job_cron", "varchar(128)", 22, 22),
    ("job_desc", "varchar(255) COMMENT '标题; (it''s free text), any'", 22, 34),
    ("name", "varchar(255)", 35, 35),
    ("author", "varchar(64)", 22, 35),
    ("alarm_email", "varchar(255)", 22, 35),
    ("schedule_type", "varchar(50)", 23, 35),
    ("schedule_conf", "varchar(128)", 23, 35),
    ("misfire_strategy", "varchar(50)", 23, 35),
    ("executor_handler", "varchar(255)", 22, 35),
    ("executor_param", "varchar(512)", 22, 32),
    ("executor_param", "text", 34, 35),
    ("executor_route_strategy", "varchar(50)", 22, 35),
    ("executor_block_strategy", "varchar(50)", 22, 35),
    ("executor_timeout", "int", 22, 35),
    ("executor_fail_retry_count", "int", 22, 35),
    ("glue_type", "varchar(50)", 22, 35),
    ("glue_source", "mediumtext", 22, 35),
    ("glue_remark", "varchar(128)", 22, 35),
    ("glue_updatetime", "datetime", 22, 35),
    ("child_jobid", "varchar(255)", 22, 35),
    ("trigger_status", "tinyint", 22, 35),
    ("trigger_last_time", "bigint", 22, 35),
    ("trigger_next_time", "bigint", 22, 35),
    ("add_time", "datetime", 22, 35),
    ("update_time", "datetime", 22, 35),
];
const GROUP: Columns = &[
    ("id", "int", 22, 35),
    ("app_name", "varchar(64)", 22, 35),
    ("title", "varchar(12)", 22, 32),
    ("title", "varchar(64)", 34, 34),
    ("name", "varchar(64)", 35, 35),
    ("address_type", "tinyint", 22, 35),
    ("address_list", "varchar(512)", 22, 22),
    ("address_list", "text", 23, 35),
    ("update_time", "datetime", 23, 35),
    ("access_token", "varchar(255)", 35, 35),
];
const USER: Columns = &[
    ("id", "int", 22, 35),
    ("username", "varchar(50)", 22, 35),
    ("password", "varchar(100)", 22, 35),
    ("token", "varchar(100)", 32, 35),
    ("role", "tinyint", 22, 35),
    ("permission", "varchar(255)", 22, 35),
];

/// A stopped job of `billing`, but for `fields`.
pub fn job(id: i64, fields: Value) -> Value {
    let mut job = json!({
        "id": id, "job_group": 1, "job_desc": "job", "author": "ann", "schedule_type": "CRON",
        "schedule_conf": "0 0 4 * * ?", "misfire_strategy": "DO_NOTHING", "executor_handler": "work",
        "executor_route_strategy": "FIRST", "executor_block_strategy": "SERIAL_EXECUTION", "executor_timeout": 0,
        "executor_fail_retry_count": 0, "glue_type": "BEAN", "trigger_status": 0, "trigger_last_time": 0,
        "trigger_next_time": 0, "add_time": "2024-05-06 07:08:09",
    });
    job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    job["name"] = job["job_desc"].clone();
    job["job_cron"] = job["schedule_conf"].clone();
    job
}

/// SQL that MariaDB can load, and the importer can read as a dump.
pub fn sql(version: u8, jobs: &[Value]) -> String {
    let group = |id: i64, app: &str, title: &str, fixed: u8| {
        json!({
            "id": id, "app_name": app, "title": title, "name": title, "address_type": fixed,
            "address_list": "http://b.test:9999/, http://a.test:9999/", "access_token": SECRET,
        })
    };
    let groups = [group(1, "billing", "账|单", 0), group(2, "order.service", "订单", 1), group(3, "billing", "old", 0)];
    let users = [
        json!({"id": 1, "username": "admin", "password": SECRET, "token": SECRET, "role": 1}),
        json!({"id": 2, "username": "ann", "password": SECRET, "role": 0, "permission": "1,99"}),
    ];
    let tables = [("info", JOB, jobs), ("group", GROUP, &groups), ("user", USER, &users)];
    tables.map(|(name, columns, rows)| table(version, name, columns, rows)).concat()
        + "CREATE TABLE xxl_job_log (id bigint, handle_msg text) ENGINE=MyISAM CHARSET=utf8mb4;\n"
}

fn table(version: u8, name: &str, columns: Columns, rows: &[Value]) -> String {
    let columns: Vec<_> = columns.iter().filter(|(.., first, last)| (first..=last).contains(&&version)).collect();
    let definitions: String = columns.iter().map(|(column, kind, ..)| format!("{column} {kind}, ")).collect();
    let insert = |row: &Value| {
        let values: Vec<_> = columns.iter().map(|(column, ..)| literal(&row[column])).collect();
        format!("INSERT INTO xxl_job_{name} VALUES ({});\n", values.join(","))
    };
    format!("CREATE TABLE xxl_job_{name} ({definitions}PRIMARY KEY (id)) CHARSET=utf8mb4;\n")
        + &rows.iter().map(insert).collect::<String>()
}

/// In hexadecimal, which leaves all escaping to the real tool.
fn literal(value: &Value) -> String {
    match value.as_str() {
        Some("") => "''".into(),
        Some(text) => text.bytes().fold("0x".into(), |digits: String, byte| digits + &format!("{byte:02x}")),
        None => value.to_string(),
    }
}
