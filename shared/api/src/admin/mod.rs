//! What operations staff and their tools call.

mod billing;
mod campaigns;
mod checkups;
mod coupons;
mod imports;
mod installation;
mod jobs;
mod ledger_migration;
mod lists;
mod offers;
mod points;
mod users;
mod webhooks;

use perks_core::Jobs;
use utoipa_axum::router::OpenApiRouter;

pub fn routes() -> OpenApiRouter<Jobs> {
    campaigns::routes()
        .merge(billing::routes())
        .merge(checkups::routes())
        .merge(coupons::routes())
        .merge(imports::routes())
        .merge(installation::routes())
        .merge(jobs::routes())
        .merge(ledger_migration::routes())
        .merge(lists::routes())
        .merge(offers::routes())
        .merge(points::routes())
        .merge(users::routes())
        .merge(webhooks::routes())
}
