//! Migrates the database during a deployment, and makes the first owner key.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), perks_aws::Error> {
    perks_aws::deployment::run().await
}
