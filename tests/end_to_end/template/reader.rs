//! Reads template.yaml: its functions, routes and permissions.

use std::sync::LazyLock;

use perks_tests::world::text;
use regex::Regex;
use serde_json::{Value, json};

pub struct Template(pub Value);

pub struct Function {
    pub id: String,
    /// Of its binary, its folder and its queue.
    pub name: String,
    pub properties: Value,
}

impl Template {
    pub fn read() -> &'static Self {
        static TEMPLATE: LazyLock<Template> = LazyLock::new(|| {
            let yaml: yaml_serde::Value =
                yaml_serde::from_str(include_str!("../../../template.yaml")).unwrap();
            Template(json!(yaml))
        });
        &TEMPLATE
    }

    pub fn resources(&self, kind: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.0["Resources"]
            .as_object()
            .unwrap()
            .iter()
            .filter(move |(_, resource)| resource["Type"] == kind)
    }

    pub fn properties(&self, id: &str) -> &Value {
        &self.0["Resources"][id]["Properties"]
    }

    pub fn functions(&self) -> impl Iterator<Item = Function> {
        self.resources("AWS::Serverless::Function").map(|(id, resource)| Function {
            id: id.clone(),
            name: text(&resource["Metadata"]["BuildProperties"]["Binary"]),
            properties: resource["Properties"].clone(),
        })
    }

    pub fn function(&self, name: &str) -> Function {
        self.functions().find(|function| function.name == name).unwrap()
    }

    /// The route that the gateway would choose: the most specific that matches.
    pub fn route(&self, method: &str, path: &str) -> &Value {
        let matches = |route: &&Value| {
            let key = text(&route["RouteKey"])
                .replace("ANY", "[A-Z]+")
                .replace("{proxy+}", ".+")
                .replace("{id}", "[^/]+");
            Regex::new(&format!("^{key}$")).unwrap().is_match(&format!("{method} {path}"))
        };
        let routes =
            self.resources("AWS::ApiGatewayV2::Route").map(|(_, route)| &route["Properties"]);
        let best = routes
            .filter(matches)
            .min_by_key(|route| text(&route["RouteKey"]).contains("{proxy+}"));
        best.unwrap_or_else(|| panic!("no route for {method} {path}"))
    }

    pub fn may_send(&self, function: &str, to_id: &str) -> bool {
        let queue = format!("{to_id}Queue.Arn");
        self.permissions(function)
            .iter()
            .any(|rule| rule.contains("sqs:SendMessage") && rule.contains(&queue))
    }

    /// A function's own statements and those of its managed policies, as text.
    pub fn permissions(&self, function: &str) -> Vec<String> {
        let policies = self.function(function).properties["Policies"].clone();
        let statements = policies.as_array().unwrap().iter().flat_map(|policy| {
            let document =
                policy["!Ref"].as_str().map_or(policy, |id| &self.properties(id)["PolicyDocument"]);
            document["Statement"].as_array().unwrap().iter().map(Value::to_string)
        });
        statements.collect()
    }
}
