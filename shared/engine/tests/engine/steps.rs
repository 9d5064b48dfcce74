use jetjob_api::{ActionKind, Status};
use jetjob_engine::command::{Answer, Command, Evidence};
use jetjob_engine::fact::Act;
use jetjob_messages::Code;
use jetjob_protocol::wire::Outcome;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::bench::{Bench, Held, code, key, refusal};

fn begin(steps: Value) -> Bench {
    let mut bench = Bench::manual();
    bench.save(json!({"steps": steps}));
    bench.run_now();
    bench
}

fn name(held: &Held) -> String {
    let step = held.grant.step.as_ref().unwrap();
    format!("{}{}", step.name, step.item.as_deref().unwrap_or_default())
}

impl Bench {
    /// Exactly these start: each is a step's name and its item.
    #[track_caller]
    fn starts<const N: usize>(&mut self, names: [&str; N]) -> [Held; N] {
        self.advance(10);
        let held = self.start();
        assert_eq!(Vec::from_iter(held.iter().map(name)), names);
        held.try_into().ok().unwrap()
    }

    /// Only this starts, and it gives this output.
    #[track_caller]
    pub fn does(&mut self, name: &str, output: &str) -> Held {
        let [held] = self.starts([name]);
        self.give(&held, output);
        held
    }

    #[track_caller]
    pub fn fails(&mut self, name: &str) -> Held {
        let [held] = self.starts([name]);
        self.report(&held, Outcome::Failed);
        held
    }

    fn steps(&self) -> String {
        let run = self.last_run().view();
        let steps = Vec::from_iter(run.steps.iter().map(|step| format!("{} {}", step.name, step.status)));
        format!("{}: {}", run.status, steps.join(", "))
    }

    pub fn act(&mut self, kind: ActionKind, step: Option<&str>, output: Option<&str>) -> Option<Code> {
        let (run, id) = (self.last_run(), Uuid::from_u64_pair(2, self.journal.len() as u64));
        let (step, output) = (step.map(Into::into), output.map(Into::into));
        let act = Act { id, job: run.job, run: run.number, kind, step, by: "ann".into(), note: "ok".into(), output };
        let last_command = self.owner.engine.state().commanded.back().copied();
        let evidence = Box::new(Evidence { last_command, ..Evidence::default() });
        refusal(self.command(Command::Act { act: Box::new(act), evidence }))
    }

    pub fn resume(&mut self) {
        assert_eq!(self.act(ActionKind::Resume, None, None), None);
    }
}

fn diamond() -> Value {
    json!({"top": {}, "left": {"after": "top"}, "right": {"after": "top"}, "join": {"after": ["left", "right"]}})
}

fn fan_out() -> Value {
    json!({"list": {}, "each": {"after": "list", "for_each": "list", "max_parallel": 2}, "sum": {"after": "each"}})
}

#[test]
fn a_join_runs_once_when_its_parents_end_in_one_message() {
    let mut bench = begin(diamond());
    bench.does("top", "1");
    bench.finish_all_together();
    assert_eq!(bench.does("join", "2").inputs, json!({"left": null, "right": null}));
    bench.starts([]);
    assert_eq!(bench.last_run().status(), Status::Succeeded);
}

#[test]
fn a_clean_up_that_succeeds_leaves_the_run_failed_and_an_optional_failure_does_not_fail_it() {
    let steps =
        |optional| json!({"a": {"optional": optional}, "b": {"after": "a"}, "c": {"after": "b", "when": "always"}});
    for (optional, status) in [(false, "failed"), (true, "succeeded")] {
        let mut bench = begin(steps(optional));
        bench.fails("a");
        bench.does("c", "0");
        assert_eq!(bench.steps(), format!("{status}: a failed, b skipped, c succeeded"));
        assert_eq!(bench.runs()[0].reason.as_ref().is_some_and(|it| it.message.contains("step a")), !optional);
    }
}

#[test]
fn the_step_after_an_empty_list_runs() {
    let mut bench = begin(fan_out());
    bench.does("list", "[]");
    assert_eq!(bench.does("sum", "0").inputs, json!({"each": []}));
    assert_eq!(bench.last_run().status(), Status::Succeeded);
}

#[test]
fn a_skipped_branch_does_not_block_a_join() {
    let mut steps = diamond();
    (steps["left"]["when"], steps["join"]["when"]) = (json!("failed"), json!("always"));
    steps["strict"] = json!({"after": ["left", "right"]});
    let mut bench = begin(steps);
    bench.does("top", "1");
    bench.does("right", "2");
    assert_eq!(bench.does("join", "3").inputs, json!({"left": null, "right": 2}));
    assert_eq!(
        bench.steps(),
        "succeeded: top succeeded, left skipped, right succeeded, join succeeded, strict skipped"
    );
}

