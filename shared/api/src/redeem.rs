//! Redeeming a code, for the backend and for the app.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::coupon::redeem::{self, CodeIn, Redeemed};
use perks_core::values::UserId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{AppUser, Backend};
use crate::extract::{Command, Path};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new().routes(routes!(redeem_code)).routes(routes!(redeem_my_code))
}

/// Redeem a code for a user. If that user has already redeemed the code, this succeeds and gives nothing more.
#[utoipa::path(
    post, path = "/v1/users/{id}/coupons/redeem",
    request_body = CodeIn, responses((status = OK, body = Redeemed)),
)]
async fn redeem_code(
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    post: Command<Backend, CodeIn>,
) -> Reply<Redeemed> {
    Ok(redeem::redeem(&jobs, &post.call, &id, &post.body.code).await?.into())
}

/// Redeem a code for myself.
#[utoipa::path(
    post, path = "/v1/me/coupons/redeem",
    request_body = CodeIn, responses((status = OK, body = Redeemed)),
)]
async fn redeem_my_code(
    State(jobs): State<Jobs>,
    post: Command<AppUser, CodeIn>,
) -> Reply<Redeemed> {
    Ok(redeem::redeem(&jobs, &post.call, &post.caller.0, &post.body.code).await?.into())
}
