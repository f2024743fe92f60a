//! What each kind of API key may do.

use postgres_types::{FromSql, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display, strum::EnumString, strum::VariantArray)]
#[postgres(name = "key_role", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Service,
    Viewer,
    Support,
    Operator,
    Owner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// The routes that the host's backend calls.
    Backend,
    Read,
    /// Giving, adjusting and revoking for one user at a time.
    Help,
    Write,
    /// Keys and settings.
    Manage,
}

impl Role {
    pub fn may(self, permission: Permission) -> bool {
        match self {
            Self::Service => permission == Permission::Backend,
            Self::Viewer => permission == Permission::Read,
            Self::Support => matches!(permission, Permission::Read | Permission::Help),
            Self::Operator => permission != Permission::Manage,
            Self::Owner => true,
        }
    }
}
