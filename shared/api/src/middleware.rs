//! What every request passes through before it is routed.

use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use perks_core::limits;
use tokio::time::{Instant, timeout_at};
use tower::ServiceExt;

use crate::ids_in_paths;
use crate::problem::Problem;

/// When a request's function will be stopped, if that is known. It goes in the request's extensions.
#[derive(Clone, Copy)]
pub struct Deadline(pub Instant);

/// Makes routes ready to serve. Add it last.
pub fn complete(routes: Router) -> Router {
    let no_route = async || Problem::new(StatusCode::NOT_FOUND, "not_found", "no such route");
    Router::new().fallback(enter).with_state(routes.fallback(no_route).with_state(()))
}

/// At the deadline the work is dropped. That closes its connection, so the database stops the query.
async fn enter(State(routes): State<Router>, mut request: Request) -> Response {
    if let Err(error) = ids_in_paths::resolve(request.uri_mut()) {
        return Problem::from(error).into_response();
    }
    let usual = Instant::now() + Duration::from_secs(limits::REQUEST_SECONDS);
    let deadline = request.extensions().get().map_or(usual, |Deadline(at)| usual.min(*at));
    timeout_at(deadline, routes.oneshot(request)).await.map_or_else(
        |_| {
            tracing::error!(metric = "ApiErrors", "a request ran out of time");
            Problem::out_of_time().into_response()
        },
        IntoResponse::into_response,
    )
}
