//! Requests to the real routers.

use axum::body::Body;
use axum::http::{HeaderMap, Request, request};
use perks_api::AppUser;
use serde_json::{Value, json};
use tower::ServiceExt;

use super::{World, unique};

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) {
        assert_eq!(
            (self.status, self.body["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.body
        );
    }

    #[track_caller]
    pub fn invalid(&self, field: &str) {
        self.refused(422, "invalid_request");
        assert_eq!(self.body["field"], field, "{}", self.body);
    }
}

impl World {
    pub fn request(&self, method: &str, path: &str) -> request::Builder {
        Request::builder()
            .method(method)
            .uri(path)
            .header("authorization", format!("Bearer {}", self.key))
    }

    pub async fn send(&self, request: request::Builder, body: impl ToString) -> Answer {
        let request = request.body(Body::from(body.to_string())).unwrap();
        let (parts, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| json!(String::from_utf8_lossy(&bytes)));
        Answer { status: parts.status.as_u16(), headers: parts.headers, body }
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.send(self.request("GET", path), "").await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        self.send(self.request("PUT", path), body).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.post_once(path, &format!("fresh-{}", unique()), body).await
    }

    pub async fn post_once(&self, path: &str, key: &str, body: Value) -> Answer {
        self.send(self.request("POST", path).header("idempotency-key", key), body).await
    }

    pub fn as_user(&self, user: &str, method: &str, path: &str) -> request::Builder {
        Request::builder().method(method).uri(path).extension(AppUser(user.parse().unwrap()))
    }

    /// Every row of a list, through pages of `limit`.
    pub async fn all(&self, path: &str, limit: usize) -> Vec<Value> {
        let first = format!("{path}{}limit={limit}", if path.contains('?') { '&' } else { '?' });
        let (mut rows, mut next) = (Vec::new(), Some(first.clone()));
        while let Some(path) = next {
            let page = self.get(&path).await.ok();
            rows.extend(page["data"].as_array().unwrap().clone());
            next = page["next_cursor"].as_str().map(|cursor| format!("{first}&cursor={cursor}"));
        }
        rows
    }
}
