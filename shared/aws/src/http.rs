//! API Gateway events into a router.

use axum::Router;
use lambda_http::request::LambdaRequest;
use lambda_http::{Adapter, Request, RequestExt};
use lambda_runtime::LambdaEvent;
use percent_encoding::utf8_percent_encode;
use perks_api::{AppUser, Deadline, NOT_IN_A_PATH};
use tower::ServiceExt;

use crate::{Error, optional, worker};

pub async fn serve(router: Router) -> Result<(), Error> {
    // Set only when an issuer is configured, so that without one no event can name a user.
    let user_claim = optional("PERKS_USER_CLAIM");
    let prepare = move |mut request: Request| {
        // The runtime's own URI has been through a URL parser, which resolves `..` in an id.
        let query = request.uri().query().map_or_default(|query| format!("?{query}"));
        *request.uri_mut() =
            format!("{}{query}", request.raw_http_path()).parse().unwrap_or_default();
        if let Some(user) = user_claim.as_deref().and_then(|claim| app_user(&request, claim)) {
            request.extensions_mut().insert(user);
        }
        let deadline = Deadline(worker::deadline(request.lambda_context().deadline()));
        request.extensions_mut().insert(deadline);
        request
    };
    let service = Adapter::from(perks_api::complete(router).map_request(prepare));
    lambda_runtime::run(service.map_request(escape_path)).await
}

/// The gateway has decoded the path, so it may hold spaces, tabs or a `#` from an id.
fn escape_path(mut event: LambdaEvent<LambdaRequest>) -> LambdaEvent<LambdaRequest> {
    if let LambdaRequest::ApiGatewayV2(request) = &mut event.payload {
        let path = request.raw_path.as_deref().unwrap_or_default();
        request.raw_path = Some(utf8_percent_encode(path, NOT_IN_A_PATH).to_string());
    }
    event
}

/// The gateway's authorizer has verified the token by the time that its claims are in the event.
fn app_user(request: &Request, claim: &str) -> Option<AppUser> {
    let claims = &request.request_context_ref()?.authorizer()?.jwt.as_ref()?.claims;
    claims.get(claim)?.parse().ok().map(AppUser)
}
