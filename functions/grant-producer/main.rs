//! Starts a campaign at its instant, sends its chunks, and watches it until it ends.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), perks_aws::Error> {
    perks_aws::worker::run().await
}
