//! Calendars, pools and blackouts. All three have the same four routes.

macro_rules! routes_of {
    ($module:ident, $Rule:ident, $all:literal, $one:literal, [$list:literal, $get:literal, $put:literal, $delete:literal]) => {
        pub mod $module {
            use axum::Json;
            use axum::http::StatusCode;
            use axum::response::Response;
            use jetjob_admin_control::{Operations, Precondition};
            use jetjob_api::{Named, Page};
            use jetjob_job::{RuleKind, $Rule};
            use serde_json::Value;

            use crate::answers::{all, created_if, revised, status_if};
            use crate::extract::{Body, Conditions, Nothing, Params, Path};
            use crate::rejection::Answer;

            #[utoipa::path(get, path = $all, operation_id = $list, summary = "List them",
                responses((status = 200, description = "All of them, in one page", body = Page<Named<$Rule>>)))]
            pub async fn list(operations: Operations, _: Params<Nothing>) -> Answer<Json<Page<Named<Value>>>> {
                Ok(all(operations.rules(RuleKind::$Rule).await?))
            }

            #[utoipa::path(get, path = $one, operation_id = $get, summary = "Read one",
                responses((status = 200, description = "As it is now", body = Named<$Rule>)))]
            pub async fn get(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Response> {
                let rule = operations.rule(RuleKind::$Rule, path.name("name")?).await?;
                Ok(revised(StatusCode::OK, rule.revision, rule))
            }

            #[utoipa::path(put, path = $one, operation_id = $put, summary = "Create or replace one",
                request_body = $Rule, params(Conditions),
                responses(
                    (status = 200, description = "Replaced", body = Named<$Rule>),
                    (status = 201, description = "Created", body = Named<$Rule>),
                    (status = 202, description = "Stored, but not in effect everywhere yet", body = Named<$Rule>)))]
            pub async fn put(
                operations: Operations,
                path: Path,
                condition: Precondition,
                _: Params<Nothing>,
                body: Body,
            ) -> Answer<Response> {
                let named = (RuleKind::$Rule, path.name("name")?);
                let (rule, is_new) = operations.put_rule(named, body.object(), &condition).await?;
                Ok(revised(status_if(rule.is_in_effect, created_if(is_new)), rule.value.revision, rule.value))
            }

            #[utoipa::path(delete, path = $one, operation_id = $delete, summary = "Delete one that no job names",
                params(Conditions),
                responses(
                    (status = 204, description = "Deleted"),
                    (status = 202, description = "Deleted, but not in effect everywhere yet")))]
            pub async fn delete(
                operations: Operations,
                path: Path,
                condition: Precondition,
                _: Params<Nothing>,
            ) -> Answer<StatusCode> {
                let deleted = operations.delete_rule((RuleKind::$Rule, path.name("name")?), &condition).await?;
                Ok(status_if(deleted.is_in_effect, StatusCode::NO_CONTENT))
            }
        }
    };
}

routes_of!(
    calendars,
    Calendar,
    "/calendars",
    "/calendars/{name}",
    ["list_calendars", "get_calendar", "put_calendar", "delete_calendar"]
);
routes_of!(pools, Pool, "/pools", "/pools/{name}", ["list_pools", "get_pool", "put_pool", "delete_pool"]);
routes_of!(
    blackouts,
    Blackout,
    "/blackouts",
    "/blackouts/{name}",
    ["list_blackouts", "get_blackout", "put_blackout", "delete_blackout"]
);
