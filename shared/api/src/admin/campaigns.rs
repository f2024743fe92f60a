//! Campaigns.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::approval::ApprovalIn;
use perks_core::campaign::{
    self, Action, Campaign, CampaignEdit, CampaignFilter, CampaignIn, Explanation, Grant,
    GrantStatus, Preview, PreviewIn, RevokeIn, Revoked,
};
use perks_core::ids::CampaignId;
use perks_core::long_read::InPieces;
use perks_core::page::{Page, Paging};
use perks_core::results::{self, Horizon, Results};
use perks_core::values::UserId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Operator, Viewer};
use crate::extract::{Command, IdempotencyKey, Once, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(preview_campaign))
        .routes(routes!(create_campaign))
        .routes(routes!(list_campaigns))
        .routes(routes!(get_campaign))
        .routes(routes!(edit_campaign))
        .routes(routes!(copy_campaign))
        .routes(routes!(list_runs))
        .routes(routes!(get_campaign_results))
        .routes(routes!(list_grants))
        .routes(routes!(explain_grant))
        .routes(routes!(approve_campaign))
        .routes(routes!(pause_campaign))
        .routes(routes!(resume_campaign))
        .routes(routes!(cancel_campaign))
        .routes(routes!(retry_campaign))
        .routes(routes!(dismiss_campaign))
        .routes(routes!(revoke_campaign))
}

/// Preview what a campaign would do now. Nothing is stored.
#[utoipa::path(
    post, path = "/v1/admin/campaigns/preview",
    params(InPieces), request_body = PreviewIn, responses((status = OK, body = Preview)),
)]
async fn preview_campaign(
    State(jobs): State<Jobs>,
    Query(pieces): Query<InPieces>,
    post: Command<Viewer, PreviewIn>,
) -> Reply<Preview> {
    Ok(campaign::preview(&jobs.db, post.body, &pieces).await?.into())
}

/// Register a campaign.
#[utoipa::path(
    post, path = "/v1/admin/campaigns",
    params(IdempotencyKey), request_body = CampaignIn, responses((status = OK, body = Campaign)),
)]
async fn create_campaign(
    State(jobs): State<Jobs>,
    post: Once<Operator, CampaignIn>,
) -> Reply<Campaign> {
    Ok(campaign::create(&jobs, &post.call, post.body).await?.into())
}

/// List campaigns, newest first. The runs of a repeating one are listed under it.
#[utoipa::path(
    get, path = "/v1/admin/campaigns",
    params(CampaignFilter, Paging), responses((status = OK, body = Page<Campaign>)),
)]
async fn list_campaigns(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(filter): Query<CampaignFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Campaign>> {
    Ok(campaign::list(&jobs.db, filter, &paging).await?.into())
}

/// Get a campaign and its progress.
#[utoipa::path(get, path = "/v1/admin/campaigns/{id}", responses((status = OK, body = Campaign)))]
async fn get_campaign(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
) -> Reply<Campaign> {
    Ok(campaign::get(&jobs.db, id).await?.into())
}

/// Edit a campaign. Once it has started, only the title and budget can change, or a repeating campaign's future runs.
#[utoipa::path(
    put, path = "/v1/admin/campaigns/{id}",
    request_body = CampaignEdit, responses((status = OK, body = Campaign)),
)]
async fn edit_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    put: Command<Operator, CampaignEdit>,
) -> Reply<Campaign> {
    Ok(campaign::edit(&jobs, &put.call, id, put.body).await?.into())
}

/// Register a copy of a campaign. Give its `scheduled_at`, and whatever else should differ.
#[utoipa::path(
    post, path = "/v1/admin/campaigns/{id}/copy",
    params(IdempotencyKey), request_body = CampaignEdit, responses((status = OK, body = Campaign)),
)]
async fn copy_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    post: Once<Operator, CampaignEdit>,
) -> Reply<Campaign> {
    Ok(campaign::copy(&jobs, &post.call, id, post.body).await?.into())
}

