//! What a step is given. It is worked out once for all of the step's items.

use jetjob_messages::StepWhy;

use crate::outputs::items_of;
use crate::state::{Run, Step};

/// The text's length as JSON.
pub(super) fn encoded_bytes(text: &str) -> usize {
    let extra = |byte: u8| if byte < b' ' { 5 } else { usize::from(matches!(byte, b'"' | b'\\')) };
    text.len() + text.bytes().map(extra).sum::<usize>()
}

#[derive(Debug, Default)]
pub struct Inputs {
    /// A JSON object with the outputs of the steps in its `after`.
    pub object: String,
    pub items: Vec<String>,
}

impl Inputs {
    pub fn of(run: &Run, step: &Step) -> Result<Self, StepWhy> {
        let output = |place: u16| {
            let earlier = Some(&run.steps()[usize::from(place)]).filter(|_| !step.without.contains(&place));
            earlier.and_then(|earlier| run.output_of(earlier)).unwrap_or_else(|| "null".into())
        };
        // A step's name needs no escaping.
        let field = |place: &u16| format!("\"{}\":{}", run.steps()[usize::from(*place)].plan.name, output(*place));
        let object = format!("{{{}}}", Vec::from_iter(step.plan.after.iter().map(field)).join(","));
        let list = step.plan.for_each.map(output);
        let items = list.as_ref().map(|list| items_of(list, &step.plan.name)).transpose()?;
        Ok(Self { object, items: items.into_iter().flatten().map(String::from).collect() })
    }

    /// In the largest of its grants.
    pub fn bytes(&self) -> usize {
        encoded_bytes(&self.object) + self.items.iter().map(|item| encoded_bytes(item)).max().unwrap_or(0)
    }
}
