use jetjob_protocol::limits::OUTPUT_BYTES;
use jetjob_protocol::wire::GrantedStep;

use super::*;
use crate::core::intake::UNSENT_BYTES;

fn as_item(grant: &mut Grant) {
    let item_index = Some(grant.attempt.run as u16);
    grant.job = "finance/close".parse().unwrap();
    grant.step = Some(Box::new(GrantedStep { name: "send".into(), inputs: 0, item: Some("7".into()), item_index }));
}

#[test]
fn items_share_their_inputs_and_log_under_the_executors_own_app() {
    let mut bench = Bench::new(2);
    bench.start_with(0..2, as_item);
    assert!(Arc::ptr_eq(&bench.core.inputs(id(0)).unwrap(), &bench.core.inputs(id(1)).unwrap()));
    (0..2).for_each(|run| _ = bench.core.handle_log(id(run), LogSource::Stdout, "line", Timestamp(0)));
    let [(job, chunks)] = take!(bench, Log { job, chunks, .. } => (job, chunks)).try_into().unwrap();
    assert_eq!(subjects::log(&job), "jetjob.log.billing.close");
    let places: Vec<_> = chunks.iter().map(|chunk| (chunk.step.as_deref(), chunk.item)).collect();
    assert_eq!(places, [(Some("send"), Some(0)), (Some("send"), Some(1))]);
    assert!(bench.next_heartbeat().steps);
}

#[test]
fn a_step_without_its_inputs_and_a_plain_job_of_another_app_are_handed_back() {
    let mut bench = Bench::new(2);
    bench.pull(0..2);
    let (request, ticket) = bench.request();
    let mut reply = StartReply { inputs: vec![], ..granting(&request.start) };
    reply.granted.iter_mut().for_each(as_item);
    reply.granted[1].step = None;
    bench.reply(ticket, reply);
    assert_eq!(bench.outcomes(), [(0, Outcome::HandedBack), (1, Outcome::HandedBack)]);
}

#[test]
fn only_a_step_that_succeeds_has_an_output_and_it_is_never_cut() {
    let mut bench = Bench::new(4);
    bench.start_with(0..3, as_item);
    bench.start(3..4);
    for (run, bytes) in [(0, OUTPUT_BYTES), (1, OUTPUT_BYTES + 1), (2, 1), (3, 1)] {
        bench.core.handle_step_output(id(run), StepOutput::Text("1".repeat(bytes)));
    }
    bench.succeed(0..2);
    bench.end(2, Ending::Failed(String::new()));
    bench.succeed(3..4);
    let sizes = bench.reports().into_iter().map(|report| (report.output.map(|text| text.len()), report.output_bytes));
    assert_eq!(Vec::from_iter(sizes), [(Some(65_536), None), (None, Some(65_537)), (None, None), (None, None)]);
}

#[test]
fn unsent_outputs_are_bounded_and_their_lists_fit_a_nats_message() {
    let full = (UNSENT_BYTES / OUTPUT_BYTES) as u64;
    let mut bench = Bench::new(full as usize);
    bench.start_with(0..full, as_item);
    (0..full).for_each(|run| bench.core.handle_step_output(id(run), StepOutput::Text("\u{1}".repeat(OUTPUT_BYTES))));
    bench.succeed(0..full);
    bench.pull(full..full + 1);
    assert_eq!(bench.request().0.hand_back, [id(full)]);
    let [(callback, ticket)] =
        take!(bench, Callback { callback, ticket, .. } => (callback, ticket)).try_into().unwrap();
    assert!(serde_json::to_vec(&callback).unwrap().len() < 1024 * 1024);
    bench.ack(ticket);
    bench.start(full..full + 1);
}
