//! Attempts, as the API shows them.

use jetjob_job::Route;
use jetjob_messages::{Lang, Reason, Selection, Status};
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::Progress;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    /// From 1, for each shard or item.
    pub number: u32,
    pub shard: u16,
    /// Under `for_each`, its place in the list, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<u16>,
    pub status: Status,
    pub reason: Option<Reason>,
    /// What the handler reported.
    pub message: String,
    /// The executor's name.
    pub executor: String,
    pub instance: String,
    pub routing: Routing,
    pub fencing_token: u64,
    /// Of the job's definition.
    pub revision: u64,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// When the attempt was declared lost, also if a late result has corrected that since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
}

impl Attempt {
    pub fn localise(&mut self, lang: Lang) {
        self.reason.iter_mut().for_each(|reason| reason.localise(lang));
        self.routing.localise(lang);
    }
}

/// Why an attempt went where it did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Routing {
    pub route: Route,
    pub why: String,
    /// It went to a canary, as part of that one's share.
    #[serde(default, skip_serializing_if = "jetjob_protocol::is_default")]
    pub canary: bool,
    /// The executors that could have been chosen, by name. A long list is cut, and says so.
    #[schema(value_type = Vec<String>)]
    pub considered: Vec<SmolStr>,
    /// The app's other executors, each with what ruled it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
    /// What the texts were made from. A client has only the texts.
    #[serde(skip)]
    pub(crate) selection: Option<Selection>,
}

impl Routing {
    /// In English.
    pub fn new(route: Route, selection: Selection) -> Self {
        let (why, considered, passed_over) = Default::default();
        let mut routing =
            Self { route, why, canary: selection.is_canary, considered, passed_over, selection: Some(selection) };
        routing.localise(Lang::En);
        routing
    }

    fn localise(&mut self, lang: Lang) {
        if let Some(selection) = &self.selection {
            self.why = selection.choice.text(lang);
            self.considered = selection.considered_text(lang);
            self.passed_over = selection.passed_over_text(lang);
        }
    }
}
