//! Books expired points, daily and on demand.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), perks_aws::Error> {
    perks_aws::worker::run().await
}
