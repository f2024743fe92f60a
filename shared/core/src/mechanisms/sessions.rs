//! Console sign-ins: a key is traded for a token that ends with the working day, or with the key.

use postgres_from_row::FromRow;

use crate::clock::Clock;
use crate::db::sql;
use crate::keys::{self, Key};
use crate::{Call, Db, Result, admin_log};

const PREFIX: &str = "session_";
pub const LIFETIME_HOURS: i32 = 12;

#[derive(FromRow)]
pub struct SignedIn {
    #[from_row(flatten)]
    pub key: Key,
    #[from_row(flatten)]
    pub clock: Clock,
}

/// Returns the token.
pub async fn open(db: &Db, key: &Key) -> Result<String> {
    let token = keys::new_secret(PREFIX);
    let mut tx = db.begin();
    tx.defer(sql!("DELETE FROM perks.sessions WHERE expires_at <= perks.now()"));
    tx.defer(sql!(
        "INSERT INTO perks.sessions VALUES ($1, $2, perks.now() + make_interval(hours => $3))",
        keys::hash(&token),
        key.id,
        LIFETIME_HOURS,
    ));
    tx.defer(admin_log::entry(&Call::by(&key.name), "console.sign_in", "", &serde_json::json!({})));
    tx.commit().await?;
    Ok(token)
}

/// A malformed token is refused without waking the database.
pub async fn find(db: &Db, token: &str) -> Result<Option<SignedIn>> {
    if !keys::is_well_formed(PREFIX, token) {
        return Ok(None);
    }
    let live = sql!(
        "SELECT api_keys.*, clock.* FROM perks.sessions JOIN perks.api_keys ON id = key_id, perks.clock
         WHERE token_hash = $1 AND expires_at > now AND revoked_at IS NULL AND key_role <> 'service'",
        keys::hash(token),
    );
    db.query(live).await?.optional()
}

pub async fn close(db: &Db, token: &str) -> Result<()> {
    db.query(sql!("DELETE FROM perks.sessions WHERE token_hash = $1", keys::hash(token)))
        .await
        .map(drop)
}

/// What a form must carry to show that it came from this session's own page.
pub fn form_token(token: &str) -> String {
    hex::encode(keys::hash(&format!("form:{token}")))
}
