//! What the host's backend reports and asks.

use axum::extract::State;
use perks_core::Db;
use perks_core::access::billing::{self, UserIn};
use perks_core::access::payments::{self, Payment, PaymentIn};
use perks_core::access::{self, AccessStatus};
use perks_core::values::{Reference, UserId};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::Backend;
use crate::extract::{Command, Path};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Db> {
    OpenApiRouter::new()
        .routes(routes!(put_user))
        .routes(routes!(put_payment))
        .routes(routes!(get_tier))
        .routes(routes!(echo_id))
}

/// Report a user's billing facts, creating the user if need be.
#[utoipa::path(put, path = "/v1/users/{id}", request_body = UserIn, responses((status = OK, body = AccessStatus)))]
async fn put_user(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    put: Command<Backend, UserIn>,
) -> Reply<AccessStatus> {
    Ok(billing::put(&db, &put.call, &id, &put.body).await?.into())
}

/// Report a payment, or a change to one.
#[utoipa::path(put, path = "/v1/payments/{id}", request_body = PaymentIn, responses((status = OK, body = Payment)))]
async fn put_payment(
    State(db): State<Db>,
    Path(id): Path<Reference>,
    put: Command<Backend, PaymentIn>,
) -> Reply<Payment> {
    Ok(payments::put(&db, &put.call, &id, &put.body).await?.into())
}

/// Get a user's tier.
#[utoipa::path(get, path = "/v1/users/{id}/tier", responses((status = OK, body = AccessStatus)))]
async fn get_tier(_: Backend, State(db): State<Db>, Path(id): Path<UserId>) -> Reply<AccessStatus> {
    Ok(access::tier(&db, &id).await?.into())
}

#[derive(serde::Serialize, utoipa::ToSchema)]
struct Echo {
    user_id: UserId,
}

/// Show the id as Perks received it, to check how a client or a gateway spells it. No user is read or created.
#[utoipa::path(get, path = "/v1/users/{id}/echo", responses((status = OK, body = Echo)))]
async fn echo_id(_: Backend, Path(user_id): Path<UserId>) -> Reply<Echo> {
    Ok(Echo { user_id }.into())
}
