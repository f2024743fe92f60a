//! Serves the host's backend and the app's users.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), perks_aws::Error> {
    perks_aws::start_logging();
    perks_aws::serve(perks_api::app(perks_aws::database().await?)).await
}
