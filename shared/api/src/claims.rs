//! Claiming an offer, for the backend.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::coupon::claim::{self, ClaimIn};
use perks_core::coupon::redeem::Redeemed;
use perks_core::values::{OfferKey, UserId};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::Backend;
use crate::extract::{Command, Path};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new().routes(routes!(claim_offer))
}

/// Give a user an offer's reward. A repeat with the same `reference` returns the first result and gives nothing more.
#[utoipa::path(
    post, path = "/v1/users/{id}/offers/{key}/claim",
    request_body = ClaimIn, responses((status = OK, body = Redeemed)),
)]
async fn claim_offer(
    State(jobs): State<Jobs>,
    Path((id, key)): Path<(UserId, OfferKey)>,
    post: Command<Backend, ClaimIn>,
) -> Reply<Redeemed> {
    Ok(claim::claim(&jobs, &post.call, &id, &key, &post.body).await?.into())
}
