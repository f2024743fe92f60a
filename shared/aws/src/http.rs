//! API Gateway events into a router.

use axum::Router;
use lambda_http::{Request, RequestExt};
use perks_api::AppUser;
use reqwest::Url;
use tower::ServiceExt;

use crate::{Error, optional};

pub async fn serve(router: Router) -> Result<(), Error> {
    // Set only when an issuer is configured, so that without one no event can name a user.
    let user_claim = optional("PERKS_USER_CLAIM");
    let prepare = move |mut request: Request| {
        restore_path(&mut request);
        if let Some(user) = user_claim.as_deref().and_then(|claim| app_user(&request, claim)) {
            request.extensions_mut().insert(user);
        }
        request
    };
    lambda_http::run(perks_api::with_fallback(router).map_request(prepare)).await
}

/// The gateway's authorizer has verified the token by the time that its claims are in the event.
fn app_user(request: &Request, claim: &str) -> Option<AppUser> {
    let claims = &request.request_context_ref()?.authorizer()?.jwt.as_ref()?.claims;
    claims.get(claim)?.parse().ok().map(AppUser)
}

/// The gateway decodes the path, and the runtime then parses it as a URL, where a `#` or a `\` in
/// an id would turn it into somebody else's.
fn restore_path(request: &mut Request) {
    if !request.raw_http_path().contains(['#', '?', '\\']) {
        return;
    }
    let mut url = Url::parse("http://gateway").expect("a valid URL");
    url.set_path(&request.raw_http_path().replace('\\', "%5C"));
    url.query_pairs_mut().extend_pairs(request.query_string_parameters().iter());
    *request.uri_mut() = url.as_str().parse().unwrap_or_default();
}
