//! Erasing a user, and merging two.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::erasure::{self, DryRun, Forfeited};
use perks_core::merge::{self, MergeIn, Merged};
use perks_core::values::UserId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::Backend;
use crate::extract::{Command, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new().routes(routes!(erase_user)).routes(routes!(merge_users))
}

/// Erase a user. They forfeit what they hold, and their id is free for a new user.
#[utoipa::path(delete, path = "/v1/users/{id}", params(DryRun), responses((status = OK, body = Forfeited)))]
async fn erase_user(
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    Query(dry_run): Query<DryRun>,
    delete: Command<Backend>,
) -> Reply<Forfeited> {
    Ok(erasure::erase(&jobs.db, &delete.call, &id, dry_run).await?.into())
}

/// Move everything that another user holds to this one.
#[utoipa::path(post, path = "/v1/users/{id}/merge", request_body = MergeIn, responses((status = OK, body = Merged)))]
async fn merge_users(
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    post: Command<Backend, MergeIn>,
) -> Reply<Merged> {
    Ok(merge::merge(&jobs, &post.call, &id, &post.body).await?.into())
}
