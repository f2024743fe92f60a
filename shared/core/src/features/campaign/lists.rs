//! Uploaded audiences. A list is filled in pieces and then sealed, so half a file is never an audience.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Refusal;
use crate::call::Outcome;
use crate::db::{Session, sql};
use crate::ids::ListId;
use crate::page::{Page, Paging};
use crate::values::{Imported, Name, Piece, UserId};
use crate::{Call, Db, Error, Result, admin_log, message};

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct List {
    pub id: ListId,
    pub name: String,
    /// Distinct ids; counted when the list is sealed.
    pub size: i64,
    pub sealed: bool,
    pub created_at: DateTime<Utc>,
    pub created_by: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ListIn {
    pub name: Name,
    /// The whole list, which is then sealed at once. Leave it out to add members in pieces.
    pub user_ids: Option<Vec<UserId>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberRow {
    pub user_id: UserId,
}

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
#[schema(as = ListMember)]
pub struct Member {
    pub user_id: UserId,
    /// Whether Perks has such a user now.
    pub known: bool,
    pub label: Option<String>,
}

pub async fn create(db: &Db, call: &Call, input: ListIn) -> Result<Outcome<List>> {
    call.once(db.begin(), async |tx| {
        let insert = sql!(
            "INSERT INTO perks.lists (name, created_by) VALUES ($1, $2) RETURNING *",
            input.name.clone(),
            call.actor.clone(),
        );
        let mut list: List = tx.query(insert).await?.one()?;
        if let Some(ids) = input.user_ids {
            insert_members(tx, list.id, ids).await?;
            list = count_and_seal(tx, list.id).await?;
        }
        tx.defer(admin_log::entry(call, "list.create", list.id, &json!({ "name": input.name })));
        Ok(list)
    })
    .await
}

pub async fn add(
    db: &Db,
    call: &Call,
    id: ListId,
    piece: Piece<MemberRow>,
) -> Result<Outcome<Imported>> {
    let ids: Vec<_> = piece.into_rows()?.into_iter().map(|row| row.user_id).collect();
    call.once(db.begin(), async |tx| {
        let sealed = sql!("SELECT sealed FROM perks.lists WHERE id = $1 FOR SHARE", id);
        if tx.query(sealed).await?.optional_value()?.ok_or(Error::NotFound("list"))? {
            return Err(Refusal::ListSealed.into());
        }
        let imported = Imported::of(ids.len(), insert_members(tx, id, ids).await?);
        tx.defer(admin_log::entry(call, "list.add", id, &imported));
        Ok(imported)
    })
    .await
}

pub async fn seal(db: &Db, call: &Call, id: ListId) -> Result<Outcome<List>> {
    call.once(db.begin(), async |tx| {
        tx.defer(sql!("SELECT FROM perks.lists WHERE id = $1 FOR NO KEY UPDATE", id));
        let list = count_and_seal(tx, id).await?;
        tx.defer(admin_log::entry(call, "list.seal", id, &json!({ "size": list.size })));
        Ok(list)
    })
    .await
}

pub async fn get(db: &Db, id: ListId) -> Result<List> {
    let list = db.query(sql!("SELECT * FROM perks.lists WHERE id = $1", id)).await?;
    list.optional()?.ok_or(Error::NotFound("list"))
}

/// Newest first.
pub async fn list(db: &Db, paging: &Paging) -> Result<Page<List>> {
    paging.newest_first(db, "lists", |list: &List| list.id.0).await
}

/// In the order of their ids.
pub async fn members(db: &Db, id: ListId, paging: &Paging) -> Result<Page<Member>> {
    get(db, id).await?;
    let members = sql!(
        "SELECT user_id, users.key IS NOT NULL AS known, label
        FROM (SELECT user_id FROM perks.list_members WHERE list_id = $1 AND user_id > $2 ORDER BY user_id LIMIT $3) AS page
        LEFT JOIN LATERAL (SELECT key, label FROM perks.users WHERE id = perks.current_id(user_id) OFFSET 0) AS users ON true
        ORDER BY user_id",
        id,
        paging.after()?.map_or_default(|id: UserId| id.to_string()),
        paging.fetch(),
    );
    Ok(paging
        .page(db.begin().query(members).await?.all()?, |member: &Member| member.user_id.clone()))
}

pub(super) async fn check_is_sealed(tx: &mut Session, id: ListId, field: &str) -> Result<()> {
    let problem = match tx
        .query(sql!("SELECT sealed FROM perks.lists WHERE id = $1", id))
        .await?
        .optional_value()?
    {
        Some(true) => return Ok(()),
        Some(false) => message!("list_unsealed", "the upload of this list has not finished"),
        None => Error::NotFound("list").message(),
    };
    Err(Error::invalid(field, problem))
}

/// Returns how many were new.
async fn insert_members(tx: &mut Session, id: ListId, mut ids: Vec<UserId>) -> Result<usize> {
    ids.sort_unstable();
    let insert = sql!(
        "WITH added AS (
             INSERT INTO perks.list_members SELECT $1, unnest($2::text[])
             ON CONFLICT DO NOTHING RETURNING 1
         )
         SELECT count(*) FROM added",
        id,
        ids,
    );
    Ok(tx.query(insert).await?.value::<i64>()? as usize)
}

async fn count_and_seal(tx: &mut Session, id: ListId) -> Result<List> {
    let seal = sql!(
        "UPDATE perks.lists
         SET sealed = true, size = (SELECT count(*) FROM perks.list_members WHERE list_id = $1)
         WHERE id = $1 RETURNING *",
        id,
    );
    tx.query(seal).await?.optional()?.ok_or(Error::NotFound("list"))
}
