//! Loading a file that has been checked whole, a piece at a time.

use perks_core::campaign::lists::{self, List, ListIn, MemberRow};
use perks_core::coupon::import::{self as codes, CodeRow, Collision};
use perks_core::ids::BatchId;
use perks_core::values::{Imported, Piece};
use perks_core::words::{self, Unit};
use perks_core::{Error, Result, limits};
use perks_files::{Row, Summary};

use super::check;
use crate::text;
use crate::visit::Visit;

pub async fn list(v: &Visit) -> Result<(List, Summary)> {
    let (rows, summary) = check::<MemberRow>(v)?;
    let user_ids = rows.into_iter().map(|row| row.user_id).collect();
    let name = v
        .fields
        .file
        .as_ref()
        .map_or_default(|file| &*file.name)
        .parse()
        .map_err(|problem| Error::invalid("file", problem))?;
    let list = ListIn { name, user_ids: Some(user_ids) };
    // By its content, since going back and choosing another file sends the same form.
    let call = v.call_for(&list);
    Ok((lists::create(v.db(), &call, list).await?.reply()?, summary))
}

pub async fn rows<R: Row, F: Future<Output = Result<Imported>>>(
    v: &Visit,
    import: impl Fn(Piece<R>) -> F,
) -> Result<(Imported, Summary)> {
    let (rows, summary) = check::<R>(v)?;
    let mut total = Imported::default();
    for piece in pieces(rows) {
        total = total + import(piece).await.map_err(|error| after(total, error))?;
    }
    Ok((total, summary))
}

/// Also returns each code that collides with another, as it was printed.
pub async fn codes(
    v: &Visit,
    batch: BatchId,
) -> Result<(Imported, Summary, Vec<(String, Collision)>)> {
    let ((rows, summary), call) = (check::<CodeRow>(v)?, v.plain_call());
    let (mut total, mut collided) = (Imported::default(), Vec::new());
    for piece in pieces(rows) {
        let printed = Vec::from_iter(piece.rows.iter().map(|row| row.code.printed().to_owned()));
        let reply = codes::import(v.db(), &call, batch, piece)
            .await
            .map_err(|error| after(total, error))?
            .reply()?;
        collided.extend(
            reply
                .collisions
                .into_iter()
                .map(|collision| (printed[collision.row].clone(), collision)),
        );
        total = total + reply.imported;
    }
    Ok((total, summary, collided))
}

fn pieces<R>(rows: Vec<R>) -> impl Iterator<Item = Piece<R>> {
    let mut rows = rows.into_iter();
    std::iter::repeat_with(move || Piece { rows: rows.by_ref().take(limits::PIECE_ROWS).collect() })
        .take_while(|piece| !piece.rows.is_empty())
}

/// The pieces before a refused one stay loaded, and the person must be told so.
fn after(loaded: Imported, error: Error) -> Error {
    let rows = (loaded.changed + loaded.unchanged) as i64;
    let why = match error {
        _ if rows == 0 => return error,
        // Its field names a position within the piece, which means nothing in the file.
        Error::Invalid { problem, .. } => problem,
        other => other.for_caller(),
    };
    Error::invalid("file", text::stopped_partway(words::counted(rows, Unit::Row), why))
}
