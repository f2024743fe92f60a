//! Issuing, finding and recalling codes. A code travels in a body, never in a URL that would be logged.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::approval::ApprovalIn;
use perks_core::coupon::approval;
use perks_core::coupon::batch::{self, Batch, BatchEdit, BatchFilter, CountedBatch};
use perks_core::coupon::codes::{self, Coupon, CouponDetail};
use perks_core::coupon::import::{self, CodeRow, CodesImported};
use perks_core::coupon::issue::{self, BatchIn, MoreCodes};
use perks_core::coupon::recall::{self, CodeRecallIn, RecallIn, Recalled};
use perks_core::coupon::redeem::CodeIn;
use perks_core::ids::BatchId;
use perks_core::long_read::InPieces;
use perks_core::page::{Page, Paging};
use perks_core::results::{self, Results};
use perks_core::values::Piece;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Caller, Operator, Viewer};
use crate::extract::{Command, IdempotencyKey, Once, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(create_batch))
        .routes(routes!(list_batches))
        .routes(routes!(get_batch))
        .routes(routes!(edit_batch))
        .routes(routes!(get_batch_results))
        .routes(routes!(approve_batch))
        .routes(routes!(list_codes))
        .routes(routes!(add_codes))
        .routes(routes!(import_codes))
        .routes(routes!(revoke_batch))
        .routes(routes!(look_up_code))
        .routes(routes!(revoke_code))
}

/// Create a batch with its codes, all or nothing.
#[utoipa::path(
    post, path = "/v1/admin/coupon-batches",
    params(IdempotencyKey), request_body = BatchIn, responses((status = OK, body = Batch)),
)]
async fn create_batch(State(jobs): State<Jobs>, post: Once<Operator, BatchIn>) -> Reply<Batch> {
    Ok(issue::create(&jobs.db, &post.call, post.body).await?.into())
}

/// List batches, newest first.
#[utoipa::path(
    get, path = "/v1/admin/coupon-batches",
    params(BatchFilter, Paging), responses((status = OK, body = Page<Batch>)),
)]
async fn list_batches(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(filter): Query<BatchFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Batch>> {
    Ok(batch::list(&jobs.db, filter, &paging).await?.into())
}

/// Get a batch and its counts.
#[utoipa::path(
    get, path = "/v1/admin/coupon-batches/{id}",
    responses((status = OK, body = CountedBatch)),
)]
async fn get_batch(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
) -> Reply<CountedBatch> {
    Ok(batch::counted(&jobs.db, id).await?.into())
}

/// Change a batch's name, title or dates, or the cap of its shared code.
#[utoipa::path(
    put, path = "/v1/admin/coupon-batches/{id}",
    request_body = BatchEdit, responses((status = OK, body = Batch)),
)]
async fn edit_batch(
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    put: Command<Operator, BatchEdit>,
) -> Reply<Batch> {
    Ok(batch::edit(&jobs.db, &put.call, id, put.body).await?.into())
}

/// Get what became of the rewards that a batch's codes gave.
#[utoipa::path(
    get, path = "/v1/admin/coupon-batches/{id}/results",
    params(InPieces), responses((status = OK, body = Results)),
)]
async fn get_batch_results(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    Query(pieces): Query<InPieces>,
) -> Reply<Results> {
    Ok(results::of_batch(&jobs.db, id, &pieces).await?.into())
}

/// Approve a batch that another key made or last changed.
#[utoipa::path(post, path = "/v1/admin/coupon-batches/{id}/approve", request_body = ApprovalIn, responses((status = OK, body = Batch)))]
async fn approve_batch(
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    post: Command<Operator, ApprovalIn>,
) -> Reply<Batch> {
    Ok(approval::approve(&jobs.db, &post.call, id, post.body).await?.into())
}

/// List a batch's codes. For `viewer` and `support` keys, the code itself is hidden unless it is used up.
#[utoipa::path(
    get, path = "/v1/admin/coupon-batches/{id}/codes",
    params(Paging), responses((status = OK, body = Page<Coupon>)),
)]
async fn list_codes(
    reader: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Coupon>> {
    Ok(codes::list(&jobs.db, &reader.call(), reader.visibility(), id, &paging).await?.into())
}

/// Add codes to a batch.
#[utoipa::path(
    post, path = "/v1/admin/coupon-batches/{id}/codes",
    params(IdempotencyKey), request_body = MoreCodes, responses((status = OK, body = Batch)),
)]
async fn add_codes(
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    post: Once<Operator, MoreCodes>,
) -> Reply<Batch> {
    Ok(issue::add(&jobs.db, &post.call, id, post.body).await?.into())
}

/// Import codes that another system issued.
#[utoipa::path(
    post, path = "/v1/admin/coupon-batches/{id}/import",
    request_body = Piece<CodeRow>, responses((status = OK, body = CodesImported)),
)]
async fn import_codes(
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    post: Command<Operator, Piece<CodeRow>>,
) -> Reply<CodesImported> {
    Ok(import::import(&jobs.db, &post.call, id, post.body).await?.into())
}

/// Recall a batch, or a range of its serials.
#[utoipa::path(
    post, path = "/v1/admin/coupon-batches/{id}/revoke",
    request_body = RecallIn, responses((status = OK, body = Recalled)),
)]
async fn revoke_batch(
    State(jobs): State<Jobs>,
    Path(id): Path<BatchId>,
    post: Command<Operator, RecallIn>,
) -> Reply<Recalled> {
    Ok(recall::recall_batch(&jobs, &post.call, id, &post.body).await?.into())
}

/// Look up a code, with who used it and when. Lookups are logged, and each API key is limited in how many may fail.
#[utoipa::path(
    post, path = "/v1/admin/coupons/lookup",
    request_body = CodeIn, responses((status = OK, body = CouponDetail)),
)]
async fn look_up_code(
    State(jobs): State<Jobs>,
    post: Command<Viewer, CodeIn>,
) -> Reply<CouponDetail> {
    Ok(codes::look_up(&jobs.db, &post.call, post.caller.visibility(), &post.body.code)
        .await?
        .into())
}

/// Recall one code: an unused one is disabled, and a used one loses its benefit.
#[utoipa::path(
    post, path = "/v1/admin/coupons/revoke",
    request_body = CodeRecallIn, responses((status = OK, body = CouponDetail)),
)]
async fn revoke_code(
    State(jobs): State<Jobs>,
    post: Command<Operator, CodeRecallIn>,
) -> Reply<CouponDetail> {
    Ok(recall::recall_code(&jobs, &post.call, &post.body).await?.into())
}
