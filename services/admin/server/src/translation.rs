//! Gives a refusal in the language that the request asks for.

use axum::extract::Request;
use axum::http::header::CONTENT_LENGTH;
use axum::middleware::Next;
use axum::response::Response;
use jetjob_api::Problem;
use jetjob_jetstream::to_json;
use jetjob_messages::{Lang, in_chinese};

use crate::extract::accepted_lang;

pub async fn translate_problem(request: Request, next: Next) -> Response {
    let lang = accepted_lang(request.headers());
    let mut response = next.run(request).await;
    if let Some(mut problem) = response.extensions_mut().remove::<Problem>().filter(|_| lang == Lang::Zh) {
        for text in problem.errors.iter_mut().map(|error| &mut error.message).chain([&mut problem.detail]) {
            if let Some(chinese) = in_chinese(text) {
                *text = chinese;
            }
        }
        response.headers_mut().remove(CONTENT_LENGTH);
        *response.body_mut() = to_json(&problem).into();
    }
    response
}
