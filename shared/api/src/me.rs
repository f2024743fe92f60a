//! What the app's users ask about themselves.

use axum::extract::State;
use perks_core::Db;
use perks_core::access::{self, AccessStatus};
use perks_core::gift::{self, OwnGift};
use perks_core::page::{Page, Paging};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::AppUser;
use crate::extract::Query;
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Db> {
    OpenApiRouter::new().routes(routes!(get_my_tier)).routes(routes!(list_my_gifts))
}

/// Get my tier.
#[utoipa::path(get, path = "/v1/me/tier", responses((status = OK, body = AccessStatus)))]
async fn get_my_tier(AppUser(me): AppUser, State(db): State<Db>) -> Reply<AccessStatus> {
    Ok(access::tier(&db, &me).await?.into())
}

/// List my gifts, newest first.
#[utoipa::path(get, path = "/v1/me/gifts", params(Paging), responses((status = OK, body = Page<OwnGift>)))]
async fn list_my_gifts(
    AppUser(me): AppUser,
    State(db): State<Db>,
    Query(paging): Query<Paging>,
) -> Reply<Page<OwnGift>> {
    Ok(gift::own(&db, &me, &paging).await?.into())
}
