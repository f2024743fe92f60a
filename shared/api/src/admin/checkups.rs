//! Checking a deployed stack, for `perks doctor`.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::checkup::{self, Checkup, CheckupIn, CheckupStarted};
use perks_core::ids::CheckupId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::Owner;
use crate::extract::{IdempotencyKey, Once, Path};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new().routes(routes!(start_checkup)).routes(routes!(get_checkup))
}

/// Send a probe through each queue, each kind of schedule and the courier. No user is touched.
#[utoipa::path(
    post, path = "/v1/admin/checkups",
    params(IdempotencyKey), request_body = CheckupIn, responses((status = OK, body = CheckupStarted)),
)]
async fn start_checkup(
    State(jobs): State<Jobs>,
    post: Once<Owner, CheckupIn>,
) -> Reply<CheckupStarted> {
    Ok(checkup::start(&jobs, &post.call, post.body).await?.into())
}

/// Get the result of each check so far, and the mend for each that failed.
#[utoipa::path(get, path = "/v1/admin/checkups/{id}", responses((status = OK, body = Checkup)))]
async fn get_checkup(
    _: Owner,
    State(jobs): State<Jobs>,
    Path(id): Path<CheckupId>,
) -> Reply<Checkup> {
    Ok(checkup::get(&jobs, id).await?.into())
}
