//! A checkout's calls, and a user's own view of their points.

use axum::extract::State;
use perks_core::Db;
use perks_core::page::{Page, Paging};
use perks_core::points::checkout::{self, Refund, RefundIn, SpendIn, Spent};
use perks_core::points::earning::{self, ClawbackIn, ConfirmIn, EarnIn};
use perks_core::points::holding::{self, CaptureIn, Held, HoldIn, ReleaseIn};
use perks_core::points::reads::{self, Balance, LiveLot, SetAside};
use perks_core::points::{LedgerEntry, OwnEntry, WalletTotals};
use perks_core::values::UserId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{AppUser, Backend};
use crate::extract::{Command, IdempotencyKey, Once, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Db> {
    OpenApiRouter::new()
        .routes(routes!(get_balance))
        .routes(routes!(list_lots))
        .routes(routes!(list_entries))
        .routes(routes!(earn_points))
        .routes(routes!(spend_points))
        .routes(routes!(hold_points))
        .routes(routes!(capture_points))
        .routes(routes!(release_points))
        .routes(routes!(confirm_points))
        .routes(routes!(list_set_aside))
        .routes(routes!(refund_points))
        .routes(routes!(claw_back_points))
        .routes(routes!(get_my_balance))
        .routes(routes!(list_my_lots))
        .routes(routes!(list_my_entries))
}

/// Get a user's balance.
#[utoipa::path(get, path = "/v1/users/{id}/points", responses((status = OK, body = Balance)))]
async fn get_balance(_: Backend, State(db): State<Db>, Path(id): Path<UserId>) -> Reply<Balance> {
    Ok(reads::balance(&db, &id).await?.into())
}

/// List a user's live lots, in spending order.
#[utoipa::path(
    get, path = "/v1/users/{id}/points/lots",
    params(Paging), responses((status = OK, body = Page<LiveLot>)),
)]
async fn list_lots(
    _: Backend,
    State(db): State<Db>,
    Path(id): Path<UserId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<LiveLot>> {
    Ok(reads::lots(&db, &id, &paging).await?.into())
}

/// List a user's ledger, newest first.
#[utoipa::path(
    get, path = "/v1/users/{id}/points/ledger",
    params(Paging), responses((status = OK, body = Page<LedgerEntry>)),
)]
async fn list_entries(
    _: Backend,
    State(db): State<Db>,
    Path(id): Path<UserId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<LedgerEntry>> {
    Ok(reads::ledger(&db, &id, &paging).await?.into())
}

/// Add points, either spendable at once or pending until later. New points first repay any debt that the user has.
#[utoipa::path(
    post, path = "/v1/users/{id}/points/earn",
    params(IdempotencyKey), request_body = EarnIn, responses((status = OK, body = WalletTotals)),
)]
async fn earn_points(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    post: Once<Backend, EarnIn>,
) -> Reply<WalletTotals> {
    Ok(earning::earn(&db, &post.call, &id, &post.body).await?.into())
}

/// Spend points on an order, soonest expiry first.
#[utoipa::path(
    post, path = "/v1/users/{id}/points/spend",
    params(IdempotencyKey), request_body = SpendIn, responses((status = OK, body = Spent)),
)]
async fn spend_points(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    post: Once<Backend, SpendIn>,
) -> Reply<Spent> {
    Ok(checkout::spend(&db, &post.call, &id, &post.body).await?.into())
}

/// Set points aside for an order, while its card is charged.
#[utoipa::path(
    post, path = "/v1/users/{id}/points/hold",
    params(IdempotencyKey), request_body = HoldIn, responses((status = OK, body = Held)),
)]
async fn hold_points(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    post: Once<Backend, HoldIn>,
) -> Reply<Held> {
    Ok(holding::hold(&db, &post.call, &id, &post.body).await?.into())
}

/// Spend all or part of an order's hold, and release the rest.
#[utoipa::path(
    post, path = "/v1/users/{id}/points/capture",
    params(IdempotencyKey), request_body = CaptureIn, responses((status = OK, body = Spent)),
)]
async fn capture_points(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    post: Once<Backend, CaptureIn>,
) -> Reply<Spent> {
    Ok(holding::capture(&db, &post.call, &id, &post.body).await?.into())
}

/// Release an order's hold, returning its points to the user's balance.
#[utoipa::path(
    post, path = "/v1/users/{id}/points/release",
    request_body = ReleaseIn, responses((status = OK, body = WalletTotals)),
)]
async fn release_points(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    post: Command<Backend, ReleaseIn>,
) -> Reply<WalletTotals> {
    Ok(holding::release(&db, &post.call, &id, &post.body).await?.into())
}

/// Make an order's pending points spendable.
#[utoipa::path(
    post, path = "/v1/users/{id}/points/confirm",
    request_body = ConfirmIn, responses((status = OK, body = WalletTotals)),
)]
async fn confirm_points(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    post: Command<Backend, ConfirmIn>,
) -> Reply<WalletTotals> {
    Ok(earning::confirm(&db, &post.call, &id, &post.body).await?.into())
}

/// List a user's open holds and pending points.
#[utoipa::path(get, path = "/v1/users/{id}/points/set-aside", responses((status = OK, body = SetAside)))]
async fn list_set_aside(
    _: Backend,
    State(db): State<Db>,
    Path(id): Path<UserId>,
) -> Reply<SetAside> {
    Ok(reads::set_aside(&db, &id).await?.into())
}

/// Refund the points that an order spent. They keep their original expiry dates.
#[utoipa::path(
    post, path = "/v1/users/{id}/points/refund",
    params(IdempotencyKey), request_body = RefundIn, responses((status = OK, body = Refund)),
)]
async fn refund_points(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    post: Once<Backend, RefundIn>,
) -> Reply<Refund> {
    Ok(checkout::refund(&db, &post.call, &id, &post.body).await?.into())
}

/// Take back what an order earned. What has been spent becomes debt.
#[utoipa::path(
    post, path = "/v1/users/{id}/points/clawback",
    params(IdempotencyKey), request_body = ClawbackIn, responses((status = OK, body = WalletTotals)),
)]
async fn claw_back_points(
    State(db): State<Db>,
    Path(id): Path<UserId>,
    post: Once<Backend, ClawbackIn>,
) -> Reply<WalletTotals> {
    Ok(earning::claw_back(&db, &post.call, &id, &post.body).await?.into())
}

/// Get my balance.
#[utoipa::path(get, path = "/v1/me/points", responses((status = OK, body = Balance)))]
async fn get_my_balance(AppUser(me): AppUser, State(db): State<Db>) -> Reply<Balance> {
    Ok(reads::balance(&db, &me).await?.into())
}

/// List my live lots, in spending order.
#[utoipa::path(
    get, path = "/v1/me/points/lots",
    params(Paging), responses((status = OK, body = Page<LiveLot>)),
)]
async fn list_my_lots(
    AppUser(me): AppUser,
    State(db): State<Db>,
    Query(paging): Query<Paging>,
) -> Reply<Page<LiveLot>> {
    Ok(reads::lots(&db, &me, &paging).await?.into())
}

/// List my ledger, newest first.
#[utoipa::path(
    get, path = "/v1/me/points/ledger",
    params(Paging), responses((status = OK, body = Page<OwnEntry>)),
)]
async fn list_my_entries(
    AppUser(me): AppUser,
    State(db): State<Db>,
    Query(paging): Query<Paging>,
) -> Reply<Page<OwnEntry>> {
    Ok(reads::ledger(&db, &me, &paging).await?.map(OwnEntry::from).into())
}
