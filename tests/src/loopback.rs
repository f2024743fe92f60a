//! A stand-in's own server.

use axum::Router;
use tokio::net::TcpListener;

/// Serves the router on a free port of this machine, and returns its URL.
pub async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}
