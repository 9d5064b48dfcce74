//! Tasks: future runs of a job, under the caller's keys.

use axum::Json;
use axum::http::StatusCode;
use jetjob_admin_control::{Failure, Operations, no_such_task, off_thread};
use jetjob_api::{Page, TaskRequest, TaskView, TasksRequest};
use jetjob_protocol::limits::LIST_ITEMS;
use jetjob_protocol::requests::{NewTask, Task, TaskStatus};
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use crate::answers::{all, created_if};
use crate::extract::{self, Body, Nothing, Params, Path};
use crate::rejection::Answer;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    #[param(value_type = Option<u32>)]
    limit: Option<String>,
    cursor: Option<String>,
}

fn too_late(Task { key, run_id, .. }: &Task) -> Failure {
    let detail = format!("the task {key:?} has fired already, as run {}", run_id.unwrap_or_default());
    Failure::new(StatusCode::CONFLICT, "already_fired", detail)
}

/// List a job's pending tasks, soonest first
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/tasks", operation_id = "list_tasks", params(Paging),
    responses((status = 200, description = "A page of tasks", body = Page<Task>)))]
pub async fn list(operations: Operations, path: Path, Params(query): Params<Paging>) -> Answer<Json<Page<Task>>> {
    let limit = extract::limit(query.limit.as_deref(), 100, LIST_ITEMS)?;
    Ok(Json(operations.tasks(&path.job()?, query.cursor.as_deref(), limit).await?))
}

/// Set or cancel many tasks
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/tasks", operation_id = "change_tasks", request_body = TasksRequest,
    responses((status = 200, description = "Each as it is now, in order. `fired` means too late", body = Page<Task>)))]
pub async fn change(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Json<Page<Task>>> {
    let read = off_thread(move || {
        let (TasksRequest { cancel, .. }, tasks) = body.with_typed_list::<_, TaskRequest>("tasks")?;
        match tasks.is_empty() || cancel.is_empty() {
            true => Ok((Vec::from_iter(tasks.into_iter().map(NewTask::from)), cancel)),
            false => Err(Failure::field("cancel", "does not go with `tasks`; send two requests")),
        }
    });
    Ok(all(match read.await {
        Ok((_, keys)) if !keys.is_empty() => operations.cancel_tasks(&path.job()?, keys, Uuid::new_v4()).await?,
        read => {
            let outcomes = operations.set_tasks(&path.job()?, read.map(|(tasks, _)| tasks), Uuid::new_v4()).await?;
            outcomes.into_iter().map(|(task, _)| task).collect()
        }
    }))
}

/// Read a task
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/tasks/{key}", operation_id = "get_task",
    responses((status = 200, description = "The task", body = TaskView)))]
pub async fn get(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Json<TaskView>> {
    Ok(Json(operations.task(&path.job()?, path.text("key")).await?))
}

/// Set a task, or move one that is pending
#[utoipa::path(put, path = "/apps/{app}/jobs/{name}/tasks/{key}", operation_id = "put_task", request_body = TaskRequest,
    responses(
        (status = 200, description = "It was pending, or has fired for this very time", body = Task),
        (status = 201, description = "It is new", body = Task)))]
pub async fn put(
    operations: Operations,
    path: Path,
    _: Params<Nothing>,
    body: Body,
) -> Answer<(StatusCode, Json<Task>)> {
    let key = path.text("key");
    let asked = body.required().and_then(|request: TaskRequest| match request.key.is_empty() || request.key == key {
        true => Ok(NewTask { key: key.into(), ..request.into() }),
        false => Err(Failure::field("key", format!("differs from the path, which says {key}"))),
    });
    let NewTask { at, params, .. } = asked.as_ref().cloned().unwrap_or_default();
    match operations.set_tasks(&path.job()?, asked.map(|task| vec![task]), Uuid::new_v4()).await?.remove(0) {
        (task, _) if task.status == TaskStatus::Fired && task.at != at => Err(too_late(&task).into()),
        (task, _) if task.status == TaskStatus::Fired => Ok((StatusCode::OK, Json(task))),
        (task, is_new) => Ok((created_if(is_new), Json(Task { params, ..task }))),
    }
}

/// Cancel a task
#[utoipa::path(delete, path = "/apps/{app}/jobs/{name}/tasks/{key}", operation_id = "cancel_task",
    responses((status = 204, description = "It will never start")))]
pub async fn delete(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<StatusCode> {
    let job = path.job()?;
    let task = operations.cancel_tasks(&job, vec![path.text("key").into()], Uuid::new_v4()).await?.remove(0);
    match task.status {
        TaskStatus::Cancelled => Ok(StatusCode::NO_CONTENT),
        TaskStatus::Fired => Err(too_late(&task).into()),
        // Someone set it again at the same moment.
        TaskStatus::Pending => {
            Err(Failure::new(StatusCode::CONFLICT, "contended", "the task was set again meanwhile").into())
        }
        TaskStatus::Unknown => Err(no_such_task(&job, &task.key).into()),
    }
}
