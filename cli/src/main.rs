use std::process::ExitCode;

use clap::Parser;

// As in a function: a request and its database connection then never wait for another thread.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match perks::Command::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", perks::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}
