//! A webhook endpoint on loopback, which keeps what it is sent and answers as it is told to.

use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::any;
use serde_json::Value;

#[derive(Clone)]
pub struct Request {
    pub headers: HeaderMap,
    pub body: String,
    pub status: u16,
}

impl Request {
    pub fn events(&self) -> Vec<Value> {
        serde_json::from_value(self.body.parse::<Value>().unwrap()["data"].take()).unwrap()
    }

    pub fn is_signed_with(&self, secret: &Value) -> bool {
        let verifier = standardwebhooks::Webhook::new(secret.as_str().unwrap()).unwrap();
        verifier.verify(self.body.as_bytes(), &self.headers).is_ok()
    }
}

#[derive(Default)]
pub struct Script {
    pub status: u16,
    pub headers: HeaderMap,
    pub answer: String,
    pub requests: Vec<Request>,
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Receiver {
    pub async fn start() -> Self {
        let receiver = Self {
            url: String::new(),
            script: Arc::new(Mutex::new(Script { status: 200, ..Script::default() })),
        };
        let router =
            axum::Router::new().fallback(any(receive)).layer(DefaultBodyLimit::max(1_000_000));
        Self {
            url: super::loopback::serve(router.with_state(receiver.clone())).await + "/hook",
            ..receiver
        }
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.script().requests.clone()
    }

    /// Those of the requests that it answered with success.
    pub fn events(&self) -> Vec<Value> {
        self.requests()
            .iter()
            .filter(|request| request.status == 200)
            .flat_map(Request::events)
            .collect()
    }
}

async fn receive(
    State(receiver): State<Receiver>,
    headers: HeaderMap,
    body: String,
) -> impl IntoResponse {
    let mut script = receiver.script();
    let status = script.status;
    script.requests.push(Request { headers, body, status });
    (StatusCode::from_u16(status).unwrap(), script.headers.clone(), script.answer.clone())
}
