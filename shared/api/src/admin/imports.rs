//! Bulk loads. Each request is one piece, stored whole or not at all, and safe to repeat.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::access::billing::{self, UserRow};
use perks_core::access::payments::{self, PaymentRow};
use perks_core::subscription::{self, SubscriptionRow};
use perks_core::values::{Imported, Piece};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::Operator;
use crate::extract::Command;
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(import_users))
        .routes(routes!(import_payments))
        .routes(routes!(import_subscriptions))
}

/// Import users.
#[utoipa::path(
    post, path = "/v1/admin/imports/users",
    request_body = Piece<UserRow>, responses((status = OK, body = Imported)),
)]
async fn import_users(
    State(jobs): State<Jobs>,
    post: Command<Operator, Piece<UserRow>>,
) -> Reply<Imported> {
    Ok(billing::import(&jobs.db, &post.call, post.body).await?.into())
}

/// Import payments, creating their users.
#[utoipa::path(
    post, path = "/v1/admin/imports/payments",
    request_body = Piece<PaymentRow>, responses((status = OK, body = Imported)),
)]
async fn import_payments(
    State(jobs): State<Jobs>,
    post: Command<Operator, Piece<PaymentRow>>,
) -> Reply<Imported> {
    Ok(payments::import(&jobs.db, &post.call, post.body).await?.into())
}

/// Import subscriptions, creating their users.
#[utoipa::path(
    post, path = "/v1/admin/imports/subscriptions",
    request_body = Piece<SubscriptionRow>, responses((status = OK, body = Imported)),
)]
async fn import_subscriptions(
    State(jobs): State<Jobs>,
    post: Command<Operator, Piece<SubscriptionRow>>,
) -> Reply<Imported> {
    Ok(subscription::import(&jobs.db, &post.call, post.body).await?.into())
}
