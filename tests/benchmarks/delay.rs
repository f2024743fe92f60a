//! The network between a function and its database.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use crate::lab::{Database, Lab};

const EACH_WAY: Duration = Duration::from_micros(500);

/// The database's address behind a link that adds a millisecond to each round trip.
pub fn delay(lab: &Lab, database: &Database) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgresql://postgres@{}/{}", listener.local_addr().unwrap(), database.name);
    let socket = lab.postgres.socket_dir.join(".s.PGSQL.5432");
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            client.set_nodelay(true).unwrap();
            let server = UnixStream::connect(&socket).unwrap();
            carry(client.try_clone().unwrap(), server.try_clone().unwrap());
            carry(server, client);
        }
    });
    url
}

/// On threads, whose sleep is finer than the runtime's timer.
fn carry(mut from: impl Read + Send + 'static, mut to: impl Write + Send + 'static) {
    let (sender, on_the_way) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            sender.send((Instant::now() + EACH_WAY, buffer[..length].to_vec())).ok();
        }
    });
    thread::spawn(move || {
        for (arrival, bytes) in on_the_way {
            thread::sleep(arrival.saturating_duration_since(Instant::now()));
            to.write_all(&bytes).ok();
        }
    });
}
