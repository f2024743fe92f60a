//! The built programs, as the tests and the benchmarks run them.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use perks::client::Client;
use serde_json::Value;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn perks() -> Command {
    Command::new(binary("perks"))
}

/// The command or a function, built as the running program was. Cargo builds no other package's
/// programs for a test, so the first call asks it to.
pub fn binary(name: &str) -> PathBuf {
    static BUILT: LazyLock<Vec<Value>> = LazyLock::new(|| {
        // With the same targets and environment as the outer build, no dependency is compiled again.
        let targets: &[&str] =
            if cfg!(debug_assertions) { &["--tests"] } else { &["--release", "--benches"] };
        let mut build = Command::new(env!("CARGO"));
        build.args([
            "build",
            "--workspace",
            "--quiet",
            "--message-format=json-render-diagnostics",
            "--bins",
        ]);
        build.args(targets).current_dir(ROOT).stderr(Stdio::inherit());
        for (name, _) in std::env::vars().filter(|(name, _)| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            build.env_remove(name);
        }
        let output = build.output().unwrap();
        assert!(output.status.success());
        serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    });
    let is_wanted =
        |built: &&Value| built["target"]["name"] == name && built["target"]["kind"][0] == "bin";
    BUILT.iter().find(is_wanted).unwrap()["executable"].as_str().unwrap().into()
}

/// A child that is killed when dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// A running `perks dev`.
pub struct Dev {
    pub process: Running,
    pub url: String,
    pub key: String,
    pub database_url: String,
}

impl Dev {
    pub fn start(args: &[&str]) -> Self {
        Self::start_program(perks(), args)
    }

    pub fn start_program(mut command: Command, args: &[&str]) -> Self {
        command.args(["dev", "--port", "0", "--json", "--time-zone", "Asia/Seoul"]).args(args);
        let mut process =
            Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let line = BufReader::new(process.0.stdout.take().unwrap()).lines().next();
        let ready: Value =
            serde_json::from_str(&line.expect("perks dev did not start").unwrap()).unwrap();
        let field = |name: &str| ready[name].as_str().unwrap().to_owned();
        Self { process, url: field("url"), key: field("key"), database_url: field("database_url") }
    }

    pub fn client(&self) -> Client {
        Client::new(&self.url, &self.key).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = perks();
        command.args(args).env("PERKS_URL", &self.url).env("PERKS_KEY", &self.key);
        command
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

pub async fn connect(url: &str) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
