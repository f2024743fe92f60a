//! The checks that need only requests: each API function answers, refuses strangers, and gets ids whole.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use perks_core::checkup::{CheckResult, CheckStatus};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::Value;

use crate::client::{Client, send};

pub const ADMIN: &str = "api.admin";

/// What clients and gateways are known to alter. The last three hold a character that a path gives a meaning.
const AWKWARD_IDS: [&str; 7] =
    ["auth0|5f7c", "ann+tag@example.com", "김 서연", "a#b;c", "a/b", "a?b", "100%25"];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

const READ_THE_LOG: &str = "Read that function's log. A 503 means that it cannot log in to the database: check the \
    security groups, and rds-db:connect or AppSecretArn. A 404 means that the gateway has no route to it.";

/// A check passes with a remark or without one, or fails with a cause.
type Finding = Result<Option<String>>;

pub async fn check(client: &Client) -> Vec<CheckResult> {
    let health = result(
        "api.health",
        "The API answers at PERKS_URL",
        "Set PERKS_URL to the stack's Url output. If it is right, read the log of app-api.",
        health(client).await,
    );
    if health.status == CheckStatus::Failed {
        return vec![health];
    }
    let admin = result(
        ADMIN,
        "admin-api logs in to the database, and PERKS_KEY is an owner's",
        &format!("Set PERKS_KEY to a live owner's key. If it is one: {READ_THE_LOG}"),
        admin(client).await,
    );
    if admin.status == CheckStatus::Failed {
        return vec![health, admin];
    }
    let tier = client.get::<Value>(&["users", "perks-doctor", "tier"]).await;
    // The key is looked up before the body is read, and a body with no code goes no further.
    let redeem = client.request(Method::POST, &["users", "perks-doctor", "coupons", "redeem"]);
    let sign_in = client.anonymous_request(Method::GET, "/console/sign-in");
    vec![
        health,
        admin,
        result("api.app", "app-api logs in to the database", READ_THE_LOG, tier.map(|_| None)),
        result(
            "api.redeem",
            "coupon-redeem logs in to the database",
            READ_THE_LOG,
            answers(redeem, StatusCode::UNPROCESSABLE_ENTITY).await,
        ),
        result(
            "api.console",
            "The console shows its sign-in page",
            "Route /console to admin-api in whatever stands in front of the stack.",
            answers(sign_in, StatusCode::OK).await,
        ),
        result(
            "api.strangers",
            "A made-up app token and unsigned webhooks are refused",
            "Do not use --trust-app-tokens outside development, and let /v1/me and /v1/hooks through to the stack unchanged.",
            strangers(client).await,
        ),
        result(
            "ids.base64",
            "Awkward ids arrive whole in the b64~ spelling",
            "Something in front of the stack changes paths. Make it pass them on as they are, with their case.",
            in_base64(client).await,
        ),
        result(
            "ids.percent",
            "Awkward ids arrive whole when percent-encoded",
            "Write such ids in the b64~ spelling, which \"Ids in a path\" in docs/api.md describes.",
            percent_encoded(client).await,
        ),
    ]
}

fn result(name: &str, claim: &str, mend: &str, finding: Finding) -> CheckResult {
    let verdict = match finding {
        Ok(remark) => (CheckStatus::Passed, remark),
        Err(cause) => (CheckStatus::Failed, Some(format!("{cause:#}"))),
    };
    CheckResult::new(name, claim, mend, verdict)
}

async fn health(client: &Client) -> Finding {
    let health: Value = send(client.anonymous_request(Method::GET, "/health")).await?;
    let version = health["version"].as_str().context("what answered is not Perks")?;
    Ok(Some(format!("version {version}")))
}

async fn admin(client: &Client) -> Finding {
    let started = Instant::now();
    client.get::<Value>(&["admin", "keys"]).await?;
    let seconds = started.elapsed().as_secs();
    Ok((seconds >= 8).then(|| format!("after {seconds} s, in which the database probably resumed")))
}

async fn answers(request: RequestBuilder, expected: StatusCode) -> Finding {
    let response = request.send().await?;
    let (path, status) = (response.url().path(), response.status());
    ensure!(status == expected, "{path} answered {status}, and not {expected}");
    Ok(None)
}

async fn strangers(client: &Client) -> Finding {
    for (method, path) in [
        (Method::GET, "/v1/me/tier"),
        (Method::POST, "/v1/hooks/stripe"),
        (Method::POST, "/v1/hooks/revenuecat"),
    ] {
        let request = client.anonymous_request(method, path).bearer_auth("perks-doctor");
        answers(request, StatusCode::UNAUTHORIZED).await?;
    }
    Ok(None)
}

async fn in_base64(client: &Client) -> Finding {
    for id in AWKWARD_IDS.into_iter().chain([".."]) {
        let echo: Value = client.get(&["users", id, "echo"]).await?;
        ensure!(echo["user_id"] == id, "{id:?} arrived as {}", echo["user_id"]);
    }
    Ok(None)
}

/// API Gateway decodes a path once itself, so there an id with `/`, `?` or `%` must be encoded twice.
async fn percent_encoded(client: &Client) -> Finding {
    let arrives = async |id: &str, spelling: &str| {
        let echo = send::<Value>(
            client.literal_request(Method::GET, &format!("/v1/users/{spelling}/echo")),
        );
        echo.await.is_ok_and(|echo| echo["user_id"] == id)
    };
    let mut twice = Vec::new();
    for id in AWKWARD_IDS {
        let once = utf8_percent_encode(id, ESCAPED).to_string();
        if arrives(id, &once).await {
            continue;
        } else if !id.contains(['/', '?', '%']) || !arrives(id, &once.replace('%', "%25")).await {
            bail!("{id:?} does not");
        }
        twice.push(id);
    }
    Ok((!twice.is_empty()).then(|| format!("but {} must be encoded twice", twice.join(", "))))
}
