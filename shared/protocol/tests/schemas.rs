//! The files in `schemas/` are what the types say.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use jetjob_protocol::ClusterInfo;
use jetjob_protocol::wire::{Callback, Directive, Heartbeat, LogChunk, StartReply, StartRequest};
use serde_json::{Value, json};
use utoipa::ToSchema;

/// Stands for the schemas of a message that is a list.
#[derive(ToSchema)]
#[schema(description = "Log lines of one job's attempts.")]
#[expect(dead_code, reason = "only its schema is used")]
struct Log(Vec<LogChunk>);

/// A schema that needs no other file.
fn document<T: ToSchema>() -> String {
    let mut definitions = Vec::new();
    T::schemas(&mut definitions);
    let mut schema: Value = json!(T::schema());
    schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    schema["title"] = json!(T::name());
    if !definitions.is_empty() {
        schema["$defs"] = json!(BTreeMap::from_iter(definitions));
    }
    // The order would otherwise depend on whether some other crate turns on `preserve_order`.
    schema.sort_all_objects();
    format!("{schema:#}\n").replace("#/components/schemas/", "#/$defs/")
}

#[test]
fn the_schemas_are_current() {
    let documents = BTreeMap::from([
        ("callback.json", document::<Callback>()),
        ("cluster.json", document::<ClusterInfo>()),
        ("directive.json", document::<Directive>()),
        ("heartbeat.json", document::<Heartbeat>()),
        ("log.json", document::<Log>()),
        ("request.json", document::<jetjob_protocol::requests::Request>()),
        ("response.json", document::<jetjob_protocol::requests::Response>()),
        ("start-reply.json", document::<StartReply>()),
        ("start-request.json", document::<StartRequest>()),
    ]);
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("schemas");
    for (name, text) in &documents {
        if env::var_os("WRITE_SCHEMAS").is_some() {
            fs::write(dir.join(name), text).unwrap();
        }
        assert!(
            fs::read_to_string(dir.join(name)).is_ok_and(|stored| stored.lines().eq(text.lines())),
            "schemas/{name} is stale. Renew it with: WRITE_SCHEMAS=1 cargo test -p jetjob-protocol schemas"
        );
        for reference in text.split("\"#/$defs/").skip(1).filter_map(|rest| rest.split('"').next()) {
            assert!(text.contains(&format!("\n    \"{reference}\": {{")), "{name} does not define {reference}");
        }
    }
    assert_eq!(fs::read_dir(dir).unwrap().count(), documents.len(), "schemas/ has a file of no message");
}
