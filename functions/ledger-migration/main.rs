//! Converts and reconciles the wallets of an old ledger.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), perks_aws::Error> {
    perks_aws::worker::run().await
}
