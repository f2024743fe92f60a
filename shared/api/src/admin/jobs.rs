//! Following and resuming background jobs.

use crate::auth::{Operator, Viewer};
use crate::extract::{Command, Path};
use crate::problem::Reply;
use axum::extract::State;
use perks_core::Jobs;
use perks_core::ids::JobId;
use perks_core::job::{self, JobReport};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub fn routes() -> OpenApiRouter<Jobs> {
    OpenApiRouter::new().routes(routes!(get_job)).routes(routes!(resume_job))
}

/// Get the progress of a sweep, a recall or another job.
#[utoipa::path(get, path = "/v1/admin/jobs/{id}", responses((status = OK, body = JobReport)))]
async fn get_job(_: Viewer, State(jobs): State<Jobs>, Path(id): Path<JobId>) -> Reply<JobReport> {
    Ok(job::report(&jobs.db, id).await?.into())
}

/// Resume a job that has paused itself, and retry the users for whom it failed.
#[utoipa::path(post, path = "/v1/admin/jobs/{id}/resume", responses((status = OK, body = JobReport)))]
async fn resume_job(
    State(jobs): State<Jobs>,
    Path(id): Path<JobId>,
    post: Command<Operator>,
) -> Reply<JobReport> {
    Ok(job::resume(&jobs, &post.call, id).await?.into())
}
