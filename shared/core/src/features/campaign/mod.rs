//! Campaigns: one reward for everyone in an audience, at an instant, exactly once.

mod actions;
mod audience;
mod explain;
mod grants;
pub(crate) mod jobs;
pub mod lists;
mod plan;
mod preview;
mod record;

pub use self::actions::{Action, act};
pub use self::audience::{Audience, views};
pub use self::explain::{Explanation, WhyNot, explain};
pub use self::grants::{Grant, GrantStatus, grants};
pub use self::plan::{CampaignEdit, CampaignIn, Start, create, edit};
pub use self::preview::{Preview, PreviewIn, Sample, preview};
pub use self::record::{Campaign, Counts, Status, get, list, names, unfinished};
use crate::error::Refuses;

#[derive(Debug, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("only a campaign that has not started can be edited")]
    CampaignStarted,
    #[error("this campaign has ended")]
    CampaignEnded,
    #[error("this campaign is being revoked, which cannot be called off")]
    CampaignRevoking,
    #[error("this list is sealed and cannot grow")]
    ListSealed,
}

impl Refuses for Refusal {}
