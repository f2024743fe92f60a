//! Serves operations staff: the admin API and the console.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), perks_aws::Error> {
    perks_aws::start_logging();
    let jobs = perks_aws::jobs().await?;
    perks_aws::serve(perks_api::admin(jobs.clone()).merge(perks_console::router(jobs))).await
}
