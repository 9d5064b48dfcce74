//! Adds an app to the text of an `apps.conf`, and leaves the rest as its owner wrote it.

const SHIPPED: &str = include_str!("../../../../nats/apps.conf");
const START_IMPORT: &str = r#", subject: "jetjob.start."#;

/// The app's account is that of `billing` in the shipped file. It logs in with the NKey `public_key`.
pub fn with_app(text: &str, app: &str, public_key: &str) -> Result<String, String> {
    let start = format!("{START_IMPORT}{app}.*\"");
    match (text.contains(&start), text.contains(public_key)) {
        (true, true) => return Ok(text.into()),
        (true, false) => return Err(format!("it has the app {app} already, with another login")),
        (false, true) => return Err("another app in it has this NKey".into()),
        (false, false) if app == "JETJOB" => return Err("JETJOB is the admins' account".into()),
        (false, false) => {}
    }
    let mut lines = Vec::from_iter(text.lines().map(String::from));
    let is_import = |line: &String| line.trim_start().starts_with("{stream:") && line.contains(START_IMPORT);
    let (Some(import), Some(end), true) = (
        lines.iter().rposition(is_import),
        lines.iter().rposition(|line| line.trim_end() == "}"),
        text.contains("jetjob.relay.callback.*.*"),
    ) else {
        return Err("it is not laid out as this version's nats/apps.conf, with at least one app".into());
    };
    let of_billing = SHIPPED.lines().skip_while(|line| *line != "  billing {").skip(2).take_while(|line| *line != "}");
    let rest = Vec::from_iter(of_billing).join("\n").replace("billing", app);
    lines.insert(end, format!("\n  \"{app}\" {{\n    users: [{{nkey: {public_key}}}]\n{rest}"));
    lines.insert(import + 1, format!("      {{stream: {{account: \"{app}\"{start}}}}}"));
    Ok(lines.join("\n") + "\n")
}
