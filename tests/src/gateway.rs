//! What stands in front of a function, for the tests and the benchmarks.

use std::process::Command;

use serde_json::{Value, json};

use super::process::{ROOT, free_port};

/// The Lambda emulator that comes with `sam`, and the address to which it takes events.
pub fn emulator(port: u16) -> (Command, String) {
    let pattern = "target/tools/lib/*/site-packages/samcli/local/rapid/aws-lambda-rie-x86_64";
    let found = glob::glob(&format!("{ROOT}/{pattern}")).unwrap().next();
    let mut command = Command::new(found.expect("run .ci/install-tools").unwrap());
    command.arg(format!("--runtime-interface-emulator-address=127.0.0.1:{port}"));
    command.arg(format!("--runtime-api-address=127.0.0.1:{}", free_port()));
    (command, format!("http://127.0.0.1:{port}/2015-03-31/functions/function/invocations"))
}

/// A request as API Gateway hands it to a function.
pub fn gateway_event(key: &str, method: &str, path: &str, body: &str) -> Value {
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    json!({
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": {
            "host": "perks.example",
            "authorization": format!("Bearer {key}"),
            "idempotency-key": rand::random::<u128>().to_string(),
        },
        "requestContext": { "stage": "$default", "timeEpoch": 0, "http": { "method": method, "path": path } },
        "body": body,
        "isBase64Encoded": false,
    })
}

/// An event as the gateway sends it after its authorizer has accepted the user's token.
pub fn with_claims(mut event: Value, user: &str) -> Value {
    event["requestContext"]["authorizer"] = json!({ "jwt": { "claims": { "sub": user } } });
    event
}
