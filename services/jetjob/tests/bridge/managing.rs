//! The routes of XXL-JOB's admin by which programs manage jobs.

use jetjob_testkit::{Method, eventually, json};
use serde_json::Value;

use crate::fake::Dialect::Java24;
use crate::site::{Bridge, Site, TOKEN};

const PASSWORD: &str = "a long password";

struct Program<'a> {
    bridge: &'a Bridge,
    header: (&'static str, String),
}

impl<'a> Program<'a> {
    async fn send(&self, path: &str, body: String) -> reqwest::Response {
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        let request = client.build().unwrap().post(format!("{}/xxl-job-admin/{path}", self.bridge.url));
        request.header(self.header.0, &self.header.1).body(body).send().await.unwrap()
    }

    async fn log_in(bridge: &'a Bridge, path: &str, user: &str) -> Self {
        let nobody = Self { bridge, header: ("cookie", String::new()) };
        let response = nobody.send(path, format!("userName={user}&password=a+long+password")).await;
        let cookie = response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        Self { bridge, header: ("cookie", cookie.into()) }
    }

    async fn ask(&self, path: &str, body: impl ToString) -> Value {
        self.send(path, body.to_string()).await.json().await.unwrap()
    }

    async fn ok(&self, path: &str, body: impl ToString) -> Value {
        let answer = self.ask(path, body).await;
        assert_eq!(answer["code"], 200, "{path}: {answer}");
        answer
    }

    async fn refused(&self, path: &str, body: impl ToString, cause: &str) {
        let answer = self.ask(path, body).await;
        assert!(answer["code"] == 500 && answer["msg"].as_str().unwrap().contains(cause), "{path}: {answer}");
    }
}

