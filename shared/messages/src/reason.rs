//! A reason as it is sent: to clients, and from a partition's owner to another admin.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::code::Code;
use crate::lang::Lang;
use crate::why::Why;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(from = "Json", into = "Json")]
pub struct Reason {
    pub code: Code,
    pub message: String,
    #[serde(skip)]
    why: Box<Why>,
    /// Whether the JSON has `why`. It is off once read, so an admin can hand the reason straight to a client.
    #[serde(skip)]
    sends_why: bool,
}

impl Reason {
    /// In English.
    pub fn new(why: Why) -> Self {
        Self { code: why.code(), message: why.text(Lang::En), why: Box::new(why), sends_why: false }
    }

    /// Its JSON also has the arguments, so that the admin that reads it can choose the language.
    pub fn for_admin(why: Why) -> Self {
        Self { sends_why: true, ..Self::new(why) }
    }

    pub fn why(&self) -> &Why {
        &self.why
    }

    pub fn text(&self, lang: Lang) -> String {
        self.why.text(lang)
    }

    /// Puts `message` in this language.
    pub fn localise(&mut self, lang: Lang) {
        self.message = self.text(lang);
    }
}

#[derive(Serialize, Deserialize)]
struct Json {
    code: Code,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    why: Option<SentWhy>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SentWhy {
    Known(Box<Why>),
    /// From a later version. The message still shows.
    #[serde(skip_serializing)]
    Unknown(IgnoredAny),
}

impl From<Json> for Reason {
    fn from(Json { code, message, why }: Json) -> Self {
        let why = match why {
            Some(SentWhy::Known(why)) => why,
            _ => Box::new(Why::Prose { code, message: message.clone() }),
        };
        Self { code, message, why, sends_why: false }
    }
}

impl From<Reason> for Json {
    fn from(Reason { code, message, why, sends_why }: Reason) -> Self {
        Self { code, message, why: sends_why.then_some(SentWhy::Known(why)) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json, to_value};
    use utoipa::PartialSchema;

    use super::*;

    fn in_chinese(json: Value) -> Value {
        let mut reason: Reason = from_value(json).unwrap();
        reason.localise(Lang::Zh);
        to_value(reason).unwrap()
    }

    #[test]
    fn arguments_reach_another_admin_and_no_client() {
        let why = Why::Killed { by: "ann".into() };
        assert_eq!(to_value(Reason::new(why.clone())).unwrap(), json!({"code": "killed", "message": "killed by ann"}));
        let sent = to_value(Reason::for_admin(why)).unwrap();
        assert_eq!((&sent["code"], &sent["message"]), (&json!("killed"), &json!("killed by ann")));
        assert_eq!(in_chinese(sent), json!({"code": "killed", "message": "已被 ann 终止"}));
    }

    #[test]
    fn the_message_of_an_older_or_a_later_admin_shows_whole() {
        let older = json!({"code": "killed", "message": "killed by ann"});
        let later = json!({"code": "killed", "message": "killed by ann", "why": {"something_new": {}}});
        for sent in [older, later] {
            assert_eq!(in_chinese(sent), json!({"code": "killed", "message": "被人工终止（killed by ann）"}));
        }
    }

    #[test]
    fn the_schema_has_only_the_code_and_the_message() {
        let schema = to_value(Reason::schema()).unwrap();
        assert_eq!(Vec::from_iter(schema["properties"].as_object().unwrap().keys()), ["code", "message"]);
        assert_eq!(schema["required"], json!(["code", "message"]));
    }
}