/// List a repeating campaign's runs, newest first. Each is a campaign of its own.
#[utoipa::path(
    get, path = "/v1/admin/campaigns/{id}/runs",
    params(Paging), responses((status = OK, body = Page<Campaign>)),
)]
async fn list_runs(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Campaign>> {
    Ok(campaign::runs(&jobs.db, id, &paging).await?.into())
}

/// Get a campaign's cost. If it has a holdout group, also get its effect on payments.
#[utoipa::path(
    get, path = "/v1/admin/campaigns/{id}/results",
    params(Horizon, InPieces), responses((status = OK, body = Results)),
)]
async fn get_campaign_results(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    Query(horizon): Query<Horizon>,
    Query(pieces): Query<InPieces>,
) -> Reply<Results> {
    Ok(results::of_campaign(&jobs.db, id, horizon, &pieces).await?.into())
}

/// List a campaign's grants.
#[utoipa::path(
    get, path = "/v1/admin/campaigns/{id}/grants",
    params(GrantFilter, Paging), responses((status = OK, body = Page<Grant>)),
)]
async fn list_grants(
    reader: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    Query(filter): Query<GrantFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Grant>> {
    reader.log(&jobs.db, "grants.read", id).await?;
    Ok(campaign::grants(&jobs.db, id, filter.status, &paging).await?.into())
}

/// Get one user's grant, or the reason that they have none.
#[utoipa::path(
    get, path = "/v1/admin/campaigns/{id}/users/{user}",
    responses((status = OK, body = Explanation)),
)]
async fn explain_grant(
    _: Viewer,
    State(jobs): State<Jobs>,
    Path((id, user)): Path<(CampaignId, UserId)>,
) -> Reply<Explanation> {
    Ok(campaign::explain(&jobs.db, id, &user).await?.into())
}

/// Approve a campaign that another key made or last changed.
#[utoipa::path(post, path = "/v1/admin/campaigns/{id}/approve", request_body = ApprovalIn, responses((status = OK, body = Campaign)))]
async fn approve_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    post: Command<Operator, ApprovalIn>,
) -> Reply<Campaign> {
    Ok(campaign::approve(&jobs, &post.call, id, post.body).await?.into())
}

/// Pause a campaign. Nothing is granted after this returns.
#[utoipa::path(
    post, path = "/v1/admin/campaigns/{id}/pause",
    responses((status = OK, body = Campaign)),
)]
async fn pause_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    post: Command<Operator>,
) -> Reply<Campaign> {
    Ok(campaign::act(&jobs, &post.call, id, Action::Pause).await?.into())
}

/// Resume a paused campaign.
#[utoipa::path(
    post, path = "/v1/admin/campaigns/{id}/resume",
    responses((status = OK, body = Campaign)),
)]
async fn resume_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    post: Command<Operator>,
) -> Reply<Campaign> {
    Ok(campaign::act(&jobs, &post.call, id, Action::Resume).await?.into())
}

/// Cancel a campaign, keeping what was granted.
#[utoipa::path(
    post, path = "/v1/admin/campaigns/{id}/cancel",
    responses((status = OK, body = Campaign)),
)]
async fn cancel_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    post: Command<Operator>,
) -> Reply<Campaign> {
    Ok(campaign::act(&jobs, &post.call, id, Action::Cancel).await?.into())
}

/// Try the failed grants again.
#[utoipa::path(
    post, path = "/v1/admin/campaigns/{id}/retry",
    responses((status = OK, body = Campaign)),
)]
async fn retry_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    post: Command<Operator>,
) -> Reply<Campaign> {
    Ok(campaign::act(&jobs, &post.call, id, Action::Retry).await?.into())
}

/// Give up on the failed grants, so that the campaign can complete.
#[utoipa::path(
    post, path = "/v1/admin/campaigns/{id}/dismiss",
    responses((status = OK, body = Campaign)),
)]
async fn dismiss_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    post: Command<Operator>,
) -> Reply<Campaign> {
    Ok(campaign::act(&jobs, &post.call, id, Action::Dismiss).await?.into())
}

/// Cancel a campaign and take back its unused rewards. With `list_id`, only take them back from that list's users.
#[utoipa::path(
    post, path = "/v1/admin/campaigns/{id}/revoke",
    params(InPieces), request_body = RevokeIn, responses((status = OK, body = Revoked)),
)]
async fn revoke_campaign(
    State(jobs): State<Jobs>,
    Path(id): Path<CampaignId>,
    Query(pieces): Query<InPieces>,
    post: Command<Operator, RevokeIn>,
) -> Reply<Revoked> {
    Ok(campaign::revoke(&jobs, &post.call, id, &post.body, &pieces).await?.into())
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct GrantFilter {
    status: Option<GrantStatus>,
}
