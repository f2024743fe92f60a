//! The ways in: HTTP to `perks dev`, events to the functions under the emulator, and the command line.

use std::net::TcpStream;
use std::process::Stdio;
use std::time::Duration;

use chrono::Utc;
use perks_tests::billing::SECRET;
use perks_tests::gateway::{emulator, gateway_event, with_claims};
use perks_tests::loopback;
use perks_tests::process::{Dev, Running, free_port};
use perks_tests::providers::signature;
use serde_json::{Value, json};

use crate::cold_start::function;
use crate::points::keyed_call;

pub const WEBHOOK_SECRETS: [(&str, &str); 2] =
    [("PERKS_STRIPE_WEBHOOK_SECRET", SECRET), ("PERKS_REVENUECAT_WEBHOOK_SECRET", SECRET)];

/// A line of `operations.txt`, filled in.
pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub body: &'a str,
    /// The app's user, for `/v1/me`.
    pub user: &'a str,
    pub key: &'a str,
}

impl Request<'_> {
    /// The header that proves who is calling.
    fn proof(&self) -> (&'static str, String) {
        match self.path {
            "/v1/hooks/stripe" => ("stripe-signature", signature(SECRET, self.body, Utc::now())),
            "/v1/hooks/revenuecat" => ("authorization", SECRET.into()),
            path if path.starts_with("/v1/me/") => {
                ("authorization", format!("Bearer {}", self.user))
            }
            _ => ("authorization", format!("Bearer {}", self.key)),
        }
    }
}

/// A signed-in console user.
pub struct Visitor {
    http: reqwest::Client,
    cookie: String,
    form_token: String,
}

impl Visitor {
    pub async fn at(dev: &Dev) -> Self {
        perks_core::tls::install();
        let http =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let sign_in = http.post(format!("{}/console/sign-in", dev.url));
        let reply = sign_in.body(format!("key={}", dev.key)).send().await.unwrap();
        let cookie = reply.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        let form_token = perks_core::sessions::form_token(cookie.split_once('=').unwrap().1);
        Self { http, cookie: cookie.into(), form_token }
    }

    fn body(&self, request: &Request) -> String {
        if request.path.starts_with("/console") && request.method == "POST" {
            format!("{}&token={}&once={}", request.body, self.form_token, keyed_call().1)
        } else {
            request.body.into()
        }
    }

    /// The status and the body.
    pub async fn over_http(&self, dev: &Dev, request: &Request<'_>) -> (u16, String) {
        let (url, (header, proof)) = (format!("{}{}", dev.url, request.path), request.proof());
        let reply = (self.http.request(request.method.parse().unwrap(), url))
            .header(header, proof)
            .header("cookie", &self.cookie)
            .header("idempotency-key", keyed_call().1)
            .body(self.body(request));
        let reply = reply.send().await.unwrap();
        (reply.status().as_u16(), reply.text().await.unwrap())
    }

    pub async fn as_an_event(&self, to: &Functions, request: &Request<'_>) -> (u16, String) {
        let (_, url) = match request.path {
            path if path.ends_with("/redeem") => &to.redeem,
            path if path.starts_with("/v1/admin") || path.starts_with("/console") => &to.admin,
            _ => &to.app,
        };
        let mut event =
            gateway_event(request.key, request.method, request.path, &self.body(request));
        let (header, proof) = request.proof();
        event["headers"][header] = json!(proof);
        event["cookies"] = json!([self.cookie]);
        let reply = self.http.post(url).json(&with_claims(event, request.user)).send().await;
        let reply: Value = reply.unwrap().json().await.unwrap();
        let body = reply["body"].as_str().unwrap_or_default();
        (reply["statusCode"].as_u64().unwrap() as u16, body.into())
    }
}

/// The three API functions, each with the address of its invocations.
pub struct Functions {
    app: (Running, String),
    admin: (Running, String),
    redeem: (Running, String),
}

impl Functions {
    pub async fn beside(dev: &Dev) -> Self {
        // SQS and Scheduler, taking whatever they are sent.
        let accept = async || r#"{"ScheduleArn": "a", "Successful": [], "Failed": []}"#;
        let stand_in = loopback::serve(axum::Router::new().fallback(accept)).await;

        let [app, admin, redeem] = ["app-api", "admin-api", "coupon-redeem"].map(|name| {
            let (binary, port) = (function(name, &dev.database_url), free_port());
            let (mut command, url) = emulator(port);
            command.arg(binary.get_program());
            command.envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
            command.env("PERKS_ENDPOINT_URL", &stand_in).envs(WEBHOOK_SECRETS);
            let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            while TcpStream::connect(("127.0.0.1", port)).is_err() {
                std::thread::sleep(Duration::from_millis(10));
            }
            (Running(process), url)
        });
        Self { app, admin, redeem }
    }
}
