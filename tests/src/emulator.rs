//! The built function binaries under the Lambda emulator, with moto for SQS and Scheduler.

use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::gateway::{emulator, gateway_event};
use super::process::{ROOT, binary, free_port};
use super::world::{empty_database, eventually, server, text};

/// Each is named for its function.
const QUEUES: [&str; 6] = [
    "grant-producer",
    "grant-consumer",
    "expiry-sweep",
    "ledger-migration",
    "event-relay",
    "courier.fifo",
];

/// A program that `.ci/install-tools` puts in `target/tools`.
pub fn tool(name: &str) -> Command {
    let path = Path::new(ROOT).join("target/tools/bin").join(name);
    assert!(path.exists(), "{name} is missing: run .ci/install-tools");
    Command::new(path)
}

/// A server on loopback, killed with its children when dropped.
pub struct Service {
    child: Child,
    pub url: String,
}

impl Service {
    pub async fn start(command: &mut Command, port: u16) -> Self {
        let child =
            command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let service = Self { child, url: format!("http://127.0.0.1:{port}") };
        eventually("it listens", async || {
            tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok()
        })
        .await;
        service
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
        self.child.wait().ok();
    }
}

pub fn http() -> reqwest::Client {
    perks_core::tls::install();
    reqwest::Client::new()
}

pub struct Cloud {
    moto: Service,
    /// Each with the address of its invocations.
    functions: HashMap<String, (Service, String)>,
    pub environment: HashMap<&'static str, String>,
    pub key: String,
}

impl Cloud {
    /// A migrated database, queues, and an owner's key.
    pub async fn deployed() -> Self {
        let mut cloud = Self::empty(server().await.url(&empty_database().await)).await;
        assert!(cloud.invoke("schema", json!({ "do": "migrate" })).await["version"].is_number());
        cloud.key = text(
            &cloud.invoke("schema", json!({ "do": "create_owner_key", "name": "first" })).await["key"],
        );
        cloud
    }

