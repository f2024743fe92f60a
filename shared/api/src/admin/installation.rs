//! Keys, settings, the admin log and the audit.

use axum::extract::State;
use perks_core::Jobs;
use perks_core::admin_log::{self, Export, LogEntry, LogFilter};
use perks_core::audit::{self, Finding};
use perks_core::ids::KeyId;
use perks_core::keys::{self, Key, KeyEdit, KeyIn, NewKey};
use perks_core::page::{Page, Paging};
use perks_core::settings::{self, AllSettings, SettingsIn};
use perks_core::time::Period;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Owner, Viewer};
use crate::extract::{Command, IdempotencyKey, Once, Path, Query};
use crate::problem::Reply;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new()
        .routes(routes!(create_key))
        .routes(routes!(list_keys))
        .routes(routes!(edit_key))
        .routes(routes!(revoke_key))
        .routes(routes!(get_settings))
        .routes(routes!(put_settings))
        .routes(routes!(list_log))
        .routes(routes!(list_log_in_period))
        .routes(routes!(record_export))
        .routes(routes!(run_audit))
}

/// Create an API key. Its secret is shown this once.
#[utoipa::path(
    post, path = "/v1/admin/keys",
    params(IdempotencyKey), request_body = KeyIn, responses((status = OK, body = NewKey)),
)]
async fn create_key(State(jobs): State<Jobs>, post: Once<Owner, KeyIn>) -> Reply<NewKey> {
    Ok(keys::create(&jobs.db, &post.call, post.body).await?.into())
}

/// List API keys, newest first.
#[utoipa::path(
    get, path = "/v1/admin/keys",
    params(Paging), responses((status = OK, body = Page<Key>)),
)]
async fn list_keys(
    _: Owner,
    State(jobs): State<Jobs>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Key>> {
    Ok(keys::list(&jobs.db, &paging).await?.into())
}

/// Change a key's role or limits. It takes effect within five seconds.
#[utoipa::path(put, path = "/v1/admin/keys/{id}", request_body = KeyEdit, responses((status = OK, body = Key)))]
async fn edit_key(
    State(jobs): State<Jobs>,
    Path(id): Path<KeyId>,
    put: Command<Owner, KeyEdit>,
) -> Reply<Key> {
    Ok(keys::edit(&jobs.db, &put.call, id, &put.body).await?.into())
}

/// Revoke an API key. It stops working within five seconds.
#[utoipa::path(post, path = "/v1/admin/keys/{id}/revoke", responses((status = OK, body = Key)))]
async fn revoke_key(
    State(jobs): State<Jobs>,
    Path(id): Path<KeyId>,
    post: Command<Owner>,
) -> Reply<Key> {
    Ok(keys::revoke(&jobs.db, &post.call, id).await?.into())
}

/// Get the settings.
#[utoipa::path(get, path = "/v1/admin/settings", responses((status = OK, body = AllSettings)))]
async fn get_settings(_: Viewer, State(jobs): State<Jobs>) -> Reply<AllSettings> {
    Ok(settings::all(&jobs.db).await?.into())
}

/// Change settings. An absent field is unchanged, and null clears it.
#[utoipa::path(
    put, path = "/v1/admin/settings",
    request_body = SettingsIn, responses((status = OK, body = AllSettings)),
)]
async fn put_settings(
    State(jobs): State<Jobs>,
    put: Command<Owner, SettingsIn>,
) -> Reply<AllSettings> {
    Ok(settings::update(&jobs.db, &put.call, put.body).await?.into())
}

/// Read the admin log, newest first.
#[utoipa::path(
    get, path = "/v1/admin/log",
    params(LogFilter, Period, Paging), responses((status = OK, body = Page<LogEntry>)),
)]
async fn list_log(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(filter): Query<LogFilter>,
    Query(period): Query<Period>,
    Query(paging): Query<Paging>,
) -> Reply<Page<LogEntry>> {
    let zone = settings::get(&jobs.db).await?.time_zone;
    Ok(admin_log::list(&jobs.db, filter, period, zone, &paging).await?.into())
}

/// Read the admin log for a period, oldest first.
#[utoipa::path(
    get, path = "/v1/admin/log/period",
    params(Period, Paging), responses((status = OK, body = Page<LogEntry>)),
)]
async fn list_log_in_period(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(period): Query<Period>,
    Query(paging): Query<Paging>,
) -> Reply<Page<LogEntry>> {
    let zone = settings::get(&jobs.db).await?.time_zone;
    Ok(admin_log::in_period(&jobs.db, period, zone, &paging).await?.into())
}

/// Run the audit. Each page reports at most one invariant; keep following `next_cursor`, even after an empty page.
#[utoipa::path(
    get, path = "/v1/admin/audit",
    params(Paging), responses((status = OK, body = Page<Finding>)),
)]
async fn run_audit(
    _: Viewer,
    State(jobs): State<Jobs>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Finding>> {
    Ok(audit::next(&jobs.db, &paging).await?.into())
}

/// Note in the admin log that data is being exported.
#[utoipa::path(
    post, path = "/v1/admin/exports",
    request_body = Export, responses((status = OK, body = Export)),
)]
async fn record_export(State(jobs): State<Jobs>, post: Command<Viewer, Export>) -> Reply<Export> {
    Ok(admin_log::record_export(&jobs.db, &post.call, post.body).await?.into())
}
