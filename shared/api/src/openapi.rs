//! The OpenAPI document: the routes as the handlers declare them, and the conventions that all share.

use perks_core::campaign::GrantStatus;
use perks_core::ledger_migration::Trouble;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, Required, ResponseBuilder};
use utoipa::{IntoParams, OpenApi, PartialSchema};

use crate::extract::IdempotencyKey;
use crate::problem::Problem;

/// Provider webhooks take no API key or idempotency key: each provider authenticates them and gives each an id.
const HOOKS: &str = "/v1/hooks/";

/// Path fragments and their OpenAPI tags. A route gets the tag of the first fragment that its path contains.
const TAGS: [(&str, &str); 19] = [
    ("/me/", "app"),
    ("/coupon", "coupons"),
    ("/offers", "offers"),
    ("/points", "points"),
    ("/campaigns", "campaigns"),
    ("/lists", "campaigns"),
    ("/ledger-migration", "migration"),
    ("/imports", "imports"),
    ("/subscriptions", "subscriptions"),
    ("/deferrals", "subscriptions"),
    ("/billing", "subscriptions"),
    ("/hooks", "subscriptions"),
    ("/events", "events"),
    ("/webhooks", "events"),
    ("/notices", "events"),
    ("/admin/users", "users"),
    ("/gifts", "users"),
    ("/admin/search", "users"),
    ("/admin", "installation"),
];

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Perks",
        description = "Free time, points and coupons, given exactly once. An id in a path may be written as `b64~` and its base64url, which no client or gateway alters."
    ),
    components(schemas(Problem, GrantStatus, Trouble))
)]
struct Base;

pub fn document() -> utoipa::openapi::OpenApi {
    let mut document = Base::openapi()
        .merge_from(crate::app_routes().into_openapi())
        .merge_from(crate::app_routes_that_start_work().into_openapi())
        .merge_from(crate::redeem::routes().into_openapi())
        .merge_from(crate::admin::routes().into_openapi());
    let bearer = || SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = document.components.get_or_insert_default();
    components.add_security_schemes_from_iter([("api_key", bearer()), ("user_token", bearer())]);

    for (path, item) in &mut document.paths.paths {
        if let Some(post) = item.post.as_mut().filter(|_| !path.starts_with(HOOKS)) {
            accept_idempotency_key(post);
        }
        for operation in
            [&mut item.get, &mut item.put, &mut item.post, &mut item.delete].into_iter().flatten()
        {
            add_conventions(path, operation);
        }
    }
    document
}

fn accept_idempotency_key(operation: &mut Operation) {
    let parameters = operation.parameters.get_or_insert_default();
    let is_header = |parameter: &RefOr<Parameter>| matches!(parameter, RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Header);
    if !parameters.iter().any(is_header) {
        let mut header = IdempotencyKey::into_params(|| None).remove(0);
        header.required = Required::False;
        parameters.push(header.into());
    }
}

fn add_conventions(path: &str, operation: &mut Operation) {
    let tag = TAGS.iter().find(|(part, _)| path.contains(part)).map_or("backend", |&(_, tag)| tag);
    operation.tags = Some(vec![tag.into()]);
    let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    operation.parameters.get_or_insert_default().extend(names.map(|name| {
        let parameter = ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path);
        parameter.required(Required::True).schema(Some(String::schema())).build().into()
    }));
    if path.starts_with("/v1/") && !path.starts_with(HOOKS) {
        let scheme = if path.starts_with("/v1/me/") { "user_token" } else { "api_key" };
        operation.security = Some(vec![SecurityRequirement::new(scheme, [""; 0])]);
    }
    if let Some(RefOr::T(success)) = operation.responses.responses.get_mut("200") {
        success.description = "Success.".into();
    }
    let problem = ResponseBuilder::new()
        .description("Refused or failed. 429 and 503 carry `Retry-After`.")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))));
    operation.responses.responses.insert("default".into(), problem.build().into());
}