#[tokio::test]
async fn programs_manage_jobs_under_their_own_rights_and_on_record() {
    let site = Site::start().await;
    let bridge = site.bridge(&["--admin-url", site.api.url(), "--tz", "GMT+8", "--group", "3=billing"]).await;
    let fake = site.fake(Java24, "billing", &[&bridge]).await;
    for (user, role) in [("ann", "editor"), ("bo", "viewer")] {
        let user_request = json!({"password": PASSWORD, "roles": {"billing": role, "order-service-c7d03f6f": role}});
        site.api.put(&format!("/api/v1/users/{user}"), user_request).await.success();
    }
    let imported =
        json!({"description": "对账 (XXL-JOB 17)", "tags": ["kept"], "schedule": {"cron": "0 0 2 * * ?", "tz": "UTC"}});
    site.job("billing/settle-17", imported).await;
    site.job("billing/own", json!({})).await;
    site.job("secret/hidden-18", json!({"description": "(XXL-JOB 18)"})).await;

    let nobody = Program { bridge: &bridge, header: ("cookie", "XXL_JOB_LOGIN_IDENTITY=stale".into()) };
    assert_eq!(nobody.send("jobinfo/pageList", String::new()).await.status(), 302);
    nobody.refused("login", "userName=ann&password=123456", "password is wrong").await;
    let (ann, bo) =
        (Program::log_in(&bridge, "login", "ann").await, Program::log_in(&bridge, "auth/doLogin", "bo").await);
    assert!(ann.header.1.starts_with("XXL_JOB_LOGIN_IDENTITY=") && bo.header.1.starts_with("xxl_job_login_token="));

    let groups = ann.ask("jobgroup/pageList", "appname=bill&start=0&length=10").await;
    assert_eq!((&groups["recordsTotal"], &groups["data"][0]["id"]), (&json!(1), &json!(3)));
    assert_eq!(groups["data"][0]["registryList"], json!([format!("http://{}/", fake.name())]));
    ann.ok("jobgroup/save", "appname=order.service&title=orders&addressType=0").await;
    let orders = ann.ask("jobgroup/pageList", "appname=order.service").await["data"][0].clone();
    assert_eq!(orders["appname"], "order.service");

    let fields = "jobDesc=Daily+%E8%B4%A6&author=ann&scheduleType=CRON&executorHandler=echo&glueType=BEAN&executorParam=a%26b\
        &executorRouteStrategy=ROUND&executorBlockStrategy=DISCARD_LATER&misfireStrategy=DO_NOTHING&executorTimeout=9";
    ann.refused("jobinfo/add", format!("jobGroup=3&{fields}&scheduleConf=0+0+25+*+*+%3F"), "hour").await;
    ann.refused("jobinfo/add", format!("jobGroup=4&{fields}"), "--group 4=APP").await;
    let added = format!("jobGroup=3&{fields}&scheduleConf=*+*+*+*+*+%3F");
    bo.refused("jobinfo/insert", &added, "editor").await;
    let id = ann.ok("jobinfo/add", &added).await["content"].as_str().unwrap().parse::<i32>().unwrap();
    let listed = ann.ask("jobinfo/pageList", "jobGroup=-1&triggerStatus=-1").await;
    assert_eq!((&listed["recordsTotal"], &listed["data"][1]["id"]), (&json!(2), &json!(17)));
    let expected = json!({
        "id": id, "jobGroup": 3, "jobDesc": "Daily 账", "executorParam": "a&b", "triggerStatus": 0, "executorTimeout": 9,
        "executorRouteStrategy": "ROUND", "executorBlockStrategy": "DISCARD_LATER", "scheduleConf": "* * * * * ?",
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(&listed["data"][0][name], value, "{name}"));
    let page = bo.ok("jobinfo/pageList", "jobGroup=3&triggerStatus=1&offset=0&pagesize=5&jobDesc=对").await;
    assert_eq!((&page["data"]["total"], &page["data"]["data"][0]["id"]), (&json!(1), &json!(17)));

    let got = async |params: &str| {
        eventually(params, async || fake.params().iter().any(|it| it == params).then_some(())).await
    };
    bo.refused("jobinfo/trigger", format!("id={id}"), "operator").await;
    ann.refused("jobinfo/trigger", "id=18", "no job with the ID 18").await;
    ann.ok("jobinfo/trigger", format!("id={id}&executorParam=by+hand&addressList=http://{}/", fake.name())).await;
    got("by hand").await;
    ann.ok("jobinfo/start", format!("ids[]={id}")).await;
    got("a&b").await;
    ann.ok("jobinfo/stop", format!("id={id}")).await;

    ann.ok(
        "jobinfo/update",
        format!("id=17&jobGroup={}&{fields}&scheduleConf=0+0+3+*+*+%3F&childJobId={id}", orders["id"]),
    )
    .await;
    let job = site.api.get("/api/v1/apps/order-service-c7d03f6f/jobs/settle-17").await.body;
    assert_eq!((&job["tags"], &job["schedule"]), (&json!(["kept"]), &json!({"cron": "0 0 3 * * ?", "tz": "UTC"})));
    assert_eq!((&job["children"], &job["paused"]), (&json!([format!("billing/echo-{id}")]), &Value::Null));
    assert_eq!(
        ann.ask("jobinfo/pageList", format!("jobGroup={}", orders["id"])).await["data"][0]["childJobId"],
        id.to_string()
    );

    let token =
        site.api.post("/api/v1/tokens", json!({"name": "deploy", "roles": {"billing": "editor"}})).await.body["token"]
            .clone();
    let with = |token: &str| Program { bridge: &bridge, header: ("XXL-JOB-ACCESS-TOKEN", token.into()) };
    with(TOKEN).refused("api/removeJob", json!({"id": id}), "jetjob token create").await;
    let newest = with(token.as_str().unwrap());
    let script =
        json!({"jobGroup": 3, "name": "glue", "scheduleType": "NONE", "glueType": "GLUE_SHELL", "glueSource": "true"});
    let glue = newest.ok("api/addJob", script).await["data"].clone();
    newest
        .ok("api/updateJob", json!({"id": glue, "name": "glue", "scheduleType": "FIX_RATE", "scheduleConf": "60"}))
        .await;
    newest.ok("api/triggerJob", json!({"id": glue, "executorParam": "glued"})).await;
    got("glued").await;
    assert_eq!(fake.books().runs.iter().find(|run| run["executorParams"] == "glued").unwrap()["glueSource"], "true");
    for _ in 0..2 {
        newest.ok("api/removeJob", json!({"id": id})).await;
    }

    let trail =
        site.api.send(site.api.request(Method::GET, &format!("/api/v1/audit?target=billing/echo-{id}"))).await.body;
    let entries = trail["items"].as_array().unwrap().iter().rev();
    let entries = Vec::from_iter(entries.map(|it| format!("{} {}", it["by"], it["action"]).replace('"', "")));
    assert_eq!(
        entries,
        ["ann job.create", "ann job.run", "ann job.resume", "ann job.pause", "token:deploy job.delete"]
    );
    ann.ok("logout", "").await;
    assert_eq!(ann.send("jobinfo/pageList", String::new()).await.status(), 302);
}
