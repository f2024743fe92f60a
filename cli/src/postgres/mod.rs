//! A private PostgreSQL server, on a socket of its own, that ends when this process does.

mod programs;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;
const SETTINGS: &str = "-c shared_buffers=256MB -c max_wal_size=4GB";

pub struct Postgres {
    guard: Child,
    /// Where `psql`, `pgbench` and the other programs of this server are.
    pub bin: PathBuf,
    pub socket_dir: PathBuf,
}

impl Postgres {
    /// Keeps its data in `data`, or else in a folder that goes with it. `options` are more `-c` settings.
    pub async fn start(data: Option<&Path>, options: &str) -> Result<Self> {
        let version =
            data.and_then(|data| fs::read_to_string(data.join("postgres/cluster/PG_VERSION")).ok());
        let bin = programs::find(version.and_then(|major| major.trim().parse().ok())).await?;

        // In /tmp, because a socket's path may have only about 100 bytes.
        let scratch = tempfile::Builder::new().prefix("perks-").tempdir_in("/tmp")?;
        make_private(scratch.path())?;
        let folder = data.unwrap_or(scratch.path()).join("postgres");
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        make_private(&folder)?;

        let mut command = Command::new("/bin/sh");
        command.args(["-c", include_str!("guard.sh"), "perks-postgres-guard"]).arg(&bin);
        if is_root() {
            // Reached through the open folder, as its parents may be closed to all but root.
            command.arg("/proc/self/fd/9").uid(NOBODY).gid(NOBODY);
        } else {
            command.arg(folder.canonicalize()?);
        }
        command.arg(scratch.path()).arg(format!("{SETTINGS} {options}"));
        command.args(data.is_none().then_some("--no-sync"));
        command.stdin(Stdio::piped()).stdout(lock(&folder).await?).stderr(Stdio::piped());
        // In a group of its own, so that Ctrl-C reaches this process and the server stops in order.
        let mut guard = command.current_dir("/").process_group(0).spawn()?;

        let output = BufReader::new(guard.stderr.take().context("the guard has no output")?);
        let server = Self { guard, bin, socket_dir: scratch.keep() };
        let mut said = Vec::new();
        for line in output.lines() {
            match line? {
                line if line == "ready" => return Ok(server),
                line => said.push(line),
            }
        }
        bail!("PostgreSQL did not start:\n{}", said.join("\n"))
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgresql://postgres@/{database}?host={}", self.socket_dir.display())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes the guard's input, which is its signal.
        self.guard.wait().ok();
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The server trusts whoever reaches its socket.
fn make_private(folder: &Path) -> Result<()> {
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    if is_root() {
        chown(folder, Some(NOBODY), Some(NOBODY))?;
    }
    Ok(())
}

/// Waits a little, since the server of a process that was just killed is still stopping.
async fn lock(folder: &Path) -> Result<File> {
    let (file, started) = (File::open(folder)?, Instant::now());
    while file.try_lock().is_err() {
        if started.elapsed() > Duration::from_secs(15) {
            bail!("{} is in use by another perks", folder.display());
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(file)
}
