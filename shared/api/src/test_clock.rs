//! The route that moves the test clock. Only `perks dev --test-clock` serves it.

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use perks_core::time::{Moment, Time};
use perks_core::{Db, Error, Result, clock, settings};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use crate::auth::Owner;
use crate::extract::Command;
use crate::problem::Reply;

/// A time to move to, and where to say that it has been reached.
pub type ClockMove = (Time, oneshot::Sender<Result<()>>);

type Mover = (Db, mpsc::Sender<ClockMove>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MoveIn {
    to: Moment,
}

#[derive(Serialize)]
struct Shown {
    now: Time,
}

/// It has no deadline, since a year of daily runs can take longer than a request may.
pub fn router(db: Db, moves: mpsc::Sender<ClockMove>) -> Router {
    let routes = Router::new().route("/dev/clock", get(show).post(advance));
    crate::with_conventions(routes.with_state((db.clone(), moves)), db)
}

async fn show(_: Owner, State((db, _)): State<Mover>) -> Reply<Shown> {
    Ok(Shown { now: clock::read(&db).await?.now }.into())
}

async fn advance(State((db, moves)): State<Mover>, post: Command<Owner, MoveIn>) -> Reply<Shown> {
    let now = post.body.to.start(settings::get(&db).await?.time_zone);
    let (done, reached) = oneshot::channel();
    moves.send((now, done)).await.ok();
    reached.await.map_err(|_| Error::Internal("the test clock has stopped".into()))??;
    Ok(Shown { now }.into())
}
