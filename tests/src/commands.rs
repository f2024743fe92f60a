//! What tests of the `perks` command need around it.

use std::path::Path;

use super::process::Dev;
use super::world::{empty_database, server};

pub async fn dev() -> Dev {
    Dev::start(&["--database-url", &server().await.url(&empty_database().await)])
}

pub fn file(content: &str) -> tempfile::TempPath {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, content).unwrap();
    path
}

pub fn name(path: &Path) -> &str {
    path.to_str().unwrap()
}
