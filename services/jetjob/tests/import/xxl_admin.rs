//! An XXL-JOB admin on MariaDB: a real one, or a stand-in that takes ticks and writes its log in the same way.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::routing::post;
use jetjob_protocol::Timestamp;
use jetjob_schedule::parse_zone;
use jetjob_testkit::{Process, free_port, json};
use mysql::prelude::Queryable;
use mysql::{Conn, TxOpts};
use serde_json::Value;

use crate::mariadb::MariaDb;
use crate::schema::sql;

/// Each job's ID, schedule and period in seconds. The last never fires, and its period is only for the stand-in.
pub const JOBS: [(i64, &str, &str, i64); 4] = [
    (1, "CRON", "* * * * * ?", 1),
    (2, "CRON", "0/2 * * * * ?", 2),
    (3, "FIX_RATE", "3", 3),
    (4, "CRON", "0 0 0 1 1 ? 2099", 0),
];
const IN_2099: i64 = 4_070_880_000_000;
const LOG: &str = "DROP TABLE xxl_job_log; CREATE TABLE xxl_job_lock (lock_name varchar(50) PRIMARY KEY);
    INSERT INTO xxl_job_lock VALUES ('schedule_lock');
    CREATE TABLE xxl_job_log (id bigint PRIMARY KEY AUTO_INCREMENT, job_group int, job_id int, trigger_time datetime,
        trigger_code int, trigger_msg text, handle_code int, executor_sharding_param text, executor_handler text,
        executor_param text) CHARSET=utf8mb4;";

pub struct XxlAdmin {
    pub database: MariaDb,
    /// The job's ID and the time, of each call that its executor got.
    calls: Arc<Mutex<Vec<(i64, i64)>>>,
    _real: Option<Process>,
}

impl XxlAdmin {
    /// `real` is an admin's jar and its `tables_xxl_job.sql`. Its jobs have this script, and are stopped.
    pub async fn start(real: Option<(String, String)>, script: &str) -> Self {
        let (database, calls) = (MariaDb::start().await, Arc::new(Mutex::new(Vec::new())));
        let schema = real.as_ref().map_or(sql(34, &[]) + LOG, |(_, schema)| std::fs::read_to_string(schema).unwrap());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let setup = format!(
            "DELETE FROM xxl_job_info; DELETE FROM xxl_job_group; GRANT UPDATE ON xxl_job.* TO reader@'%';
             GRANT ALL ON xxl_job.* TO xxl@'%' IDENTIFIED BY 'xxl';
             INSERT INTO xxl_job_group (id, app_name, title, address_type, address_list) VALUES (1, 'billing', 'b', 1, 'http://{}/');",
            listener.local_addr().unwrap()
        );
        let job = |(id, kind, setting, _)| {
            format!(
                "INSERT INTO xxl_job_info (id, job_group, job_desc, schedule_type, schedule_conf, misfire_strategy,
                    executor_route_strategy, executor_block_strategy, executor_param, glue_type, glue_source, glue_updatetime,
                    trigger_status, trigger_last_time, trigger_next_time)
                 VALUES ({id}, 1, 'job', '{kind}', '{setting}', 'DO_NOTHING', 'FIRST', 'SERIAL_EXECUTION', '{id}', 'GLUE_SHELL',
                    '{script}', now(), 0, 0, 0);"
            )
        };
        database.load("xxl_job", &(schema + &setup + &JOBS.map(job).concat())).await;

