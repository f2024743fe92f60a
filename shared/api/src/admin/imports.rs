//! Bulk loads. Each request is one piece, stored whole or not at all, and safe to repeat.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::access::billing::{self, UserRow};
use perks_core::access::payments::{self, PaymentRow};
use perks_core::campaign::lists::{self, List, ListIn, Member, MemberRow};
use perks_core::ids::ListId;
use perks_core::page::{Page, Paging};
use perks_core::subscription::{self, SubscriptionRow};
use perks_core::values::{Imported, Piece};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Operator, Viewer};
use crate::extract::{Command, IdempotencyKey, Once, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(import_users))
        .routes(routes!(import_payments))
        .routes(routes!(import_subscriptions))
        .routes(routes!(create_list))
        .routes(routes!(list_lists))
        .routes(routes!(get_list))
        .routes(routes!(list_members))
        .routes(routes!(add_members))
        .routes(routes!(seal_list))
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
