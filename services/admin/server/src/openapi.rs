//! Completes the OpenAPI document with what all routes have in common.

use jetjob_api::Problem;
use jetjob_messages::Lang;
use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::rejection::MEDIA_TYPE;

#[derive(OpenApi)]
#[openapi(
    info(title = "jetjob", description = "Jobs, runs, executors, alerts and people."),
    components(schemas(Problem, Lang))
)]
struct Common;

pub fn document(routes: utoipa::openapi::OpenApi) -> String {
    let mut document = json!(Common::openapi().merge_from(routes));
    document["components"]["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"token": []}]);
    for (path, method) in [("/api/v1/login", "get"), ("/api/v1/login", "post"), ("/api/v1/login/oidc", "post")] {
        document["paths"][path][method]["security"] = json!([]);
    }
    let problem = json!({
        "description": "What is wrong, as RFC 9457 describes",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    });
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        for operation in item.as_object_mut().into_iter().flat_map(|methods| methods.values_mut()) {
            operation["responses"]["default"] = problem.clone();
        }
        item["parameters"] = Value::from_iter(names.map(parameter));
    }
    document.to_string()
}
