//! Lists of users, for audiences.

use crate::auth::{Operator, Viewer};
use crate::extract::{Command, IdempotencyKey, Once, Path, Query};
use crate::problem::Reply;
use axum::extract::State;
use perks_core::Jobs;
use perks_core::campaign::lists::{self, List, ListIn, Member, MemberRow};
use perks_core::ids::ListId;
use perks_core::page::{Page, Paging};
use perks_core::values::{Imported, Piece};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(create_list))
        .routes(routes!(list_lists))
        .routes(routes!(get_list))
        .routes(routes!(list_members))
        .routes(routes!(add_members))
        .routes(routes!(seal_list))
}

/// Create a list of users, for an audience.
#[utoipa::path(
    post, path = "/v1/admin/lists",
    params(IdempotencyKey), request_body = ListIn, responses((status = OK, body = List)),
)]
async fn create_list(State(jobs): State<Jobs>, post: Once<Operator, ListIn>) -> Reply<List> {
    Ok(lists::create(&jobs.db, &post.call, post.body).await?.into())
}

/// List the lists, newest first.
#[utoipa::path(
    get, path = "/v1/admin/lists",
    params(Paging), responses((status = OK, body = Page<List>)),
)]
async fn list_lists(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(paging): Query<Paging>,
) -> Reply<Page<List>> {
    Ok(lists::list(&jobs.db, &paging).await?.into())
}

/// Get a list.
#[utoipa::path(get, path = "/v1/admin/lists/{id}", responses((status = OK, body = List)))]
async fn get_list(_: Viewer, State(jobs): State<Jobs>, Path(id): Path<ListId>) -> Reply<List> {
    Ok(lists::get(&jobs.db, id).await?.into())
}

/// List the users on a list, in the order of their ids.
#[utoipa::path(
    get, path = "/v1/admin/lists/{id}/members",
    params(Paging), responses((status = OK, body = Page<Member>)),
)]
async fn list_members(
    reader: Viewer,
    State(jobs): State<Jobs>,
    Path(id): Path<ListId>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Member>> {
    reader.log(&jobs.db, "list.read", id).await?;
    Ok(lists::members(&jobs.db, id, &paging).await?.into())
}

/// Add users to a list that is not sealed.
#[utoipa::path(
    post, path = "/v1/admin/lists/{id}/members",
    request_body = Piece<MemberRow>, responses((status = OK, body = Imported)),
)]
async fn add_members(
    State(jobs): State<Jobs>,
    Path(id): Path<ListId>,
    post: Command<Operator, Piece<MemberRow>>,
) -> Reply<Imported> {
    Ok(lists::add(&jobs.db, &post.call, id, post.body).await?.into())
}

/// Seal a list, after which a campaign can use it.
#[utoipa::path(post, path = "/v1/admin/lists/{id}/seal", responses((status = OK, body = List)))]
async fn seal_list(
    State(jobs): State<Jobs>,
    Path(id): Path<ListId>,
    post: Command<Operator>,
) -> Reply<List> {
    Ok(lists::seal(&jobs.db, &post.call, id).await?.into())
}
