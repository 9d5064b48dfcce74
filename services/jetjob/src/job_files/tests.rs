use super::*;

const JOB: &str = "app: billing\nname: statements\ndescription: 每月对账单\nschedule:\n  every: 10m\n\
                   script:\n  language: shell\n  source: |\n    echo one\n    echo two\nretries: 3\n";

fn read(bytes: impl AsRef<[u8]>) -> Batch {
    let mut batch = Batch::default();
    batch.add_file("f", Ok(bytes.as_ref()));
    batch
}

fn jobs(bytes: impl AsRef<[u8]>) -> Vec<Job> {
    let batch = read(bytes);
    assert!(batch.mistakes.is_empty(), "{:?}", batch.mistakes);
    batch.jobs.into_iter().map(|entry| entry.job).collect()
}

fn mistakes(bytes: impl AsRef<[u8]>) -> Vec<String> {
    read(bytes).mistakes.iter().map(Mistake::to_string).collect()
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let clean = jobs(JOB);
    assert_eq!(clean[0].script.as_ref().unwrap().source, "echo one\necho two\n");
    let windows = format!("\u{feff}{}", JOB.replace('\n', "\r\n"));
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
    let json = serde_json::to_string_pretty(&clean[0]).unwrap().replace("  ", "\t");
    let padded = format!("\n\n# jobs\n---\n{JOB}\n\n---\n");
    for bytes in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.into(), json.into(), padded.into()] {
        assert_eq!(jobs(bytes), clean);
    }
}

#[test]
fn a_file_holds_jobs_as_documents_or_in_a_list() {
    let (a, b) = ("{app: x, name: a, handler: h}", "{app: x, name: b, handler: h}");
    let expected = jobs(format!("{a}\n---\n{b}"));
    assert_eq!(expected.len(), 2);
    for text in [format!("[{a}, {b}]"), format!("jobs:\n- {a}\n- {b}"), format!("- &a {a}\n- <<: *a\n  name: b")] {
        assert_eq!(jobs(text), expected);
    }
}

