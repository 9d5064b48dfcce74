//! Tells from its words whether a refusal means that an executor lacks a handler.
//!
//! Such an attempt is offered again. Some executors do the work before they answer, so a failure that only mentions a
//! missing file or record must not count: the words must be about the handler itself.

const SUBJECTS: [&str; 5] = ["handler", "glue type", "gluetype", "run callback", "处理器"];
const BEFORE: [&str; 14] = [
    "unsupported",
    "unknown",
    "no",
    "no such",
    "invalid",
    "missing",
    "unregistered",
    "not find",
    "not found",
    "cannot find",
    "未找到",
    "找不到",
    "不支持",
    "未注册",
];
const AFTER: [&str; 12] = [
    "not found",
    "not exist",
    "not exists",
    "not registered",
    "not supported",
    "not valid",
    "not configured",
    "not defined",
    "undefined",
    "不存在",
    "未找到",
    "未注册",
];
const FILLERS: [&str; 9] = ["job", "xxl", "executor", "the", "is", "was", "does", "named", "task"];
/// A longer one is a stack trace or a handler's own report.
const LONGEST_BYTES: usize = 400;

/// In lower case, between single spaces. Chinese is set apart from what is around it.
fn words(text: &str) -> String {
    let text = text.to_lowercase().replace("jobhandler", " handler ").replace("executorhandler", " handler ");
    let spaced = |c: char| match c {
        _ if !c.is_alphanumeric() => " ".to_string(),
        _ if c.is_ascii() => c.into(),
        _ => format!(" {c} "),
    };
    let text = String::from_iter(text.chars().map(spaced));
    format!(" {} ", Vec::from_iter(text.split_whitespace().filter(|word| !FILLERS.contains(word))).join(" "))
}

/// `name` is the handler's, or the kind of script.
pub fn is_lack(why: &str, name: &str) -> bool {
    let (said, name) = (words(why), words(name));
    let says = |text: &str, first: &str, second: &str| text.contains(&words(&format!("{first} {second}")));
    let is_about = |text: &str, subject: &str| {
        BEFORE.iter().any(|lack| says(text, lack, subject)) || AFTER.iter().any(|lack| says(text, subject, lack))
    };
    let unnamed = said.replacen(&name, " ", 1);
    // The Go executor's words.
    why.starts_with("Task not registered")
        || why.len() <= LONGEST_BYTES && SUBJECTS.iter().any(|it| is_about(&said, it) || is_about(&unnamed, it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_about_the_handler_itself_are_a_lack() {
        for (why, name) in [
            ("job handler [pay.daily] not found.", "pay.daily"),
            ("handler demoJobHandler not found.", "demoJobHandler"),
            ("handler handler not found.", "handler"),
            ("Unsupported JobHandler: pay", "pay"),
            ("XXL-JOB run callback is not configured", "pay"),
            ("No handler named 'pay'", "pay"),
            ("executorHandler 'pay' does not exist", "pay"),
            ("任务处理器[对账]不存在", "对账"),
            ("未找到JobHandler：pay", "pay"),
            ("Task not registered", "pay"),
            ("glueType[GLUE_PYTHON2] is not valid.", "GLUE_PYTHON2"),
            ("fail, current glue type (GLUE_SHELL) not supported", "GLUE_SHELL"),
        ] {
            assert!(is_lack(why, name), "{why}");
        }
        for why in
            ["handler pay failed: file not found", "Task 7 not found", "payHandler: unknown error", "订单不存在", ""]
        {
            assert!(!is_lack(why, "pay"), "{why}");
        }
    }
}
