//! API Gateway events into a router.

use axum::Router;
use lambda_http::{Request, RequestExt};
use perks_api::AppUser;
use tower::ServiceExt;

use crate::{Error, optional};

pub async fn serve(router: Router) -> Result<(), Error> {
    // Set only when an issuer is configured, so that without one no event can name a user.
    let user_claim = optional("PERKS_USER_CLAIM");
    let identify = move |mut request: Request| {
        if let Some(user) = user_claim.as_deref().and_then(|claim| app_user(&request, claim)) {
            request.extensions_mut().insert(user);
        }
        request
    };
    lambda_http::run(perks_api::with_fallback(router).map_request(identify)).await
}

/// The gateway's authorizer has verified the token by the time that its claims are in the event.
fn app_user(request: &Request, claim: &str) -> Option<AppUser> {
    let claims = &request.request_context_ref()?.authorizer()?.jwt.as_ref()?.claims;
    claims.get(claim)?.parse().ok().map(AppUser)
}
