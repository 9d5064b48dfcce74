//! What the handler of a step reads and gives.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use jetjob_sdk::{StepError, TestAttempt};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Extract {
    rows: u32,
}

fn step() -> TestAttempt {
    TestAttempt::new("").input("extract", Extract { rows: 3 }).input("quiet", ())
}

fn message<T>(result: Result<T, StepError>) -> String {
    result.err().unwrap().to_string()
}

#[test]
fn a_step_reads_typed_inputs_and_its_item_and_sets_an_output() -> Result<(), StepError> {
    let attempt = step().step("send").item(2, "东区");
    let ctx = attempt.context();
    assert_eq!((ctx.step(), ctx.item::<&str>()?, ctx.item_index()), (Some("send"), "东区", Some(2)));
    assert_eq!(ctx.input::<Option<Extract>>("quiet")?, None);
    assert_eq!(ctx.inputs::<Value>()?, json!({"extract": {"rows": 3}, "quiet": null}));
    ctx.set_output("replaced")?;
    ctx.set_output([ctx.input::<Extract>("extract")?])?;
    assert_eq!(attempt.output(), Some([Extract { rows: 3 }]));
    Ok(())
}

#[test]
fn what_cannot_be_read_is_named() {
    let ctx = step().context();
    assert_eq!(
        message(ctx.input::<Value>("extrct")),
        r#""extrct" is not an input of this step, which has extract, quiet"#
    );
    assert!(message(ctx.input::<u32>("extract")).starts_with(r#"cannot read the input "extract": invalid type: map"#));
    assert!(message(step().item(0, "east").context().item::<u32>()).starts_with("cannot read the item: "));
    assert!(matches!(ctx.item::<Value>(), Err(StepError::NoItem)));
    assert!(matches!(TestAttempt::new("").context().inputs::<Value>(), Err(StepError::NoInputs)));
}

struct Ring(OnceCell<Rc<Ring>>);

impl Serialize for Ring {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [self.0.get()].serialize(serializer)
    }
}

#[test]
fn an_output_that_is_no_json_fails_a_step_and_not_a_plain_job() {
    let (ctx, ring) = (step().context(), Rc::new(Ring(OnceCell::new())));
    ring.0.get_or_init(|| ring.clone());
    let rates = BTreeMap::from([("east", Some(f32::NAN))]);
    assert_eq!(message(ctx.set_output(&rates)), "the output cannot be made JSON: it has NaN");
    assert!(message(ctx.set_output(ring)).contains("a cycle"));
    assert!(message(ctx.set_output(BTreeMap::from([((1, 2), 3)]))).contains("key must be a string"));

    let plain = TestAttempt::new("");
    plain.context().set_output(&rates).unwrap();
    assert_eq!(plain.output::<Value>(), None);
}
