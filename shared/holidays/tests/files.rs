use std::sync::Arc;

use jetjob_holidays::{Options, Order, merge, read};
use jetjob_job::{Calendar, Date, Part, Schedule};
use jetjob_protocol::Timestamp;
use serde_json::{Value, json};

fn file(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/data/holiday-cn-{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn options() -> Options {
    Options { today: "2026-06-01".parse().unwrap(), ..Options::default() }
}

fn import_into(old: Option<Calendar>, texts: &[&str], options: &Options) -> Result<Calendar, String> {
    merge(old, texts.iter().map(|text| read(text, options)).collect::<Result<_, _>>()?, options)
}

fn import(text: &str) -> Result<Calendar, String> {
    import_into(None, &[text], &options())
}

/// Such as `2027: 01-01 +01-03`, where a plus marks a day that is worked.
fn short(calendar: &Calendar) -> String {
    let day = |date: &Date| format!("{}{}", if calendar.on.contains(date) { "+" } else { "" }, &date.to_string()[5..]);
    let days = Vec::from_iter(calendar.off.union(&calendar.on).map(day)).join(" ");
    let [from, through] = [calendar.from, calendar.through].map(|date| date.to_string()[..4].to_string());
    if from == through { format!("{from}: {days}") } else { format!("{from}-{through}: {days}") }
}

fn ticks_of_2026(calendar: &Calendar, schedule: Value) -> Vec<String> {
    let schedule = Schedule {
        calendar: Some("cn".into()),
        tz: Some("Asia/Shanghai".into()),
        ..serde_json::from_value(schedule).unwrap()
    };
    let (zone, start) =
        (jetjob_schedule::parse_zone("Asia/Shanghai").unwrap(), "2025-12-31T16:00:00Z".parse::<Timestamp>().unwrap());
    let ticks =
        schedule.ticks(zone, start).unwrap().unwrap().under(&schedule, Arc::new(calendar.workdays()), Vec::new());
    let ticks = ticks.part(Part::Runs);
    let all = std::iter::successors(ticks.next_after(start), |at| ticks.next_after(*at));
    all.map(|at| Date::of(at, zone).to_string()[5..].to_string()).collect()
}

#[test]
fn both_forms_of_2026_give_the_published_days() {
    for name in ["2026.json", "2026.ics"] {
        let calendar = import(&file(name)).unwrap();
        assert_eq!(
            import(&file(name).replace("\r", "").replace('\n', "  \n")).map(|it| short(&it)),
            Ok(short(&calendar))
        );
        assert_eq!(format!("{} {}", calendar.from, calendar.through), "2026-01-01 2026-12-31");
        assert_eq!(ticks_of_2026(&calendar, json!({"cron": "0 9 * * *"})).len(), 248);
        for (nth, days) in [
            (1, [4, 2, 2, 1, 6, 1, 1, 3, 1, 8, 2, 1]),
            (3, [6, 4, 4, 3, 8, 3, 3, 5, 3, 10, 4, 3]),
            (-1, [30, 28, 31, 30, 29, 30, 31, 31, 30, 30, 30, 31]),
        ] {
            let wanted = Vec::from_iter(days.iter().zip(1..).map(|(day, month)| format!("{month:02}-{day:02}")));
            assert_eq!(ticks_of_2026(&calendar, json!({"cron": "0 9 * * *", "business_day": nth})), wanted);
        }
        for (cron, rule, day) in [
            ("0 9 1 10 *", "next", "10-08"),
            ("0 9 1 10 *", "previous", "09-30"),
            ("0 9 31 1 *", "next", "02-02"),
            ("0 9 31 1 *", "next_in_month", "01-30"),
        ] {
            assert_eq!(ticks_of_2026(&calendar, json!({"cron": cron, "on_holiday": rule})), [day]);
        }
    }
}

#[test]
fn a_year_that_no_file_describes_is_not_covered() {
    let [y2019, y2026, y2027] = ["2019.json", "2026.json", "2027.json"].map(file);
    assert_eq!(import(&y2027).unwrap_err(), "the files cover no year");
    assert_eq!(import_into(None, &[&y2026, &y2027], &options()).unwrap().through.to_string(), "2026-12-31");
    assert_eq!(import(&y2019).unwrap().from.to_string(), "2019-01-01");
    assert!(import_into(import(&y2019).ok(), &[&y2026], &options()).unwrap_err().contains("2020-01-01 to 2025-12-31"));
    assert_eq!(
        short(&import("2026-12-31\n2027-01-01\n2027-05-01\n2028-01-01").unwrap()),
        "2027: 12-31 01-01 05-01 01-01"
    );
}

#[test]
fn a_later_notice_changes_the_end_of_the_year_before() {
    let y2018 = r#"{"year": 2018, "days": [{"date": "2018-10-01", "isOffDay": true}, {"date": "2018-12-29", "isOffDay": true}]}"#;
    let both = import_into(None, &[&file("2019.json"), y2018], &options()).unwrap();
    assert!(both.works("2018-12-29".parse().unwrap()) && !both.works("2018-12-31".parse().unwrap()));
    let again = import_into(Some(both), &[&y2018.replace("10-01", "10-02")], &options()).unwrap();
    assert!(again.works("2018-10-01".parse().unwrap()) && !again.works("2018-12-31".parse().unwrap()));
}

#[test]
fn tables_are_read_as_people_save_them() {
    for text in [
        "2027-02-05\n\n2027-02-06 Spring Festival\n# a note\n2027/2/14 work\n",
        "Holidays 2027;;\r\nDate;Name;Type\r\n05.02.2027;A, B;off\r\n;;\r\n06.02.2027;;Off\r\n14.02.2027;;Workday\r\n",
        "名称,日期,是否休息\n春节,2027年2月5日,是\n春节,2027年2月6日,是\n春节,2027年2月14日,否\n",
        "name\tstart\tend\n春节\t2/5/2027\t2/6/2027\n春节补班\t2/14/2027\t\n",
        "date,isOffDay\n2027-02-05 00:00:00,TRUE\n20270206,TRUE\n14-Feb-27,FALSE\n",
        "2027-02-05..2027-02-06\nFebruary 14, 2027 班",
        "Date,Name,Type,\n2027-02-05,A,off,\n2027-02-06,,,\n2027-02-14,B,on,\n",
        "Friday, February 5, 2027,A,off\nFebruary 6, 2027\nFebruary 14, 2027,B,Make-up\n",
    ] {
        assert_eq!(import(text).map(|it| short(&it)), Ok("2027: 02-05 02-06 +02-14".into()), "{text}");
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_named() {
    for (text, cause) in [
        ("2027-01-01\n\n03/04/2027", "line 3: \"03/04/2027\" may be 2027-04-03 or 2027-03-04"),
        ("13/04/2027\n04/13/2027\n03/04/2027", "line 3"),
        ("2027-02-30\n2027-03-01", "line 1: \"2027-02-30\" is no whole date"),
        ("Jan 1\n2027-03-01", "line 1"),
        ("1/2/27", "no whole date"),
        ("2027-01-01,New Year\nTBD,Easter", "line 2: it has no date"),
        ("2027-01-01,2027-01-03", "two dates"),
        ("2027-01-01,true", "may mean off or worked"),
        ("2027-01-01\n2027-01-01,work", "both a day off"),
        ("date,name", "no date"),
    ] {
        assert!(import(text).unwrap_err().contains(cause), "{text}: {:?}", import(text));
    }
    let month_first = Options { order: Some(Order::MonthFirst), ..options() };
    assert_eq!(short(&import_into(None, &["03/04/2027"], &month_first).unwrap()), "2027: 03-04");
}

fn ical(events: &[&str]) -> String {
    let events = events.iter().map(|event| format!("BEGIN:VEVENT\n{}\nEND:VEVENT\n", event.replace(' ', "\n")));
    format!("BEGIN:VCALENDAR\nVERSION:2.0\n{}END:VCALENDAR\n", String::from_iter(events))
}

#[test]
fn events_repeat_by_their_rules() {
    let thanksgiving = "UID:t DTSTART;VALUE=DATE:20261126 DURATION:P2D RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH";
    let until = Options { through: "2027-12-31".parse().ok(), ..options() };
    assert_eq!(
        short(&import_into(None, &[&ical(&[thanksgiving])], &until).unwrap()),
        "2026-2027: 11-26 11-27 11-25 11-26"
    );
    assert_eq!(import(&ical(&[thanksgiving])).unwrap().through.to_string(), "2036-12-31");
    let events = [
        "UID:w DTSTART;VALUE=DATE:20270301 RRULE:FREQ=WEEKLY;UNTIL=20270322 EXDATE;VALUE=DATE:20270308",
        "UID:w RECURRENCE-ID;VALUE=DATE:20270315 DTSTART;VALUE=DATE:20270316",
        "UID:c DTSTART;VALUE=DATE:20270401 STATUS:CANCELLED",
        "UID:o DTSTART;VALUE=DATE:20270402 DESCRIPTION:Observance",
        "UID:b SUMMARY:补班 DTSTART;TZID=Asia/Shanghai:20270403T090000 DTEND;TZID=Asia/Shanghai:20270403T180000",
    ];
    assert_eq!(short(&import(&ical(&events)).unwrap()), "2027: 03-01 03-16 03-22 +04-03");
    assert!(import(&ical(&["DTSTART:20270301T160000Z DURATION:P1D"])).unwrap_err().contains("depends on a zone"));
    assert!(import(&ical(&["DTSTART:20270301T000000 RRULE:FREQ=SECONDLY"])).unwrap_err().contains("repeats more"));
}
