//! Explaining and correcting points, and reports on them.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::ids::{EntryId, LotId};
use perks_core::job::JobReport;
use perks_core::long_read::InPieces;
use perks_core::page::{Page, Paging};
use perks_core::points::adjustment::{self, Adjusted, AdjustmentIn};
use perks_core::points::books::outstanding::{self, Outstanding};
use perks_core::points::books::statement::{self, Statement};
use perks_core::points::expiring::{self, Expiring};
use perks_core::points::feed::{self, Feed};
use perks_core::points::reads::{self, Balance, LiveLot};
use perks_core::points::trace::{self, LotTrace, OrderTrace};
use perks_core::points::{LedgerEntry, sweep};
use perks_core::time::Period;
use perks_core::values::{Days, Reason, Reference, UserId};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Operator, Support, Viewer};
use crate::extract::{Command, IdempotencyKey, Once, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(inspect_balance))
        .routes(routes!(inspect_lots))
        .routes(routes!(get_lot))
        .routes(routes!(trace_lot))
        .routes(routes!(trace_order))
        .routes(routes!(adjust_points))
        .routes(routes!(revoke_adjustment))
        .routes(routes!(get_outstanding))
        .routes(routes!(get_statement))
        .routes(routes!(list_expiring))
        .routes(routes!(read_ledger))
        .routes(routes!(start_sweep))
}

/// Get a user's balance, as staff.
#[utoipa::path(get, path = "/v1/admin/users/{id}/points", responses((status = OK, body = Balance)))]
async fn inspect_balance(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
) -> Reply<Balance> {
    Ok(reads::balance(&jobs.db, &id).await?.into())
}

/// List a user's live lots, as staff.
#[utoipa::path(
    get, path = "/v1/admin/users/{id}/points/lots",
    params(Paging), responses((status = OK, body = Page<LiveLot>)),
)]
async fn inspect_lots(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<LiveLot>> {
    Ok(reads::lots(&jobs.db, &id, &paging).await?.into())
}

/// Get one lot, live or not.
#[utoipa::path(
    get, path = "/v1/admin/users/{id}/points/lots/{lot}",
    responses((status = OK, body = LotTrace)),
)]
async fn get_lot(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path((id, lot)): Path<(UserId, LotId)>,
) -> Reply<LotTrace> {
    Ok(trace::lot(&jobs.db, &id, lot).await?.into())
}

/// List where a lot's points came from and went.
#[utoipa::path(
    get, path = "/v1/admin/users/{id}/points/lots/{lot}/entries",
    params(Paging), responses((status = OK, body = Page<LedgerEntry>)),
)]
async fn trace_lot(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path((id, lot)): Path<(UserId, LotId)>,
    Query(paging): Query<Paging>,
) -> Reply<Page<LedgerEntry>> {
    Ok(trace::lot_entries(&jobs.db, &id, lot, &paging).await?.into())
}

/// Get which lots an order used and got back.
#[utoipa::path(
    get, path = "/v1/admin/users/{id}/points/orders/{order}",
    responses((status = OK, body = OrderTrace)),
)]
async fn trace_order(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path((id, order)): Path<(UserId, Reference)>,
) -> Reply<OrderTrace> {
    Ok(trace::order(&jobs.db, &id, &order).await?.into())
}

/// Correct a user's points, up or down.
#[utoipa::path(
    post, path = "/v1/admin/users/{id}/points/adjust",
    params(IdempotencyKey), request_body = AdjustmentIn, responses((status = OK, body = Adjusted)),
)]
async fn adjust_points(
    State(jobs): State<Jobs>,
    Path(id): Path<UserId>,
    post: Once<Support, AdjustmentIn>,
) -> Reply<Adjusted> {
    Ok(adjustment::adjust(&jobs.db, &post.call, &id, &post.body).await?.into())
}

/// Revoke an adjustment: take back what is left of points that it added, or return those that it removed.
#[utoipa::path(
    post, path = "/v1/admin/users/{id}/points/adjustments/{entry}/revoke",
    request_body = Reason, responses((status = OK, body = Adjusted)),
)]
async fn revoke_adjustment(
    State(jobs): State<Jobs>,
    Path((id, entry)): Path<(UserId, EntryId)>,
    post: Command<Support, Reason>,
) -> Reply<Adjusted> {
    Ok(adjustment::revoke(&jobs.db, &post.call, &id, entry, &post.body).await?.into())
}

/// Get all live points, by month of expiry.
#[utoipa::path(
    get, path = "/v1/admin/points/outstanding",
    params(InPieces), responses((status = OK, body = Outstanding)),
)]
async fn get_outstanding(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(pieces): Query<InPieces>,
) -> Reply<Outstanding> {
    Ok(outstanding::read(&jobs.db, &pieces).await?.into())
}

/// Get the points statement for a period, by source and by month. A period that has not ended is reported up to now.
#[utoipa::path(get, path = "/v1/admin/points/statement", params(Period), responses((status = OK, body = Statement)))]
async fn get_statement(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(period): Query<Period>,
) -> Reply<Statement> {
    Ok(statement::read(&jobs.db, period).await?.into())
}

/// List the users whose points expire soon, unless they are closed.
#[utoipa::path(
    get, path = "/v1/admin/points/expiring",
    params(Within, Paging), responses((status = OK, body = Page<Expiring>)),
)]
async fn list_expiring(
    reader: Viewer,
    State(jobs): State<Jobs>,
    Query(within): Query<Within>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Expiring>> {
    reader.log(&jobs.db, "expiring.read", "").await?;
    Ok(expiring::list(&jobs.db, within.days, &paging).await?.into())
}

/// Read everyone's ledger in the order written. Reading on from a cursor never misses an entry.
#[utoipa::path(
    get, path = "/v1/admin/points/ledger",
    params(Period, Paging), responses((status = OK, body = Feed)),
)]
async fn read_ledger(
    reader: Viewer,
    State(jobs): State<Jobs>,
    Query(period): Query<Period>,
    Query(paging): Query<Paging>,
) -> Reply<Feed> {
    reader.log(&jobs.db, "ledger.read", "").await?;
    Ok(feed::read(&jobs.db, period, &paging).await?.into())
}

/// Start an expiry sweep now, which records expired points in the ledger.
#[utoipa::path(post, path = "/v1/admin/points/sweep", responses((status = OK, body = JobReport)))]
async fn start_sweep(State(jobs): State<Jobs>, post: Command<Operator>) -> Reply<JobReport> {
    Ok(sweep::start(&jobs, &post.call).await?.into())
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Within {
    #[param(value_type = i64, minimum = 1, maximum = 3660)]
    days: Days,
}
