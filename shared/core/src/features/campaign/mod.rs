//! Campaigns: one reward for everyone in an audience, at an instant or again and again, exactly once.

mod actions;
mod approval;
mod audience;
mod budget;
mod explain;
mod filters;
mod granting;
mod grants;
pub mod lists;
mod plan;
mod preview;
mod record;
mod repeat;
mod revoking;
mod similar;

pub use self::actions::{Action, act};
pub use self::approval::approve;
pub use self::audience::{Audience, Base, Window, views};
pub use self::explain::{Explanation, explain};
pub use self::filters::{BirthdayFilter, Filters, WhyNot};
pub use self::granting::CampaignCompleted;
pub(crate) use self::granting::GrantCampaign;
pub use self::grants::{Grant, GrantStatus, grants};
pub use self::plan::{CampaignEdit, CampaignIn, Start, copy, create, edit};
pub use self::preview::{Preview, PreviewIn, Sample, preview};
pub use self::record::{
    Campaign, CampaignFilter, Counts, Status, get, list, names, runs, unfinished,
};
pub(crate) use self::record::{part_ids, read};
pub(crate) use self::repeat::RepeatCampaign;
pub use self::repeat::{Every, Repeat};
pub(crate) use self::revoking::RevokeCampaign;
pub use self::revoking::{ListRevocation, RevokeIn, Revoked, list_revocations, revoke};
pub use self::similar::Similar;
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
    #[error(
        "this campaign is still granting; wait for it to end, dismiss its failures, or cancel it first"
    )]
    CampaignGranting,
    #[error("this campaign repeats, so its grants are listed under its runs")]
    CampaignRepeats,
    #[error("it needs {needed}, and only {left} of the budget is left")]
    OverBudget { needed: String, left: String },
    #[error("this list is sealed and cannot grow")]
    ListSealed,
}

impl Refuses for Refusal {}
