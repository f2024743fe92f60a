//! Stands between Perks and PostgreSQL, to count round trips and to cut connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};

use super::world::{World, server};

pub const ROUNDS: usize = 20;

#[derive(Default)]
pub struct Link {
    /// Times that a client spoke after the server had.
    pub round_trips: AtomicU32,
    /// Raising it kills the open connections in silence: each finds out when it is next used.
    pub generation: AtomicU32,
    /// This many of the next commits are cut off before the server sees them, or after.
    pub cuts_before_commit: AtomicU32,
    pub cuts_after_commit: AtomicU32,
    /// While it is set, everything that clients send is added to it.
    pub recording: std::sync::Mutex<Option<Vec<u8>>>,
}

pub struct Proxy {
    pub url: String,
    pub link: Arc<Link>,
}

impl Proxy {
    pub async fn to(database: &str) -> Self {
        Self::to_socket(&server().await.socket_dir, database).await
    }

    pub async fn to_socket(socket_dir: &std::path::Path, database: &str) -> Self {
        let socket = socket_dir.join(".s.PGSQL.5432");
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("postgresql://postgres@{}/{database}", listener.local_addr().unwrap());
        let link = Arc::<Link>::default();
        let shared = link.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                if let Ok(server) = UnixStream::connect(&socket).await {
                    tokio::spawn(relay(client, server, shared.clone()));
                }
            }
        });
        Self { url, link }
    }

    /// The statements that one new connection prepares during some work.
    pub async fn statements_of(&self, work: impl Future) -> Vec<String> {
        *self.link.recording.lock().unwrap() = Some(Vec::new());
        work.await;
        let sent = self.link.recording.lock().unwrap().take().unwrap();
        // Each message but the first is its kind, its length and its content.
        let length = |message: &[u8]| u32::from_be_bytes(*message.first_chunk().unwrap()) as usize;
        let (mut rest, mut statements) = (&sent[length(&sent)..], Vec::new());
        while let [kind, message @ ..] = rest {
            if *kind == b'P' {
                let text = message[4..].split(|&byte| byte == 0).nth(1).unwrap();
                statements.push(String::from_utf8(text.to_vec()).unwrap());
            }
            rest = &message[length(message)..];
        }
        statements
    }

    /// The fewest of several rounds, which leaves out preparing, planning again and checking the key.
    pub async fn round_trips_of<T>(&self, mut work: impl AsyncFnMut() -> T) -> u32 {
        let mut fewest = u32::MAX;
        for _ in 0..ROUNDS {
            let before = self.link.round_trips.load(SeqCst);
            work().await;
            fewest = fewest.min(self.link.round_trips.load(SeqCst) - before);
        }
        fewest
    }
}

pub async fn behind_a_proxy() -> (World, Proxy) {
    let world = World::new().await;
    let proxy = Proxy::to(&world.database).await;
    (world.through(&proxy.url, 1), proxy)
}

/// A write without the lock is one statement that commits by itself, and carries its reply.
fn commits(sent: &[u8]) -> bool {
    let holds = |reply: &str| sent.windows(reply.len()).any(|bytes| bytes == reply.as_bytes());
    sent.ends_with(b"COMMIT\0")
        || [r#""balance":"#, r#""tier":"#, r#""given_at":"#].into_iter().any(holds)
}

fn take_one(counter: &AtomicU32) -> bool {
    counter.try_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok()
}

async fn relay(
    mut client: TcpStream,
    mut server: UnixStream,
    link: Arc<Link>,
) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    let born_in = link.generation.load(SeqCst);
    let (mut up, mut down, mut server_spoke) = (vec![0; 1 << 16], vec![0; 1 << 16], true);
    loop {
        tokio::select! {
            biased;
            read = client.read(&mut up) => {
                let bytes = &up[..read?];
                let commits = commits(bytes);
                if bytes.is_empty() || link.generation.load(SeqCst) != born_in
                    || commits && take_one(&link.cuts_before_commit)
                {
                    return Ok(());
                }
                link.round_trips.fetch_add(std::mem::take(&mut server_spoke).into(), SeqCst);
                link.recording.lock().unwrap().iter_mut().for_each(|sent| sent.extend(bytes));
                server.write_all(bytes).await?;
                if commits && take_one(&link.cuts_after_commit) {
                    // The server finishes what it was sent, and the client hears none of it.
                    server.shutdown().await?;
                    return server.read_to_end(&mut down).await.map(drop);
                }
            }
            read = server.read(&mut down) => {
                match read? {
                    0 => return Ok(()),
                    length => client.write_all(&down[..length]).await?,
                }
                server_spoke = true;
            }
        }
    }
}