    pub async fn empty(database_url: String) -> Self {
        let port = free_port();
        let moto = Service::start(
            tool("moto_server").args(["-H", "127.0.0.1", "-p", &port.to_string()]),
            port,
        )
        .await;
        let environment = HashMap::from([
            ("AWS_ENDPOINT_URL", moto.url.clone()),
            ("AWS_REGION", "us-east-1".into()),
            ("AWS_ACCESS_KEY_ID", "local".into()),
            ("AWS_SECRET_ACCESS_KEY", "local".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("PERKS_DATABASE_URL", database_url),
            ("PERKS_TIME_ZONE", "Asia/Seoul".into()),
            ("PERKS_STRIPE_URL", "http://127.0.0.1:9".into()),
            ("PERKS_REVENUECAT_URL", "http://127.0.0.1:9".into()),
            ("PERKS_USER_CLAIM", "sub".into()),
            ("PERKS_QUEUE_URL_PREFIX", format!("{}/123456789012/perks-", moto.url)),
            (
                "PERKS_FUNCTION_ARN_PREFIX",
                "arn:aws:lambda:us-east-1:123456789012:function:perks-".into(),
            ),
            ("PERKS_SCHEDULE_GROUP", "default".into()),
            ("PERKS_SCHEDULE_ROLE_ARN", "arn:aws:iam::123456789012:role/perks".into()),
            (
                "PERKS_DEAD_LETTER_ARN",
                "arn:aws:sqs:us-east-1:123456789012:perks-dead-letters".into(),
            ),
        ]);
        let cloud = Self { moto, functions: HashMap::new(), environment, key: String::new() };
        for queue in QUEUES {
            let attributes = match queue.ends_with(".fifo") {
                true => json!({ "FifoQueue": "true", "ContentBasedDeduplication": "true" }),
                false => json!({}),
            };
            cloud
                .sqs(
                    "CreateQueue",
                    json!({ "QueueName": format!("perks-{queue}"), "Attributes": attributes }),
                )
                .await;
        }
        cloud
    }

    fn aws(&self, service: &str, method: reqwest::Method, path: &str) -> reqwest::RequestBuilder {
        let signature = format!(
            "AWS4-HMAC-SHA256 Credential=local/20270101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        http()
            .request(method, format!("{}{path}", self.moto.url))
            .header("authorization", signature)
    }

    pub async fn call(&self, service: &str, target: &str, body: Value) -> Value {
        let request = self.aws(service, reqwest::Method::POST, "/").header("x-amz-target", target);
        let reply = request
            .header("content-type", "application/x-amz-json-1.0")
            .body(body.to_string())
            .send()
            .await;
        reply.unwrap().error_for_status().unwrap().json().await.unwrap_or_default()
    }

    async fn sqs(&self, action: &str, body: Value) -> Value {
        self.call("sqs", &format!("AmazonSQS.{action}"), body).await
    }

    pub async fn schedules(&self) -> Vec<Value> {
        let get = async |path: &str| -> Value {
            self.aws("scheduler", reqwest::Method::GET, path)
                .send()
                .await
                .unwrap()
                .json()
                .await
                .unwrap()
        };
        let mut schedules = Vec::new();
        for listed in get("/schedules").await["Schedules"].as_array().unwrap() {
            schedules.push(get(&format!("/schedules/{}", text(&listed["Name"]))).await);
        }
        schedules
    }

    /// The next invocation of each function is a cold start, with the environment as it then is.
    pub fn stop_functions(&mut self) {
        self.functions.clear();
    }

    pub async fn invoke(&mut self, function: &str, event: Value) -> Value {
        if !self.functions.contains_key(function) {
            let port = free_port();
            let (mut emulator, url) = emulator(port);
            emulator.arg(binary(function)).env_clear().envs(&self.environment);
            if function == "courier" {
                emulator.env_remove("PERKS_DATABASE_URL");
            }
            self.functions
                .insert(function.into(), (Service::start(&mut emulator, port).await, url));
        }
        http()
            .post(&self.functions[function].1)
            .json(&event)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap_or_default()
    }

    pub fn event(&self, method: &str, path: &str, body: Value) -> Value {
        gateway_event(&self.key, method, path, &body.to_string())
    }

    /// The status and JSON body of an API Gateway event's reply.
    pub async fn answer(&mut self, function: &str, event: Value) -> (u64, Value) {
        let reply = self.invoke(function, event).await;
        let status = reply["statusCode"].as_u64().unwrap_or_else(|| panic!("{reply}"));
        (status, serde_json::from_str(&text(&reply["body"])).unwrap())
    }

    /// A call that must succeed, sent to the function that the template gives its route.
    pub async fn api(&mut self, method: &str, path: &str, body: Value) -> Value {
        let function = if path.starts_with("/v1/admin") { "admin-api" } else { "app-api" };
        let (status, body) = self.answer(function, self.event(method, path, body)).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    /// Does what the event source mappings do, until the queues are empty. Returns how many messages ran.
    pub async fn pump(&mut self) -> usize {
        let mut delivered = 0;
        loop {
            let before = delivered;
            for worker in QUEUES {
                let queue = format!("{}{worker}", self.environment["PERKS_QUEUE_URL_PREFIX"]);
                let received = self.sqs("ReceiveMessage", json!({ "QueueUrl": queue, "MaxNumberOfMessages": 10, "VisibilityTimeout": 900 })).await;
                let Some(messages) =
                    received["Messages"].as_array().filter(|messages| !messages.is_empty())
                else {
                    continue;
                };
                let records: Vec<_> = messages
                    .iter()
                    .map(|m| json!({ "messageId": m["MessageId"], "body": m["Body"] }))
                    .collect();
                let reply = self
                    .invoke(worker.trim_end_matches(".fifo"), json!({ "Records": records }))
                    .await;
                assert_eq!(reply, json!({ "batchItemFailures": [] }));
                for message in messages {
                    self.sqs(
                        "DeleteMessage",
                        json!({ "QueueUrl": queue, "ReceiptHandle": message["ReceiptHandle"] }),
                    )
                    .await;
                }
                delivered += messages.len();
            }
            if delivered == before {
                return delivered;
            }
        }
    }
}
