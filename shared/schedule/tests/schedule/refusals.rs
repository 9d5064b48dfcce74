use jetjob_schedule::{Cron, Tz, parse_zone};

#[test]
fn a_wrong_expression_is_refused_with_its_field_and_cause() {
    for (expression, start, cause) in [
        ("0 0 12 *", "an expression has 5 fields", "this one has 4"),
        ("0 0 0 1 1 ? 2030 1", "an expression has 5 fields", "this one has 8"),
        (&"0,".repeat(5000), "an expression has at most 2048 bytes", "10000"),
        ("@reboot", "`@reboot`", "@hourly"),
        ("60 * * * * ?", "second `60`", "must be 0 to 59"),
        ("0 */90 * * * ?", "minute `*/90`", "use `every`"),
        ("*/90 * * * *", "minute `*/90`", "use `every`"),
        ("0 */0 * * * ?", "minute `*/0`", "at least 1"),
        ("0 0/ * * * ?", "minute `0/`", "whole number"),
        ("1,,2 * * * *", "minute `1,,2`", "missing"),
        ("1.5 * * * *", "minute `1.5`", "must be 0 to 59"),
        ("0 0 20-24 * * ?", "hour `20-24`", "`24` is not 0 to 23"),
        ("0 22-2 * * *", "hour `22-2`", "write `22-23,0-2`"),
        ("0 \u{1b}[2J * * *", "hour `\\u{1b}[2J`", "must be 0 to 23"),
        ("0 0 0 L-31 * ?", "day of month `L-31`", "up to `L-30`"),
        ("0 0 0 1-5W * ?", "day of month `1-5W`", "`1-5` is not 1 to 31"),
        ("0 0 0 1 JAM ?", "month `JAM`", "JAN to DEC"),
        ("0 0 0 * ? *", "month `?`", "stand alone"),
        ("0 0 0 ? * 0", "day of week `0`", "1 is Sunday"),
        ("0 0 12 * ?", "day of week `?`", "6 or 7 fields"),
        ("0 0 0 ? * 2#6", "day of week `2#6`", "1 to 5"),
        ("0 0 0 ? * 2L,3", "day of week `2L,3`", "list"),
        ("0 0 0 ? * ?", "day of week `?`", "write `0 0 0 * * ?`"),
        ("0 0 9 1 * MON", "day of week `MON`", "write `0 0 9 1 * ?` or `0 0 9 ? * MON`"),
        (
            "0 0 9 * * 1-5 2030",
            "day of week `1-5`",
            "Monday in Spring; write names such as MON-FRI, or `0 0 9 ? * 1-5 2030`",
        ),
        ("0 0 9 * * MON-5", "day of week `MON-5`", "Spring"),
        ("0 0 9 * * */2", "day of week `*/2`", "Spring"),
        ("0 0 9 * * 6#3", "day of week `6#3`", "Spring"),
        ("0 0 9 * * L", "day of week `L`", "Spring"),
        ("0 0 0 1 1 ? 2030-2028", "year `2030-2028`", "backwards"),
        ("0 0 0 1 1 ? 30", "year `30`", "1970 to 2100"),
    ] {
        let message = Cron::parse(expression).unwrap_err().to_string();
        assert!(message.starts_with(start) && message.contains(cause), "{expression}: {message}");
    }
}

#[test]
fn zones_are_read_in_any_letter_case() {
    assert_eq!(parse_zone("asia/SHANGHAI").map(Tz::name), Ok("Asia/Shanghai"));
    assert_eq!(parse_zone(" utc\r\n"), Ok(Tz::UTC));
}

#[test]
fn a_near_miss_of_a_zone_gets_a_suggestion() {
    for (typed, meant) in [
        ("Asia/Shangai", "Asia/Shanghai"),
        ("Asia/Beijing", "Asia/Shanghai"),
        ("berlin", "Europe/Berlin"),
        ("America/New York", "America/New_York"),
        ("Europa/London", "Europe/London"),
    ] {
        let message = parse_zone(typed).unwrap_err().to_string();
        assert_eq!(message, format!("`{typed}` is not a time zone; did you mean `{meant}`?"));
    }
}

#[test]
fn offsets_and_abbreviations_get_no_suggestion_that_means_another_time() {
    for typed in ["GMT+8", "UTC+8", "+08:00", "CST", "CEST", "AEST", "", &"x".repeat(100_000)] {
        let message = parse_zone(typed).unwrap_err().to_string();
        assert!(message.contains("write an IANA name") && message.len() < 200, "{message}");
    }
}