#[test]
fn text_that_looks_like_something_else_stays_as_written() {
    let big = "123456789012345678901234567890";
    for text in ["007", "1.10", "1e3", "0x1F", "1_000", "+1", "no", "True", ".inf", "12:30", "2027-03-01", big] {
        let job =
            &jobs(format!("description: 账\napp: x\nname: 2024\nhandler: &h {text} # c\nparams: *h\nowner: {text}"))[0];
        assert_eq!([&job.name, job.handler.as_deref().unwrap(), &job.params, &job.owner], ["2024", text, text, text]);
    }
    let merged = jobs("- &a {app: x, name: a, handler: h, params: 007}\n- {<<: *a, name: 010}");
    assert_eq!([&*merged[1].name, &merged[1].params], ["010", "007"]);
    assert_eq!(jobs(r#"{"app":"x","name":"a","handler":"h","params":"\ud83d\ude00\/"}"#)[0].params, "😀/");
}

#[test]
fn what_cannot_be_kept_as_written_is_refused() {
    for line in ["params: !urgent", "params: {a: 1}", "params: [a]", "retries: .inf", "handler: again"] {
        let found = mistakes(format!("app: x\nname: a\nhandler: h\n{line}\n"));
        assert!(found.len() == 1 && found[0].starts_with("f:4: "), "{line}: {found:?}");
    }
}

#[test]
fn every_mistake_is_named_with_its_line_and_field() {
    let text = "- app: x\n  name: a.b\n  handler: h\n  retires: 3\n\
                - app: x\n  name: c\n  handler: h\n  schedule:\n    cron: '0 0 25 * * ?'\n  children:\n  - x/d\n  - e.f\n";
    let found = mistakes(text);
    let expected = ["f:2: name: ", "f:4: retires: ", "f:9: schedule.cron: ", "f:12: children[1]: "];
    assert_eq!(found.len(), expected.len(), "{found:?}");
    assert!(found.iter().zip(expected).all(|(found, start)| found.starts_with(start)), "{found:?}");
    assert!(found[1].contains("retries"));
}

#[test]
fn a_cron_expression_that_needs_quotes_is_shown_with_them() {
    let read = |schedule: &str| mistakes(format!("app: x\nname: a\nhandler: h\nschedule:{schedule}\n"));
    let anywhere = ["\n  cron: X", "\n  cron: X # often", " {cron: X}", " {tz: UTC, Cron: X, jitter: 1s}", " X"];
    let starts = ["*/5 * * * *", "* * * * *", "*/5 1,2 * * *", "@daily", "? * * * *", "“0 3 * * *”", "`0 3 * * *`"];
    let commas = ["0,30 * * * *", "0 0 * * 1,5", "0 0 * * MON,FRI", "0 1,*/2 * * *"];
    let below = ["\n  cron:\n    X"];
    for (forms, crons) in [(&anywhere[..], &starts[..]), (&anywhere[2..4], &commas[..]), (&below[..], &starts[..4])] {
        for (form, cron) in forms.iter().flat_map(|form| crons.iter().map(move |cron| (form, cron))) {
            let found = read(&form.replace('X', cron));
            let cure = format!("put the expression in quotes: cron: \"{}\"", cron.trim_matches(['“', '”', '`']));
            assert!(found.len() == 1 && found[0].ends_with(&cure), "{form:?}, {cron}: {found:?}");
        }
    }
    assert_eq!(
        read("\n  cron: */5 * * * *"),
        ["f:5: schedule.cron: YAML takes a value that starts with * for something else; \
          put the expression in quotes: cron: \"*/5 * * * *\""]
    );
    assert!(mistakes("{app: x, name: cron-a, handler: h, schedule: {cron: @daily}}")[0].contains("in quotes"));
    for other in
        ["\n  cron: *nightly", "\n  cron: 0 25 1,15 * *", " {cron: '0,99 * * * *'}", " {cron: 0 25 * * *, tz: UTC}"]
    {
        assert!(matches!(&read(other)[..], [only] if !only.contains("quotes")), "{other}");
    }
}

#[test]
fn an_admins_refusal_is_traced_to_its_line() {
    let batch = read(format!("{{app: x, name: a, handler: h}}\n---\n{JOB}"));
    let error = FieldError { field: "jobs[1].schedule.every".into(), message: "no".into() };
    assert_eq!(batch.locate(error).to_string(), "f:7: schedule.every: no");
}

#[test]
fn a_directory_is_read_whole_and_a_job_may_appear_once() {
    let directory = tempfile::tempdir().unwrap();
    let read = || {
        let mut batch = Batch::default();
        batch.add_path(directory.path());
        batch
            .mistakes
            .iter()
            .map(|mistake| mistake.to_string().replace(directory.path().to_str().unwrap(), ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(read(), [": holds no .yaml, .yml or .json file"]);
    fs::create_dir(directory.path().join("more")).unwrap();
    for name in ["a.yaml", ".#a.yaml", "a.yaml.bak", "more/b.YML"] {
        fs::write(directory.path().join(name), JOB).unwrap();
    }
    assert_eq!(read(), ["/more/b.YML:2: name: billing/statements is defined twice; the first is at /a.yaml:2"]);
}

#[test]
fn what_is_no_job_file_is_refused_with_the_cause() {
    let mut aliases = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n".to_string();
    for level in 1..12 {
        aliases += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(10));
    }
    let cases: [(Vec<u8>, _); 11] = [
        (b"app: x\ndescription: \xd6\xd0\n".into(), "f:2: this is not UTF-8"),
        (JOB.encode_utf16().flat_map(u16::to_le_bytes).collect(), "not UTF-8"),
        (format!("{JOB}\0paused: true").into(), "f:12: this is not UTF-8"),
        ("# nothing\n".into(), "holds no job"),
        ("app: x\nname: 'a\n".into(), "f:"),
        (("[".repeat(17) + &"]".repeat(17)).into(), "16 levels"),
        ("[".repeat(1_000_000).into(), "f:1: "),
        (aliases.into(), "too large"),
        ("app:\u{a0}x\nname: a\n".into(), "no-break space"),
        ("// mine\n[\n  {\n    \"app\": \"x\"}]".into(), "starts with #"),
        (vec![b'#'; REQUEST_BYTES + 1], "16 MiB"),
    ];
    for (bytes, cause) in cases {
        let found = mistakes(bytes);
        assert!(found.len() == 1 && found[0].contains(cause), "{cause}: {found:?}");
    }
}
