//! Answering for one user, and support gifts.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::access::payments::{self, UsersPayment};
use perks_core::access::users::{self, Profile, UserSummary};
use perks_core::coupon::refused::{self, RefusedCode};
use perks_core::gift::{self, Gift, GiftId, GiftIn};
use perks_core::history::{self, Event};
use perks_core::page::{Page, Paging};
use perks_core::search::{self, Found, SearchIn};
use perks_core::values::{Name, Reason, UserId};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Support, Viewer};
use crate::extract::{Command, IdempotencyKey, Once, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(search_users))
        .routes(routes!(search_everything))
        .routes(routes!(get_user))
        .routes(routes!(list_users_payments))
        .routes(routes!(list_refused_codes))
        .routes(routes!(get_history))
        .routes(routes!(give_gift))
        .routes(routes!(get_gift))
        .routes(routes!(revoke_gift))
}

/// Search users by the start of their id or label.
#[utoipa::path(
    get, path = "/v1/admin/users",
    params(Search, Paging), responses((status = OK, body = Page<UserSummary>)),
)]
async fn search_users(
    reader: Viewer,
    State(jobs): State<Jobs>,
    Query(search): Query<Search>,
    Query(paging): Query<Paging>,
) -> Reply<Page<UserSummary>> {
    reader.log(&jobs.db, "users.read", "").await?;
    Ok(users::search(&jobs.db, search.q.as_ref(), &paging).await?.into())
}

/// Search users, orders, payments, codes, campaigns, batches and offers. It is a POST to keep codes out of URLs.
#[utoipa::path(post, path = "/v1/admin/search", request_body = SearchIn, responses((status = OK, body = Found)))]
async fn search_everything(
    State(jobs): State<Jobs>,
    post: Command<Viewer, SearchIn>,
) -> Reply<Found> {
    Ok(search::search(&jobs.db, &post.call, post.caller.visibility(), post.body).await?.into())
}

/// List a user's payments, newest first.
#[utoipa::path(get, path = "/v1/admin/users/{id}/payments", params(Paging), responses((status = OK, body = Page<UsersPayment>)))]
async fn list_users_payments(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<UsersPayment>> {
    Ok(payments::of_user(&jobs.db, &id, &paging).await?.into())
}

/// List the last 20 codes that a user was refused, and why.
#[utoipa::path(get, path = "/v1/admin/users/{id}/refused-codes", responses((status = OK, body = Page<RefusedCode>)))]
async fn list_refused_codes(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
) -> Reply<Page<RefusedCode>> {
    Ok(refused::of_user(&jobs.db, &id).await?.into())
}

/// Get a user's tier and what it comes from.
#[utoipa::path(get, path = "/v1/admin/users/{id}", responses((status = OK, body = Profile)))]
async fn get_user(_: Viewer, State(jobs): State<Jobs>, Path(id): Path<UserId>) -> Reply<Profile> {
    Ok(users::profile(&jobs.db, &id).await?.into())
}

/// List everything that happened to a user, newest first.
#[utoipa::path(
    get, path = "/v1/admin/users/{id}/history",
    params(Paging), responses((status = OK, body = Page<Event>)),
)]
async fn get_history(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Event>> {
    Ok(history::of_user(&jobs.db, &id, &paging).await?.into())
}

/// Give a known user a support gift.
#[utoipa::path(
    post, path = "/v1/admin/users/{id}/gifts",
    params(IdempotencyKey), request_body = GiftIn, responses((status = OK, body = Gift)),
)]
async fn give_gift(
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    post: Once<Support, GiftIn>,
) -> Reply<Gift> {
    Ok(gift::give_one(&jobs, &post.call, &id, &post.body).await?.into())
}

/// Get a gift.
#[utoipa::path(get, path = "/v1/admin/gifts/{id}", responses((status = OK, body = Gift)))]
async fn get_gift(_: Viewer, State(jobs): State<Jobs>, Path(id): Path<GiftId>) -> Reply<Gift> {
    Ok(gift::get(&jobs.db, id).await?.into())
}

/// Take back what is unused of a support gift, or of one user's grant.
#[utoipa::path(
    post, path = "/v1/admin/gifts/{id}/revoke",
    request_body = Reason, responses((status = OK, body = Gift)),
)]
async fn revoke_gift(
    State(jobs): State<Jobs>,
    Path(id): Path<GiftId>,
    post: Command<Support, Reason>,
) -> Reply<Gift> {
    Ok(gift::revoke_one(&jobs.db, &post.call, id, &post.body).await?.into())
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    #[param(value_type = Option<String>, min_length = 1)]
    q: Option<Name>,
}