        let noted = calls.clone();
        let note = async move |Json(call): Json<Value>| {
            noted.lock().unwrap().push((call["jobId"].as_i64().unwrap(), Timestamp::now().0));
            Json(json!({"code": 200}))
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().route("/run", post(note))).into_future());
        let real = real.map(|(jar, _)| {
            // Its own settings write under /data.
            let logging = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/fixtures/logback.xml");
            let mut java = Command::new("java");
            java.arg(format!("-Dlogback.configurationFile={logging}"));
            java.args(["-XX:TieredStopAtLevel=1", "-Duser.timezone=Asia/Shanghai", "-jar", &jar]).args([
                "--server.address=127.0.0.1".into(),
                format!("--server.port={}", free_port()),
                format!(
                    "--spring.datasource.url=jdbc:mysql://127.0.0.1:{}/xxl_job?serverTimezone=Asia/Shanghai",
                    database.port
                ),
                "--spring.datasource.username=xxl".into(),
                "--spring.datasource.password=xxl".into(),
                "--spring.mail.host=127.0.0.1".into(),
                format!("--logging.config={logging}"),
            ]);
            Process::spawn("xxl-job-admin", java)
        });
        let admin = Self { database, calls, _real: real };
        match &admin._real {
            Some(real) => _ = real.wait_for_output("init xxl-job admin scheduler success").await,
            None => _ = std::thread::spawn(stand_in(admin.connect(), admin.calls.clone())),
        }
        admin
    }

    pub fn connect(&self) -> Conn {
        Conn::new(format!("mysql://xxl:xxl@127.0.0.1:{}/xxl_job", self.database.port).as_str()).unwrap()
    }

    /// Starts the jobs, and gives the first tick of those that fire.
    pub fn start_jobs(&self) -> i64 {
        // An idle XXL-JOB looks only every 5 s, and loses the ticks that it finds late.
        let first = (Timestamp::now().0 / 2000 + 4) * 2000;
        let start =
            format!("UPDATE xxl_job_info SET trigger_status = 1, trigger_next_time = IF(id = 4, {IN_2099}, {first})");
        self.connect().query_drop(start).unwrap();
        first
    }

    /// Stops the jobs, and gives the first tick that each does not fire.
    pub fn stop_jobs(&self) -> Vec<i64> {
        let stop = "BEGIN; SELECT * FROM xxl_job_lock FOR UPDATE; UPDATE xxl_job_info SET trigger_status = 0; COMMIT";
        self.connect().query_drop(stop).unwrap();
        self.connect().query("SELECT trigger_next_time FROM xxl_job_info ORDER BY id").unwrap()
    }

    pub fn calls(&self, job: i64) -> Vec<i64> {
        self.calls.lock().unwrap().iter().filter(|(id, _)| *id == job).map(|(_, at)| *at).collect()
    }
}

/// It ends with its database.
fn stand_in(mut connection: Conn, calls: Arc<Mutex<Vec<(i64, i64)>>>) -> impl FnOnce() -> mysql::Result<()> {
    let mut taken = Vec::new();
    move || loop {
        let (mut sql, now) = (connection.start_transaction(TxOpts::default())?, Timestamp::now().0);
        sql.query_drop("SELECT * FROM xxl_job_lock FOR UPDATE")?;
        let due = "SELECT id, trigger_next_time FROM xxl_job_info WHERE trigger_status = 1 AND trigger_next_time <= ?";
        for (id, tick) in sql.exec::<(i64, i64), _, _>(due, (now + 5000,))? {
            let advance = "UPDATE xxl_job_info SET trigger_last_time = ?, trigger_next_time = ? WHERE id = ?";
            sql.exec_drop(advance, (tick, tick + JOBS[id as usize - 1].3 * 1000, id))?;
            taken.push((id, tick));
        }
        for (id, tick) in taken.extract_if(.., |(_, tick)| *tick <= now) {
            let log = "INSERT INTO xxl_job_log (job_group, job_id, trigger_time, trigger_code, trigger_msg, handle_code, executor_param)
                VALUES (1, ?, ?, 200, '任务触发类型：Cron触发<br>路由策略：手动', 0, ?)";
            let time = parse_zone("Asia/Shanghai").unwrap().local(tick).format("%F %T").to_string();
            sql.exec_drop(log, (id, time, id))?;
            calls.lock().unwrap().push((id, tick));
        }
        sql.commit()?;
        std::thread::sleep(Duration::from_millis(200));
    }
}
