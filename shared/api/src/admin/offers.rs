//! Offers, as staff define and follow them.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::approval::ApprovalIn;
use perks_core::coupon::offer::{self, Offer, OfferEdit, OfferIn};
use perks_core::coupon::recall::{self, RecallIn, Recalled};
use perks_core::ids::BatchId;
use perks_core::long_read::InPieces;
use perks_core::page::{Page, Paging};
use perks_core::results::{self, Results};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Operator, Viewer};
use crate::extract::{Command, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(create_offer))
        .routes(routes!(list_offers))
        .routes(routes!(get_offer))
        .routes(routes!(edit_offer))
        .routes(routes!(get_offer_results))
        .routes(routes!(approve_offer))
        .routes(routes!(revoke_offer))
}

/// Create an offer, which the backend can then claim for a user.
#[utoipa::path(post, path = "/v1/admin/offers", request_body = OfferIn, responses((status = OK, body = Offer)))]
async fn create_offer(State(jobs): State<Jobs>, post: Command<Operator, OfferIn>) -> Reply<Offer> {
    Ok(offer::create(&jobs.db, &post.call, &post.body).await?.into())
}

/// List offers, newest first.
#[utoipa::path(get, path = "/v1/admin/offers", params(Paging), responses((status = OK, body = Page<Offer>)))]
async fn list_offers(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Offer>> {
    Ok(offer::list(&jobs.db, &paging).await?.into())
}

/// Get an offer, and how often it has been claimed.
#[utoipa::path(get, path = "/v1/admin/offers/{id}", responses((status = OK, body = Offer)))]
async fn get_offer(_: Viewer, State(jobs): State<Jobs>, Path(id): Path<BatchId>) -> Reply<Offer> {
    Ok(offer::get(&jobs.db, id).await?.into())
}

/// Change an offer's title, budget or dates.
#[utoipa::path(put, path = "/v1/admin/offers/{id}", request_body = OfferEdit, responses((status = OK, body = Offer)))]
async fn edit_offer(
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    put: Command<Operator, OfferEdit>,
) -> Reply<Offer> {
    Ok(offer::edit(&jobs.db, &put.call, id, put.body).await?.into())
}

/// Get what became of the rewards that an offer gave.
#[utoipa::path(get, path = "/v1/admin/offers/{id}/results", params(InPieces), responses((status = OK, body = Results)))]
async fn get_offer_results(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    Query(pieces): Query<InPieces>,
) -> Reply<Results> {
    Ok(results::of_batch(&jobs.db, offer::get(&jobs.db, id).await?.id, &pieces).await?.into())
}

/// Approve an offer that another key made or last changed.
#[utoipa::path(post, path = "/v1/admin/offers/{id}/approve", request_body = ApprovalIn, responses((status = OK, body = Offer)))]
async fn approve_offer(
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    post: Command<Operator, ApprovalIn>,
) -> Reply<Offer> {
    Ok(offer::approve(&jobs.db, &post.call, id, post.body).await?.into())
}

/// Stop an offer for good. The scope `all` also takes back whatever is unused of what it gave.
#[utoipa::path(post, path = "/v1/admin/offers/{id}/revoke", request_body = RecallIn, responses((status = OK, body = Recalled)))]
async fn revoke_offer(
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    post: Command<Operator, RecallIn>,
) -> Reply<Recalled> {
    Ok(recall::recall_batch(&jobs, &post.call, offer::get(&jobs.db, id).await?.id, &post.body)
        .await?
        .into())
}
