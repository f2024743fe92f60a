//! Webhook endpoints, and the notices that a user was given.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::ids::EndpointId;
use perks_core::notice::{self, PastNotice};
use perks_core::page::{Page, Paging};
use perks_core::values::UserId;
use perks_core::webhook::endpoint::{
    self, Endpoint, EndpointEdit, EndpointIn, EndpointWithSecret, ReplayIn,
};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Owner, Viewer};
use crate::extract::{Command, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(create_webhook))
        .routes(routes!(list_webhooks))
        .routes(routes!(get_webhook))
        .routes(routes!(edit_webhook))
        .routes(routes!(rotate_webhook_secret))
        .routes(routes!(test_webhook))
        .routes(routes!(replay_webhook))
        .routes(routes!(remove_webhook))
        .routes(routes!(list_notices))
}

/// Add an endpoint, which gets the events that are made from now on. Its secret is shown this once.
#[utoipa::path(
    post, path = "/v1/admin/webhooks",
    request_body = EndpointIn, responses((status = OK, body = EndpointWithSecret)),
)]
async fn create_webhook(
    State(jobs): State<Jobs>,
    post: Command<Owner, EndpointIn>,
) -> Reply<EndpointWithSecret> {
    Ok(endpoint::create(&jobs, &post.call, &post.body).await?.into())
}

/// List the endpoints, with how far behind each is and its last attempts.
#[utoipa::path(
    get, path = "/v1/admin/webhooks",
    params(Paging), responses((status = OK, body = Page<Endpoint>)),
)]
async fn list_webhooks(
    _: Owner,
    State(jobs): State<Jobs>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Endpoint>> {
    Ok(endpoint::list(&jobs.db, &paging).await?.into())
}

/// Get an endpoint.
#[utoipa::path(get, path = "/v1/admin/webhooks/{id}", responses((status = OK, body = Endpoint)))]
async fn get_webhook(
    _: Owner,
    State(jobs): State<Jobs>,
    Path(id): Path<EndpointId>,
) -> Reply<Endpoint> {
    Ok(endpoint::get(&jobs.db, id).await?.into())
}

/// Change, disable or enable an endpoint.
#[utoipa::path(
    put, path = "/v1/admin/webhooks/{id}",
    request_body = EndpointEdit, responses((status = OK, body = Endpoint)),
)]
async fn edit_webhook(
    State(jobs): State<Jobs>,
    Path(id): Path<EndpointId>,
    put: Command<Owner, EndpointEdit>,
) -> Reply<Endpoint> {
    Ok(endpoint::edit(&jobs, &put.call, id, &put.body).await?.into())
}

/// Give an endpoint a new secret. For 24 hours, requests are signed with the old one too.
#[utoipa::path(
    post, path = "/v1/admin/webhooks/{id}/rotate-secret",
    responses((status = OK, body = EndpointWithSecret)),
)]
async fn rotate_webhook_secret(
    State(jobs): State<Jobs>,
    Path(id): Path<EndpointId>,
    post: Command<Owner>,
) -> Reply<EndpointWithSecret> {
    Ok(endpoint::rotate_secret(&jobs, &post.call, id).await?.into())
}

/// Send a `webhook.test` event. Its outcome appears among the endpoint's attempts.
#[utoipa::path(
    post, path = "/v1/admin/webhooks/{id}/test",
    responses((status = OK, body = Endpoint)),
)]
async fn test_webhook(
    State(jobs): State<Jobs>,
    Path(id): Path<EndpointId>,
    post: Command<Owner>,
) -> Reply<Endpoint> {
    Ok(endpoint::send_test(&jobs, &post.call, id).await?.into())
}

/// Deliver every event from a point in time, and enable the endpoint.
#[utoipa::path(
    post, path = "/v1/admin/webhooks/{id}/replay",
    request_body = ReplayIn, responses((status = OK, body = Endpoint)),
)]
async fn replay_webhook(
    State(jobs): State<Jobs>,
    Path(id): Path<EndpointId>,
    post: Command<Owner, ReplayIn>,
) -> Reply<Endpoint> {
    Ok(endpoint::replay(&jobs, &post.call, id, &post.body).await?.into())
}

/// Remove an endpoint.
#[utoipa::path(
    post, path = "/v1/admin/webhooks/{id}/remove",
    responses((status = OK, body = Endpoint)),
)]
async fn remove_webhook(
    State(jobs): State<Jobs>,
    Path(id): Path<EndpointId>,
    post: Command<Owner>,
) -> Reply<Endpoint> {
    Ok(endpoint::remove(&jobs, &post.call, id).await?.into())
}

/// List a user's expiry notices, latest expiry date first.
#[utoipa::path(
    get, path = "/v1/admin/users/{id}/notices",
    params(Paging), responses((status = OK, body = Page<PastNotice>)),
)]
async fn list_notices(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<PastNotice>> {
    Ok(notice::of_user(&jobs.db, &id, &paging).await?.into())
}
