//! Subscriptions and deferrals, for the host's backend.

use axum::extract::State;
use perks_core::Db;
use perks_core::access::AccessStatus;
use perks_core::ids::DeferralId;
use perks_core::page::{Page, Paging};
use perks_core::subscription::{
    self, Deferral, DeferralIn, Due, DueQuery, Subscription, SubscriptionIn,
};
use perks_core::values::{Reference, UserId};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::Backend;
use crate::extract::{Command, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Db> {
    OpenApiRouter::new()
        .routes(routes!(put_subscription))
        .routes(routes!(list_subscriptions))
        .routes(routes!(list_due))
        .routes(routes!(create_deferral))
        .routes(routes!(confirm_deferral))
        .routes(routes!(cancel_deferral))
}

/// Report a subscription, creating the user if need be.
#[utoipa::path(
    put, path = "/v1/users/{id}/subscriptions/{sub}",
    request_body = SubscriptionIn, responses((status = OK, body = AccessStatus)),
)]
async fn put_subscription(
    State(db): State<Db>,
    Path((user, id)): Path<(UserId, Reference)>,
    put: Command<Backend, SubscriptionIn>,
) -> Reply<AccessStatus> {
    Ok(subscription::put(&db, &put.call, &user, &id, &put.body).await?.into())
}

/// List a user's subscriptions, with their deferrals.
#[utoipa::path(
    get, path = "/v1/users/{id}/subscriptions",
    params(Paging), responses((status = OK, body = Page<Subscription>)),
)]
async fn list_subscriptions(
    _: Backend,
    State(db): State<Db>,
    Path(user): Path<UserId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Subscription>> {
    Ok(subscription::of_user(&db, &user, &paging).await?.into())
}

/// List the subscriptions that you bill yourself, and should now charge.
#[utoipa::path(
    get, path = "/v1/subscriptions/due",
    params(DueQuery, Paging), responses((status = OK, body = Page<Due>)),
)]
async fn list_due(
    reader: Backend,
    State(db): State<Db>,
    Query(query): Query<DueQuery>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Due>> {
    reader.log_if_staff(&db, "subscriptions.read").await?;
    Ok(subscription::due(&db, &query, &paging).await?.into())
}

/// Reserve free time to postpone a provider's next charge. If a deferral is already pending, it is returned instead.
#[utoipa::path(
    post, path = "/v1/users/{id}/subscriptions/{sub}/deferrals",
    request_body = DeferralIn, responses((status = OK, body = Deferral)),
)]
async fn create_deferral(
    State(db): State<Db>,
    Path((user, id)): Path<(UserId, Reference)>,
    post: Command<Backend, DeferralIn>,
) -> Reply<Deferral> {
    Ok(subscription::defer(&db, &post.call, &user, &id, &post.body).await?.into())
}

/// Confirm a deferral, once the provider has postponed the charge.
#[utoipa::path(post, path = "/v1/deferrals/{id}/confirm", responses((status = OK, body = Deferral)))]
async fn confirm_deferral(
    State(db): State<Db>,
    Path(id): Path<DeferralId>,
    post: Command<Backend>,
) -> Reply<Deferral> {
    Ok(subscription::confirm(&db, &post.call, id).await?.into())
}

/// Cancel a deferral whose charge was not postponed. The user gets the reserved free time back.
#[utoipa::path(post, path = "/v1/deferrals/{id}/cancel", responses((status = OK, body = Deferral)))]
async fn cancel_deferral(
    State(db): State<Db>,
    Path(id): Path<DeferralId>,
    post: Command<Backend>,
) -> Reply<Deferral> {
    Ok(subscription::cancel(&db, &post.call, id).await?.into())
}
