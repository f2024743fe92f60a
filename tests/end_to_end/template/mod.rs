//! Holds template.yaml against the code, since no stand-in checks IAM, routes or schedules.

mod reader;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use perks_core::Jobs;
use perks_core::job::{Dispatch, Hint, Worker};
use perks_core::time::Time;
use perks_tests::process::ROOT;
use perks_tests::routes::{filled, operations};
use perks_tests::sources::found_in;
use perks_tests::world::{World, text};
use regex::Regex;
use serde_json::json;
use strum::VariantArray;

use self::reader::Function;
pub use self::reader::Template;

#[tokio::test]
async fn every_route_reaches_the_function_that_serves_it() {
    let (template, world) = (Template::read(), World::new().await);
    let routers = HashMap::from([
        ("AppApi", perks_api::app(world.jobs.clone())),
        ("CouponRedeem", perks_api::redeem(world.jobs.clone())),
        (
            "AdminApi",
            perks_api::admin(world.jobs.clone()).merge(perks_console::router(world.jobs.clone())),
        ),
    ]);
    let undocumented =
        ["/openapi.json", "/console", "/console/sign-in"].map(|path| ("GET".into(), path.into()));
    for (method, path) in operations().into_iter().chain(undocumented) {
        let route = template.route(&method, &filled(&path));
        let integration =
            text(&route["Target"]["!Sub"]).replace("integrations/${", "").replace('}', "");
        let uri = template.properties(&integration)["IntegrationUri"].to_string();
        let (_, router) =
            routers.iter().find(|(id, _)| uri.contains(&format!(":function:${{{id}}}"))).unwrap();

        let function = World { router: perks_api::complete(router.clone()), ..world.clone() };
        let answer = function
            .send(axum::http::Request::builder().method(&*method).uri(filled(&path)), "")
            .await;
        assert!(![404, 405].contains(&answer.status), "{method} {path}");
        assert_eq!(
            route["AuthorizerId"].is_object(),
            path.starts_with("/v1/me/"),
            "{method} {path}"
        );
    }
}

