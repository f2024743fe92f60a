//! Moving an old ledger onto lots.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::ledger_migration::import::{self, LedgerRow};
use perks_core::ledger_migration::{
    self, Activation, HostTotals, Status, Step, Trouble, TroubledWallet,
};
use perks_core::page::{Page, Paging};
use perks_core::values::{Imported, Piece};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Operator, Owner, Viewer};
use crate::extract::{Command, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(get_migration))
        .routes(routes!(list_troubled_wallets))
        .routes(routes!(import_ledger))
        .routes(routes!(begin_migration))
        .routes(routes!(abort_migration))
        .routes(routes!(convert_migration))
        .routes(routes!(pause_migration))
        .routes(routes!(resume_migration))
        .routes(routes!(reconcile_migration))
        .routes(routes!(activate_migration))
}

/// Get the phase and progress of the ledger migration.
#[utoipa::path(get, path = "/v1/admin/ledger-migration", responses((status = OK, body = Status)))]
async fn get_migration(_: Viewer, State(jobs): State<Jobs>) -> Reply<Status> {
    Ok(ledger_migration::status(&jobs.db).await?.into())
}

/// List the wallets that failed, are mismatched or are in debt.
#[utoipa::path(
    get, path = "/v1/admin/ledger-migration/wallets",
    params(TroubleFilter, Paging), responses((status = OK, body = Page<TroubledWallet>)),
)]
async fn list_troubled_wallets(
    reader: Viewer,
    State(jobs): State<Jobs>,
    Query(filter): Query<TroubleFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<TroubledWallet>> {
    reader.log(&jobs.db, "wallets.read", "").await?;
    Ok(ledger_migration::troubled(&jobs.db, filter.trouble, &paging).await?.into())
}

/// Import rows of the old ledger. If a row's id is already stored with different values, the whole request is refused.
#[utoipa::path(
    post, path = "/v1/admin/imports/ledger",
    request_body = Piece<LedgerRow>, responses((status = OK, body = Imported)),
)]
async fn import_ledger(
    State(jobs): State<Jobs>,
    post: Command<Operator, Piece<LedgerRow>>,
) -> Reply<Imported> {
    Ok(import::import(&jobs.db, &post.call, post.body).await?.into())
}

/// Begin importing, as an owner. Point writes are refused until `convert`.
#[utoipa::path(
    post, path = "/v1/admin/ledger-migration/begin",
    responses((status = OK, body = Status)),
)]
async fn begin_migration(State(jobs): State<Jobs>, post: Command<Owner>) -> Reply<Status> {
    Ok(ledger_migration::take(&jobs, &post.call, Step::Begin).await?.into())
}

/// Call the migration off while nothing is converted, discarding the imported rows.
#[utoipa::path(
    post, path = "/v1/admin/ledger-migration/abort",
    responses((status = OK, body = Status)),
)]
async fn abort_migration(State(jobs): State<Jobs>, post: Command<Owner>) -> Reply<Status> {
    Ok(ledger_migration::take(&jobs, &post.call, Step::Abort).await?.into())
}

/// Check the import against the host's own totals, and start converting wallets.
#[utoipa::path(
    post, path = "/v1/admin/ledger-migration/convert",
    request_body = HostTotals, responses((status = OK, body = Status)),
)]
async fn convert_migration(
    State(jobs): State<Jobs>,
    post: Command<Operator, HostTotals>,
) -> Reply<Status> {
    Ok(ledger_migration::take(&jobs, &post.call, Step::Convert(post.body)).await?.into())
}

/// Pause the background job. A wallet is still converted when a request changes that user's points.
#[utoipa::path(
    post, path = "/v1/admin/ledger-migration/pause",
    responses((status = OK, body = Status)),
)]
async fn pause_migration(State(jobs): State<Jobs>, post: Command<Operator>) -> Reply<Status> {
    Ok(ledger_migration::take(&jobs, &post.call, Step::Pause).await?.into())
}

/// Resume the migration, retrying failed wallets and converting rows that have arrived since.
#[utoipa::path(
    post, path = "/v1/admin/ledger-migration/resume",
    responses((status = OK, body = Status)),
)]
async fn resume_migration(State(jobs): State<Jobs>, post: Command<Operator>) -> Reply<Status> {
    Ok(ledger_migration::take(&jobs, &post.call, Step::Resume).await?.into())
}

/// Check every wallet's lots against its ledger.
#[utoipa::path(
    post, path = "/v1/admin/ledger-migration/reconcile",
    responses((status = OK, body = Status)),
)]
async fn reconcile_migration(State(jobs): State<Jobs>, post: Command<Operator>) -> Reply<Status> {
    Ok(ledger_migration::take(&jobs, &post.call, Step::Reconcile).await?.into())
}

/// Turn expiry on, for good.
#[utoipa::path(
    post, path = "/v1/admin/ledger-migration/activate",
    request_body = Activation, responses((status = OK, body = Status)),
)]
async fn activate_migration(
    State(jobs): State<Jobs>,
    post: Command<Operator, Activation>,
) -> Reply<Status> {
    Ok(ledger_migration::take(&jobs, &post.call, Step::Activate(post.body)).await?.into())
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct TroubleFilter {
    trouble: Option<Trouble>,
}
