use jetjob_protocol::wire::LogLine;

use super::*;
use crate::core::logs::{BUFFER_BYTES, LINE_BYTES};

fn log(bench: &mut Bench, run: u64, text: &str) {
    bench.core.handle_log(id(run), LogSource::Stdout, text, Timestamp(0));
}

/// Stores logs until no more come, and returns one attempt's lines.
fn stored(bench: &mut Bench, run: u64) -> Vec<LogLine> {
    let mut lines = Vec::new();
    while let Some((chunks, ticket)) = take!(bench, Log { chunks, ticket, .. } => (chunks, ticket)).pop() {
        for chunk in chunks.into_iter().filter(|chunk| chunk.run_id.as_u128() == u128::from(run)) {
            assert_eq!(chunk.offset, lines.len() as u64);
            lines.extend(chunk.lines);
        }
        bench.ack(ticket);
    }
    lines
}

fn texts(lines: &[LogLine]) -> Vec<&str> {
    lines.iter().map(|line| line.text.as_str()).collect()
}

#[test]
fn text_becomes_lines_and_a_long_line_is_split_between_characters() {
    let mut bench = Bench::new(2);
    bench.start(0..2);
    let long = "账".repeat(100_000);
    for text in ["a\r\n\nb\n", "", &long] {
        log(&mut bench, 0, text);
        log(&mut bench, 1, "another attempt");
    }
    let lines = stored(&mut bench, 0);
    assert_eq!(texts(&lines[..4]), ["a", "", "b", ""]);
    assert_eq!(texts(&lines[4..]).concat(), long);
    assert!(lines.iter().all(|line| line.text.len() <= LINE_BYTES));
}

#[test]
fn a_log_past_its_limit_is_cut_and_says_so_once() {
    let mut bench = Bench::with(Config { log_limit: 30, ..config(1) }, vec![]);
    bench.start(0..1);
    (0..5).for_each(|_| log(&mut bench, 0, "0123456789012345678"));
    let lines = stored(&mut bench, 0);
    assert_eq!(texts(&lines[..2]), ["0123456789012345678", "0123456789"]);
    assert_eq!(texts(&lines[2..]), ["[log cut: the attempt reached its limit of 30 bytes]"]);
    assert_eq!(lines[2].source, LogSource::Executor);
}

#[test]
fn a_result_waits_for_its_log_but_not_for_long() {
    let mut bench = Bench::new(3);
    bench.start(0..3);
    log(&mut bench, 0, "first");
    bench.poll();
    log(&mut bench, 0, "last");
    bench.succeed(0..2);
    assert_eq!(bench.outcomes(), [(1, Outcome::Succeeded)]);
    assert_eq!(texts(&stored(&mut bench, 0)), ["first", "last"]);
    assert_eq!(bench.outcomes(), [(0, Outcome::Succeeded)]);

    log(&mut bench, 2, "never stored");
    bench.succeed(2..3);
    bench.pass(999);
    assert_eq!(bench.outcomes(), []);
    bench.pass(1);
    assert_eq!(bench.outcomes(), [(2, Outcome::Succeeded)]);
}

#[test]
fn without_nats_the_buffer_is_bounded_nobody_waits_and_the_gap_is_noted() {
    let mut bench = Bench::new(1);
    bench.start(0..1);
    let (line, written) = ("x".repeat(LINE_BYTES), BUFFER_BYTES / LINE_BYTES + 100);
    (0..written).for_each(|_| log(&mut bench, 0, &line));
    bench.pass(2999);
    assert!(bench.core.log_is_behind(bench.now));
    assert!(!bench.core.log_is_behind(bench.now + 1), "a log stream that takes nothing holds nobody up");
    bench.core.handle_disconnected();
    assert!(!bench.core.log_is_behind(bench.now));
    bench.succeed(0..1);
    bench.core.handle_connected(bench.now);
    let mut lines = stored(&mut bench, 0);
    let note = lines.pop().unwrap();
    assert!(lines.len() * LINE_BYTES <= BUFFER_BYTES);
    assert!(note.text.starts_with(&format!("[{} lines dropped", written - lines.len())), "{}", note.text);
}
