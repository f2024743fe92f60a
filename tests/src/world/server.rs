//! The one PostgreSQL that the tests share, and a database on it for each.

use chrono_tz::Asia::Seoul;
use perks::postgres::Postgres;
use perks_core::schema::{self, Zone};
use perks_core::{Call, Db};
use tokio::sync::OnceCell;

use super::unique;
use crate::process::connect;

pub async fn server() -> &'static Postgres {
    static SERVER: OnceCell<Postgres> = OnceCell::const_new();
    // The zone and isolation level are odd on purpose: no result may depend on them.
    let options = "-c fsync=off -c autovacuum=off -c max_connections=400 -c timezone=America/St_Johns \
                   -c default_transaction_isolation=repeatable\\ read";
    let start = async || {
        // A test that fails shows the faults behind its 500s.
        tracing_subscriber::fmt().with_max_level(tracing::Level::ERROR).with_test_writer().init();
        let server = Postgres::start(None, options).await.unwrap();
        let admin = connect(&server.url("postgres")).await;
        admin.batch_execute("CREATE ROLE perks_app LOGIN").await.unwrap();
        server
    };
    SERVER.get_or_init(start).await
}

/// The name of a new, empty database.
pub async fn empty_database() -> String {
    copy_of("template0").await
}

/// The name of a new database that has the schema. Copying one is quicker than migrating each.
pub async fn migrated_database() -> String {
    static ORIGINAL: OnceCell<String> = OnceCell::const_new();
    let make = async || {
        let name = empty_database().await;
        migrate(&server().await.url(&name)).await;
        name
    };
    copy_of(ORIGINAL.get_or_init(make).await).await
}

async fn copy_of(original: &str) -> String {
    let name = format!("test{}", unique());
    let admin = connect(&server().await.url("postgres")).await;
    admin.batch_execute(&format!("CREATE DATABASE {name} TEMPLATE {original}")).await.unwrap();
    name
}

pub(super) async fn migrate(url: &str) {
    let db = Db::from_url(url, 1).unwrap();
    schema::migrate(&db, &Call::by("test"), Zone::Expect(Seoul)).await.unwrap();
}
