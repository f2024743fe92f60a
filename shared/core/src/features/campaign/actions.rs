//! What an operator can do to a campaign. Asking for what is already so succeeds and changes nothing.

use serde_json::json;

use super::approval::awaits_approval;
use super::{Campaign, GrantCampaign, Refusal, RepeatCampaign, RevokeCampaign, record, repeat};
use crate::call::Outcome;
use crate::db::{Session, sql};
use crate::ids::CampaignId;
use crate::job::control::{self, Retry};
use crate::job::{Job, JobKind, State};
use crate::{Call, Error, Jobs, Result, admin_log, approval};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Pause,
    Resume,
    /// Stops granting and keeps what was granted.
    Cancel,
    /// Tries the failed users again.
    Retry,
    /// Gives up on the failed users.
    Dismiss,
}

/// On a repeating campaign it acts on the unfinished runs too. Once it returns, no chunk that began before it is
/// still being granted.
pub async fn act(
    jobs: &Jobs,
    call: &Call,
    id: CampaignId,
    action: Action,
) -> Result<Outcome<Campaign>> {
    jobs.once(call, jobs.db.begin(), async |tx| {
        let (own, mut affected) = lock_jobs(tx, id).await?;
        // Resuming a paused repeating campaign leaves alone the runs that paused themselves, such as one over
        // `max_targets`. Resuming such a run would accept its audience, which staff must do separately.
        affected.retain(|run| {
            !(action == Action::Resume && own.paused && run.pause_cause.message().is_some())
        });
        if affected.is_empty() || !own.has_ended() {
            affected.push(own);
        } else if action == Action::Cancel {
            // The repeating campaign will make no more runs, but one is still granting. Mark its finished timer as
            // cancelled too, so that the campaign does not show as completed.
            tx.defer(sql!(
                "UPDATE perks.jobs SET state = 'cancelled' WHERE id = $1 AND kind = 'repeat'",
                own.id
            ));
        }
        let mut to_run = Vec::new();
        for job in affected {
            to_run.extend(apply_action(tx, job, action).await?);
        }
        tx.defer(admin_log::entry(call, &format!("campaign.{action}"), id, &json!({})));
        Ok((record::read(tx, id).await?, to_run))
    })
    .await
}

/// Returns the job if it now has something to do.
async fn apply_action(tx: &mut Session, mut job: Job, action: Action) -> Result<Option<Job>> {
    match action {
        Action::Cancel | Action::Dismiss if job.is::<RevokeCampaign>() && !job.has_ended() => {
            return Err(Refusal::CampaignRevoking.into());
        }
        Action::Cancel if job.state == State::Cancelled => {}
        Action::Retry | Action::Dismiss if job.state == State::Done => {}
        _ if job.has_ended() => return Err(Refusal::CampaignEnded.into()),
        Action::Pause if awaits_approval(&job) => tx.defer(control::pause_beneath(job.id)),
        Action::Pause if job.paused => {}
        Action::Pause => tx.defer(control::pause(job.id, None)),
        Action::Resume if awaits_approval(&job) => {
            return Err(approval::Refusal::AwaitingApproval.into());
        }
        Action::Resume => {
            tx.defer(control::resume(job.id));
            // Skip the runs that came due during the pause, and set the timer to the next future run.
            if job.kind.0 == RepeatCampaign::SPEC.name && job.paused && job.due_at < job.now {
                let next = repeat::next_run(tx, job.id, job.now).await?;
                control::set_timer(tx, &job, next);
                job.due_at = next.unwrap_or(job.due_at);
            }
            return Ok(Some(job));
        }
        Action::Cancel => control::cancel(tx, job.id),
        Action::Retry => {
            tx.defer(control::retry_failures(job.id, Retry::All));
            return Ok(Some(job).filter(|job| !job.paused));
        }
        Action::Dismiss => {
            tx.defer(control::dismiss_failures(job.id));
            if !tx.query(control::complete(job.id, GrantCampaign::SPEC)).await?.is_empty() {
                GrantCampaign::on_completion(tx, job.id).await?;
            }
        }
    }
    Ok(None)
}

/// Locks the campaign and its jobs. Returns its current job (the revocation job if there is one, otherwise its grant
/// job or timer), and the jobs of its unfinished runs.
pub(super) async fn lock_jobs(tx: &mut Session, id: CampaignId) -> Result<(Job, Vec<Job>)> {
    let current = sql!(
        "SELECT coalesce(revoke_job_id, job_id) FROM perks.campaigns WHERE id = $1 FOR NO KEY UPDATE",
        id
    );
    let own = tx.query(current).await?.optional_value()?.ok_or(Error::NotFound("campaign"))?;
    let (own, mut runs) = (control::lock(tx, own).await?, Vec::new());
    let unfinished = sql!(
        "SELECT job_id FROM perks.campaigns
        WHERE series_id = $1 AND (SELECT ended_at FROM perks.jobs WHERE id = job_id) IS NULL ORDER BY id FOR NO KEY UPDATE",
        id,
    );
    for run in tx.query(unfinished).await?.values()? {
        runs.extend(Some(control::lock(tx, run).await?).filter(|run| !run.has_ended()));
    }
    Ok((own, runs))
}
