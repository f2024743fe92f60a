//! Who is calling. A handler states who may by the extractor that it takes.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use perks_core::call::KeyScope;
use perks_core::coupon::codes::CodeVisibility;
use perks_core::daily_limits::DailyLimits;
use perks_core::keys::{Key, KeyVerifier, Permission, Role};
use perks_core::values::UserId;
use perks_core::{Call, Db, Error, admin_log};

use crate::problem::Problem;

pub trait Caller: FromRequestParts<(), Rejection = Problem> + Send {
    /// The name that history shows.
    fn actor(&self) -> String;

    fn key_scope(&self) -> KeyScope<'_>;

    fn has_limits(&self) -> bool {
        false
    }

    fn call(&self) -> Call {
        let by_staff = matches!(self.key_scope(), KeyScope::Role(role) if role != Role::Service);
        // API keys are cached for a few seconds. Always look up a staff key's limits, so a new one applies at once.
        Call { by_staff, may_have_limits: by_staff || self.has_limits(), ..Call::by(self.actor()) }
    }
}

macro_rules! key_holders {
    ($($(#[$doc:meta])* $name:ident: $permission:ident),* $(,)?) => {$(
        $(#[$doc])*
        pub struct $name(Key);

        impl<S: Sync> FromRequestParts<S> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
                authorize(parts, Permission::$permission).await.map(Self)
            }
        }

        impl Caller for $name {
            fn actor(&self) -> String {
                self.0.name.clone()
            }

            fn key_scope(&self) -> KeyScope<'_> {
                KeyScope::Role(self.0.role)
            }

            fn has_limits(&self) -> bool {
                self.0.limits != DailyLimits::default()
            }
        }
    )*};
}

key_holders! {
    /// A `service`, `operator` or `owner` key.
    Backend: Backend,
    /// Any staff key.
    Viewer: Read,
    /// A `support`, `operator` or `owner` key.
    Support: Help,
    /// An `operator` or `owner` key.
    Operator: Write,
    Owner: Manage,
}

impl Backend {
    /// For a list through which many users' data can be read.
    pub async fn log_if_staff(&self, db: &Db, action: &'static str) -> Result<(), Error> {
        if self.call().by_staff {
            admin_log::record_reading(db, &self.0.name, action, "").await?;
        }
        Ok(())
    }
}

impl Viewer {
    pub fn visibility(&self) -> CodeVisibility {
        self.0.role.into()
    }

    /// For a list through which many users' data can be read.
    pub async fn log(
        &self,
        db: &Db,
        action: &'static str,
        subject: impl ToString,
    ) -> Result<(), Error> {
        admin_log::record_reading(db, &self.0.name, action, subject).await
    }
}

async fn authorize(parts: &Parts, permission: Permission) -> Result<Key, Problem> {
    let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let secret = header
        .and_then(|header| header.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or_default(|(_, secret)| secret.trim());
    let verifier: &KeyVerifier = parts
        .extensions
        .get()
        .ok_or_else(|| Error::Internal("the router has no verifier".into()))?;
    match verifier.verify(secret).await? {
        Some(key) if key.role.may(permission) => Ok(key),
        Some(key) => {
            let detail = format!("a key with the role {} may not do this", key.role);
            Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", detail))
        }
        None => Err(unauthorized("send a live API key as `Authorization: Bearer KEY`")),
    }
}

pub(crate) fn unauthorized(detail: &str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)
}

/// The app's signed-in user. Whatever verified their token puts this in the request's extensions;
/// nothing that a client sends can.
#[derive(Clone, Debug)]
pub struct AppUser(pub UserId);

impl<S: Sync> FromRequestParts<S> for AppUser {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(|| unauthorized("this route needs a user's token"))
    }
}

impl Caller for AppUser {
    fn actor(&self) -> String {
        "app".into()
    }

    fn key_scope(&self) -> KeyScope<'_> {
        KeyScope::Private(&self.0)
    }
}
