use jetjob_schedule::{Cron, Slip};

#[test]
fn a_star_below_single_minutes_or_hours_is_a_slip() {
    let cases = [
        ("* * 5 * * ?", 3600, "0 0 5 * * ?"),
        ("* 0/10 * * * ?", 60, "0 0/10 * * * ?"),
        ("* 5 * * *", 60, "0 5 * * *"),
        ("0 * 5,17 ? * mon 2030", 60, "0 0 5,17 ? * MON 2030"),
        ("* 30 9 * * ?", 60, "0 30 9 * * ?"),
        ("＊  8-18/2 * * *", 60, "0 8-18/2 * * *"),
    ];
    for (written, times, likely) in cases {
        let slip = Slip::find(written).unwrap();
        assert_eq!((slip.times, slip.likely.as_str()), (times, likely));
        assert_eq!(Cron::parse(&slip.deliberate), Cron::parse(written));
        assert_eq!((Slip::find(&slip.deliberate), Slip::find(likely)), (None, None));
    }
}

#[test]
fn what_is_plainly_meant_is_none() {
    let meant =
        ["* * * * * ?", "* * * * *", "0 * * * * ?", "* 9-17 * * 1-5", "* * 9-17 * * ?", "*/5 5 * * *", "@daily"];
    for expression in meant.into_iter().chain(["*/10 * 5 * * ?", "* * * * 1", "* 0-29 5 * * ?", "nonsense"]) {
        assert_eq!(Slip::find(expression), None, "{expression}");
    }
}
