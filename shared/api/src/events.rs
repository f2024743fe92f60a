//! The feed of events, for the host's backend.

use axum::extract::State;
use perks_core::Db;
use perks_core::event::feed::{self, EventPage, Filter};
use perks_core::event_types::EventFeed;
use perks_core::page::Paging;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::Backend;
use crate::extract::Query;
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Db> {
    OpenApiRouter::new().routes(routes!(read_events))
}

/// Read events, oldest first.
///
/// Without a cursor, reading starts at the oldest stored event. Pass `cursor=now` to get only future events.
#[utoipa::path(
    get, path = "/v1/events",
    params(Filter, Paging), responses((status = OK, body = EventFeed)),
)]
async fn read_events(
    caller: Backend,
    State(db): State<Db>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Reply<EventPage> {
    caller.log_if_staff(&db, "events.read").await?;
    Ok(feed::read(&db, &filter, &paging).await?.into())
}
