//! Subscriptions and deferrals, for staff.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::connector::trouble::{self, BillingTrouble, KeptWebhook, TroubledDeferral};
use perks_core::connector::{self, DeferralPreview, PreviewQuery};
use perks_core::page::{Page, Paging};
use perks_core::subscription::{self, Subscription};
use perks_core::values::UserId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Operator, Viewer};
use crate::extract::{Command, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(list_users_subscriptions))
        .routes(routes!(preview_deferrals))
        .routes(routes!(count_trouble))
        .routes(routes!(list_troubled_deferrals))
        .routes(routes!(list_kept_webhooks))
        .routes(routes!(dismiss_trouble))
}

/// List a user's subscriptions, with their deferrals.
#[utoipa::path(
    get, path = "/v1/admin/users/{id}/subscriptions",
    params(Paging), responses((status = OK, body = Page<Subscription>)),
)]
async fn list_users_subscriptions(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Subscription>> {
    Ok(subscription::of_user(&jobs.db, &id, &paging).await?.into())
}

/// Count the charges that the connectors would move if `defer_charges` were on.
#[utoipa::path(
    get, path = "/v1/admin/deferrals/preview",
    params(PreviewQuery), responses((status = OK, body = DeferralPreview)),
)]
async fn preview_deferrals(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(query): Query<PreviewQuery>,
) -> Reply<DeferralPreview> {
    Ok(connector::preview(&jobs.db, &query).await?.into())
}

/// Count the deferrals and webhooks that need attention.
#[utoipa::path(get, path = "/v1/admin/billing/trouble", responses((status = OK, body = BillingTrouble)))]
async fn count_trouble(_: Viewer, State(jobs): State<Jobs>) -> Reply<BillingTrouble> {
    Ok(trouble::count(&jobs.db).await?.into())
}

/// List the deferrals that were refused or are stuck.
#[utoipa::path(
    get, path = "/v1/admin/billing/deferrals",
    params(Paging), responses((status = OK, body = Page<TroubledDeferral>)),
)]
async fn list_troubled_deferrals(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(paging): Query<Paging>,
) -> Reply<Page<TroubledDeferral>> {
    Ok(trouble::deferrals(&jobs.db, &paging).await?.into())
}

/// List the webhooks that could not be understood, oldest first and at most ten to a page.
#[utoipa::path(
    get, path = "/v1/admin/billing/webhooks",
    params(Paging), responses((status = OK, body = Page<KeptWebhook>)),
)]
async fn list_kept_webhooks(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(paging): Query<Paging>,
) -> Reply<Page<KeptWebhook>> {
    Ok(trouble::webhooks(&jobs.db, &paging).await?.into())
}

/// Dismiss refused deferrals and unreadable provider webhooks, so that they no longer count as needing attention.
#[utoipa::path(post, path = "/v1/admin/billing/dismiss", responses((status = OK, body = BillingTrouble)))]
async fn dismiss_trouble(
    State(jobs): State<Jobs>,
    post: Command<Operator>,
) -> Reply<BillingTrouble> {
    Ok(trouble::dismiss(&jobs.db, &post.call).await?.into())
}