#[test]
fn a_resume_keeps_the_items_that_succeeded_with_their_outputs_in_order() {
    let mut bench = begin(fan_out());
    bench.does("list", "[1, 2, 3]");
    let [one, two] = bench.starts(["each1", "each2"]);
    bench.give(&two, "12345678901234567890");
    bench.does("each3", r#""c""#);
    bench.report(&one, Outcome::Failed);
    assert_eq!(bench.steps(), "failed: list succeeded, each failed, sum skipped");

    bench.outage(60_000);
    bench.resume();
    let again = bench.does("each1", r#""a""#);
    assert_eq!((again.grant.number, &again.grant.idempotency_key), (2, &one.grant.idempotency_key));
    assert_eq!(bench.does("sum", "0").inputs, json!({"each": ["a", 12_345_678_901_234_567_890_u64, "c"]}));
    assert_eq!(bench.statuses(), [Status::Succeeded]);
    assert_eq!(bench.act(ActionKind::Resume, None, None), Some(Code::WrongState));
}

#[test]
fn a_resume_from_a_step_redoes_it_and_all_after_it_as_new_work_and_starts_no_child_again() {
    let mut bench = Bench::manual();
    bench.save(json!({"steps": diamond(), "children": ["gone"]}));
    bench.run_now();
    bench.does("top", "1");
    let [left, right] = bench.starts(["left", "right"]);
    assert_eq!(bench.act(ActionKind::Resume, Some("top"), None), Some(Code::WrongState));
    [&left, &right].into_iter().for_each(|held| bench.give(held, "2"));
    bench.does("join", "3");

    assert_eq!(bench.act(ActionKind::Resume, Some("left"), None), None);
    assert_ne!(bench.does("left", "4").grant.idempotency_key, left.grant.idempotency_key);
    assert_eq!(bench.does("join", "5").inputs, json!({"left": 4, "right": 2}));
    assert_eq!(bench.statuses(), [Status::Succeeded, Status::Skipped]);
}

#[test]
fn a_step_that_is_marked_passes_on_the_output_that_it_was_given() {
    let mut bench = begin(fan_out());
    bench.fails("list");
    assert_eq!(bench.act(ActionKind::MarkSucceeded, Some("list"), None), Some(Code::OutputNotAList));
    assert_eq!(bench.act(ActionKind::MarkSucceeded, Some("list"), Some("[7]")), None);
    bench.does("each7", "8");
    bench.does("sum", "9");
    assert_eq!(bench.statuses(), [Status::Succeeded]);
}

#[test]
fn a_late_result_does_not_change_the_output_of_a_step_that_was_marked() {
    let mut bench = begin(json!({"a": {}, "b": {"after": "a", "retries": 1, "retry_backoff": "1s"}}));
    let [lost] = bench.starts(["a"]);
    bench.executors.clear();
    bench.advance(120_000);
    assert_eq!(bench.steps(), "lost: a lost, b skipped");
    bench.join(&["b"]);
    assert_eq!(bench.act(ActionKind::MarkSucceeded, Some("a"), None), None);
    assert_eq!(bench.fails("b").inputs, json!({"a": null}));
    bench.give(&lost, "1");
    bench.outage(1000);
    assert_eq!(bench.does("b", "2").inputs, json!({"a": null}));
}

#[test]
fn an_edit_changes_the_settings_of_a_run_and_never_its_graph() {
    let mut bench = begin(json!({"a": {}, "b": {"after": "a", "params": "old"}, "c": {"after": "b", "params": "old"}}));
    let [first] = bench.starts(["a"]);
    bench.save(json!({"steps": {"c": {"params": "new"}, "a": {"after": "c"}, "d": {}}}));
    bench.outage(1000);
    bench.give(&first, "1");
    assert_eq!(bench.does("b", "2").grant.params, "old");
    assert_eq!(bench.does("c", "3").grant.params, "new");
    bench.starts([]);
    assert_eq!(bench.steps(), "succeeded: a succeeded, b succeeded, c succeeded");
}

#[test]
fn a_kill_stops_every_item_and_starts_nothing_more() {
    let mut steps = fan_out();
    steps["sum"]["when"] = json!("always");
    let mut bench = begin(steps);
    bench.does("list", "[1, 2, 3]");
    let items = bench.starts(["each1", "each2"]);
    let kill = Command::Kill { run: bench.last_run().number, force: false, by: "ann".into() };
    assert_eq!(bench.command(kill), Answer::Done);
    assert_eq!(bench.cancelled, items.each_ref().map(|held| held.grant.attempt));
    bench.give(&items[0], "1");
    bench.report(&items[1], Outcome::Cancelled);
    bench.starts([]);
    assert_eq!(bench.steps(), "cancelled: list succeeded, each cancelled, sum cancelled");
}

#[test]
fn a_new_owner_at_every_turn_repeats_no_step() {
    let mut bench = begin(fan_out());
    let mut done = Vec::new();
    while bench.last_run().end.is_none() {
        bench.outage(100);
        for held in bench.start() {
            bench.outage(100);
            bench.give(&held, "[1, 2, 3]");
            done.push(name(&held));
        }
    }
    assert_eq!(done, ["list", "each1", "each2", "each3", "sum"]);
}

#[test]
fn an_item_that_has_its_executor_goes_on_behind_one_that_finds_all_busy() {
    let each = json!({"after": "list", "for_each": "list", "route": "busyover", "retries": 1, "retry_backoff": "1s"});
    let mut bench = begin(json!({"list": {}, "each": each}));
    bench.does("list", "[1, 2]");
    bench.fails("each1");
    bench.lose_offers();
    bench.outage(5000);
    bench.does("each2", "0");
    bench.does("each1", "0");
    assert_eq!(bench.statuses(), [Status::Succeeded]);
}

#[test]
fn a_rerun_is_refused_if_its_sender_has_missed_a_resume() {
    let mut bench = begin(json!({"only": {}}));
    bench.fails("only");
    let origin = Box::new(bench.last_run().work().rerun("bob".into()));
    let last_command = bench.owner.engine.state().commanded.back().copied();
    bench.resume();
    bench.does("only", "1");
    let evidence = Box::new(Evidence { last_command, ..Evidence::default() });
    let answer = bench.command(Command::Rerun { id: Uuid::max(), job: key(), due: None, origin, evidence });
    assert_eq!((refusal(answer), bench.statuses()), (Some(Code::IndexBehind), vec![Status::Succeeded]));
}

#[test]
fn an_output_that_will_not_do_fails_its_attempt_by_name_and_is_retried() {
    let mut bench =
        begin(json!({"list": {"retries": 9, "retry_backoff": "0s"}, "each": {"after": "list", "for_each": "list"}}));
    let (large, long) = (format!("[\"{}\"]", "x".repeat(65_533)), json!(vec![0; 10_001]).to_string());
    let deep = "[".repeat(65) + &"]".repeat(65);
    for output in ["[1,", "{}", &large, &long, &deep, &large.replacen('x', "", 1)] {
        bench.does("list", output);
    }
    let attempts = bench.runs().remove(0).steps.remove(0).attempts;
    let codes = Vec::from_iter(attempts.iter().map(|it| it.reason.as_ref().map(|reason| reason.code)));
    let (not_json, too_large) = (Some(Code::OutputNotJson), Some(Code::OutputTooLarge));
    assert_eq!(codes, [not_json, Some(Code::OutputNotAList), too_large, too_large, not_json, None]);
}

#[test]
fn an_approval_waits_through_an_outage_and_ends_by_a_yes_a_no_or_its_timeout() {
    let mut bench = begin(json!({"ask": {"approval": true, "timeout": "1m"}, "send": {"after": "ask"}}));
    bench.outage(59_000);
    assert_eq!(bench.steps(), "waiting: ask waiting, send waiting");
    bench.advance(1100);
    assert_eq!(bench.steps(), "timed_out: ask timed_out, send skipped");
    assert_eq!(bench.act(ActionKind::Approve, Some("ask"), None), Some(Code::WrongState));

    bench.resume();
    assert_eq!(bench.act(ActionKind::Reject, Some("ask"), None), None);
    assert_eq!(code(&bench.runs()[0]), Some(Code::Rejected));
    bench.resume();
    assert_eq!(bench.act(ActionKind::Approve, Some("ask"), None), None);
    assert_eq!(bench.does("send", "1").inputs, json!({"ask": {"by": "ann", "note": "ok"}}));
}

#[test]
fn an_executor_that_knows_no_steps_gets_none() {
    let mut bench = Bench::manual();
    bench.executors.get_mut("a").unwrap().steps = false;
    bench.advance(10);
    bench.save(json!({"steps": {"only": {}}}));
    bench.run_now();
    bench.starts([]);
    bench.join(&["a"]);
    bench.starts(["only"]);
}

#[test]
fn a_need_is_not_met_by_yesterdays_success() {
    const DAY: i64 = 86_400_000;
    let mut bench = Bench::manual();
    let daily = |second: u32| json!({"cron": format!("{second} 0 0 * * ?")});
    bench.save(json!({"name": "close", "schedule": daily(1)}));
    bench.save(json!({"name": "report", "schedule": daily(5), "needs": ["close"]}));
    let day = |bench: &mut Bench, outcome| {
        bench.advance(10_000);
        let mut ran = Vec::new();
        while let Some(held) = bench.start().pop() {
            ran.push(held.grant.job.name().to_owned());
            bench.report(&held, outcome);
            bench.advance(1000);
        }
        ran
    };
    assert_eq!(day(&mut bench, Outcome::Succeeded), ["close", "report"]);
    bench.outage(bench.origin + DAY - bench.now.wall);
    assert_eq!(day(&mut bench, Outcome::Failed), ["close"]);
    let why = bench.owner.engine.waiting_reason(bench.last_run().number).unwrap();
    assert_eq!(why.message, "it needs app/close, whose run for 2027-01-02T00:00:01Z did not succeed");

    let (job, scheduled_at) = ("app/close".parse().unwrap(), Some(bench.origin + DAY + 1000));
    let (id, by_hand, answer_by) = (Uuid::max(), Default::default(), bench.now.wall + 1000);
    bench.command(Command::Run { id, job, scheduled_at, by_hand, answer_by, evidence: None, traceparent: None });
    assert_eq!(day(&mut bench, Outcome::Succeeded), ["close", "report"]);
}