#[test]
fn every_variable_that_is_read_is_set_and_none_is_a_password_or_a_providers_key() {
    let template = Template::read();
    let global = template.0["Globals"]["Function"]["Environment"]["Variables"].as_object().unwrap();
    let read = |files: &str| found_in(files, r#"(?:required|optional)\("(PERKS_\w+)"\)"#);
    let is_set_for = |function: &str, name: &str| {
        !template.function(function).properties["Environment"]["Variables"][name].is_null()
    };
    for name in read("shared/aws/src/*.rs") {
        let is_the_couriers = read("shared/aws/src/courier.rs").contains(&name);
        let is_set = match name.as_str() {
            _ if is_the_couriers => is_set_for("courier", &name),
            "PERKS_TIME_ZONE" => is_set_for("schema", &name),
            _ if name.ends_with("_WEBHOOK_SECRET") => is_set_for("app-api", &name),
            _ => global.contains_key(&name),
        };
        assert!(is_set, "{name}");
    }
    assert!(
        global
            .keys()
            .filter(|name| name.starts_with("PERKS_"))
            .all(|name| read("shared/aws/src/*.rs").contains(name))
    );
    assert!(
        !template.0.to_string().contains("resolve:")
            && !template.0.to_string().to_lowercase().contains("password")
    );
}

#[test]
fn the_code_makes_no_aws_call_but_those_that_roles_are_checked_for() {
    let calls = found_in("shared/aws/src/*.rs", r"(?:\.sqs|\.scheduler|client)\s*\.(\w+)\(\)");
    assert_eq!(
        Vec::from_iter(calls),
        ["create_schedule", "get_secret_value", "send_message_batch"]
    );
    let template = Template::read();
    for function in template.functions() {
        let (permissions, is_courier) =
            (template.permissions(&function.name).concat(), function.name == "courier");
        assert!(permissions.contains("secretsmanager:GetSecretValue"));
        assert_eq!(
            permissions.contains("rds-db:connect") || permissions.contains("AppSecretArn"),
            !is_courier
        );
        assert_eq!(permissions.contains("KeySecretArn"), is_courier);
        assert_eq!(permissions.contains("perks_admin"), function.name == "schema");
        assert!(!permissions.contains(r#""*""#) && !permissions.contains(":*"));
    }
}

type Mail = Arc<Mutex<Vec<(Worker, Hint)>>>;

/// A dispatcher that fails the test on whatever its function's role would be denied.
struct WithRole(String, Mail);

#[async_trait::async_trait]
impl Dispatch for WithRole {
    async fn send(&self, to: Worker, hints: &[Hint], _: Duration) -> perks_core::Result<()> {
        let template = Template::read();
        assert!(
            template.may_send(&self.0, &template.function(&to.to_string()).id),
            "{} may not send to {to}",
            self.0
        );
        self.1.lock().unwrap().extend(hints.iter().map(|&hint| (to, hint)));
        Ok(())
    }

    async fn send_to_courier(&self, _: &str, _: String) -> perks_core::Result<()> {
        assert!(
            Template::read().may_send(&self.0, "Courier"),
            "{} may not send to the courier",
            self.0
        );
        Ok(())
    }

    async fn schedule(&self, to: Worker, _: Hint, _: Time) -> perks_core::Result<()> {
        let template = Template::read();
        let permissions = template.permissions(&self.0).concat();
        assert!(
            permissions.contains("scheduler:CreateSchedule")
                && permissions.contains("iam:PassRole"),
            "{} may not schedule",
            self.0
        );
        assert!(
            template.properties("ScheduleRole").to_string().contains(&format!("StackName}}-{to}")),
            "no schedule may invoke {to}"
        );
        Ok(())
    }
}

#[tokio::test]
async fn each_function_may_send_and_schedule_all_that_every_kind_of_job_asks_of_it() {
    let (world, mail) = (World::new().await, Mail::default());
    let jobs_of = |function: &str| {
        Jobs::new(world.jobs.db.clone(), Arc::new(WithRole(function.into(), mail.clone())))
    };
    let admin = World { router: perks::router(jobs_of("admin-api")), ..world.clone() };
    let deliver_all = async || {
        while let Some((to, hint)) = { mail.lock().unwrap().pop() } {
            World { jobs: jobs_of(&to.to_string()), ..world.clone() }.deliver([hint]).await;
        }
    };
    world.payers(1).await;
    admin.redeem("u1", &admin.codes(json!({})).await[0]).await.ok();
    admin
        .post("/v1/users/u1/points/earn", json!({ "amount": 1, "expires_at": "2027-01-01" }))
        .await
        .ok();
    let revoked = admin.campaign(json!({})).await;
    deliver_all().await;
    world.set_time("2027-02-01").await;

    admin.act(&revoked, "revoke").await.ok();
    admin.campaign(json!({})).await;
    admin
        .post("/v1/admin/coupon-batches/1/revoke", json!({ "scope": "all", "reason": "r" }))
        .await
        .ok();
    admin.post("/v1/admin/points/sweep", json!({})).await.ok();
    admin.post("/v1/admin/checkups", json!({ "url": "https://perks.example/health" })).await.ok();
    admin.step("begin", json!({})).await.ok();
    let old_row = json!({ "id": "1", "user_id": "u1", "amount": 1, "created_at": "2020-01-01" });
    admin.post("/v1/admin/imports/ledger", json!({ "rows": [old_row] })).await.ok();
    admin.step("convert", json!({ "rows": 1, "sum": 1 })).await.ok();

    // A locked user makes every worker come back, and the daily look then meets every job open.
    let checkout = world.holding("SELECT FROM perks.users FOR UPDATE").await;
    deliver_all().await;
    checkout.batch_execute("COMMIT").await.unwrap();
    world.set_time("2027-02-02").await;
    mail.lock().unwrap().push((Worker::ExpirySweep, Hint::Daily));
    deliver_all().await;
    assert_eq!(
        world
            .count(
                "SELECT count(DISTINCT kind) FROM perks.jobs WHERE state = 'done' AND targets > 0"
            )
            .await,
        5
    );
}

#[test]
fn the_courier_is_outside_the_vpc_and_whoever_finds_a_charge_near_can_have_it_moved() {
    let template = Template::read();
    assert_eq!(
        template.0["Resources"]["Courier"]["IgnoreGlobals"],
        json!(["VpcConfig", "Environment"])
    );
    for function in
        ["app-api", "admin-api", "coupon-redeem", "grant-producer", "grant-consumer", "courier"]
    {
        assert!(template.may_send(function, "ExpirySweep"), "{function}");
    }
    assert!(template.may_send("expiry-sweep", "Courier"));
    assert_eq!(template.properties("CourierQueue")["FifoQueue"], true);
}

#[test]
fn whoever_writes_can_have_events_delivered() {
    let template = Template::read();
    for Function { name, .. } in template.functions() {
        assert_eq!(template.may_send(&name, "EventRelay"), name != "schema", "{name}");
    }
    assert!(template.may_send("event-relay", "Courier"));
    assert_eq!(template.properties("CourierQueue")["MaximumMessageSize"], 1 << 20);
}

#[test]
fn queues_outlast_their_functions_report_by_message_and_have_somewhere_to_fail_to() {
    let template = Template::read();
    for worker in Worker::VARIANTS {
        let Function { id, name, properties } = template.function(&worker.to_string());
        let (queue, mapping) = (
            template.properties(&format!("{id}Queue")),
            template.properties(&format!("{id}Mapping")),
        );
        let expected_name = json!({ "!Sub": format!("${{AWS::StackName}}-{name}") });
        assert_eq!([&properties["FunctionName"], &queue["QueueName"]], [&expected_name; 2]);
        assert_eq!(mapping["EventSourceArn"]["!GetAtt"], format!("{id}Queue.Arn"));
        assert_eq!(mapping["FunctionName"]["!Ref"], id);
        let may_poll = |rule: &String| {
            rule.contains("sqs:ReceiveMessage") && rule.contains(&format!("{id}Queue.Arn"))
        };
        assert!(template.permissions(&name).iter().any(may_poll));
        assert_eq!(mapping["FunctionResponseTypes"], json!(["ReportBatchItemFailures"]));
        assert!(!mapping["ScalingConfig"]["MaximumConcurrency"].is_null());
        assert!(
            queue["VisibilityTimeout"].as_i64().unwrap()
                >= 6 * properties["Timeout"].as_i64().unwrap()
        );
        assert_eq!(queue["RedrivePolicy"]["deadLetterTargetArn"]["!GetAtt"], "DeadLetters.Arn");
        assert_eq!(
            properties["EventInvokeConfig"].to_string().contains("DeadLetters"),
            !["grant-consumer", "event-relay"].contains(&&*name)
        );
    }
}

#[test]
fn every_function_has_its_folder_a_sample_event_and_a_legal_schedule_that_keeps_it_active() {
    let template = Template::read();
    let built: BTreeSet<_> = template.functions().map(|function| function.name).collect();
    assert_eq!(built, found_in("functions/Cargo.toml", r#"path = "(.+)/main.rs""#));
    let legal =
        Regex::new(r"^(rate\(([2-9]|1[0-3]) days\)|cron\([0-5]?\d (1?\d|2[0-3]) \* \* \? \*\))$")
            .unwrap();
    for function in template.functions() {
        assert!(
            glob::glob(&format!("{ROOT}/functions/{}/events/*.json", function.name))
                .unwrap()
                .next()
                .is_some()
        );
        // Only a function in a VPC is deactivated.
        if function.name == "courier" {
            continue;
        }
        let events = function.properties["Events"].as_object().unwrap();
        let schedule =
            &events.values().find(|event| event["Type"] == "ScheduleV2").unwrap()["Properties"];
        assert!(legal.is_match(&text(&schedule["ScheduleExpression"])));
        assert_eq!(schedule["OmitName"], true, "a second stack would want the same name");
    }
    let daily = text(
        &template.function("expiry-sweep").properties["Events"]["Daily"]["Properties"]["Input"],
    );
    assert_eq!(serde_json::from_str::<Hint>(&daily).unwrap(), Hint::Daily);
}

#[test]
fn every_metric_that_is_logged_has_its_filter_and_its_alarm() {
    let template = Template::read();
    let logged = found_in("shared/**/*.rs", r#"metric(?: = |: Some\()"(\w+)""#);
    let filters = template.resources("AWS::Logs::MetricFilter");
    let counted = filters
        .map(|(_, filter)| text(&filter["Properties"]["MetricTransformations"][0]["MetricName"]));
    assert_eq!(logged, counted.collect());
    for metric in logged {
        assert!(
            template
                .resources("AWS::CloudWatch::Alarm")
                .any(|(_, alarm)| alarm["Properties"]["MetricName"] == metric)
        );
    }
}

#[test]
fn a_deployment_migrates_keeps_the_data_and_has_nothing_that_runs_while_idle() {
    let template = Template::read();
    let migrations = glob::glob(&format!("{ROOT}/migrations/*.sql")).unwrap().count();
    assert_eq!(template.properties("Migration")["SchemaVersion"], migrations);
    let database = &template.0["Resources"]["Database"];
    assert_eq!([&database["DeletionPolicy"], &database["UpdateReplacePolicy"]], ["Snapshot"; 2]);
    assert!(database["Properties"]["DBClusterIdentifier"].is_object());
    assert!(template.0["Parameters"]["TimeZone"]["Default"].is_null());
    assert!(
        ["AWS::EC2::NatGateway", "AWS::RDS::DBProxy"]
            .iter()
            .all(|kind| template.resources(kind).next().is_none())
    );
}

#[test]
fn no_level_of_a_path_has_two_variable_names() {
    let (template, mut names) = (Template::read(), HashMap::new());
    for (_, route) in template.resources("AWS::ApiGatewayV2::Route") {
        let key = text(&route["Properties"]["RouteKey"]);
        let path = key.split_once(' ').unwrap().1;
        for (start, _) in path.match_indices('{') {
            let name = path[start..].split('/').next().unwrap().to_owned();
            assert_eq!(
                *names.entry(path[..start].to_owned()).or_insert(name.clone()),
                name,
                "{key}"
            );
        }
    }
}

#[test]
fn a_restore_names_no_engine_version_and_a_new_stack_raises_no_alarm() {
    let template = Template::read();
    let version = &template.properties("Database")["EngineVersion"]["!If"];
    assert_eq!(
        (&version[0], &version[1]["!Ref"]),
        (&json!("FromSnapshot"), &json!("AWS::NoValue"))
    );
    let alarm = template.properties("SweepMissedAlarm");
    assert!(alarm["TreatMissingData"] == "missing" && alarm["InsufficientDataActions"].is_array());
    let function_seconds = template.0["Globals"]["Function"]["Timeout"].as_u64().unwrap();
    assert!(perks_core::limits::REQUEST_SECONDS < function_seconds);
}
