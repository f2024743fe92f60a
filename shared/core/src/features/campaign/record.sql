-- Campaigns with their jobs and counts, for the caller to filter. While one is being revoked, the
-- revoking job is the one that can be paused or can fail.
SELECT campaigns.*, job.state, job.due_at, job.max_targets, job.frozen_at, job.targets,
       job.todo, job.done, job.failed, job.skipped,
       revoking.state AS revoke_state, coalesce(revoking.failed, 0) AS revoke_failed,
       coalesce(revoking.paused, job.paused) AS paused,
       coalesce(revoking.pause_reason, job.pause_reason) AS pause_reason,
    coalesce(revoking.pause_cause, job.pause_cause) AS pause_cause,
       CASE WHEN revoking.id IS NULL THEN job.ended_at ELSE revoking.ended_at END AS ended_at,
       CASE WHEN revoking.state = 'done' THEN job.done
            ELSE (SELECT count(*) FROM perks.revocations WHERE campaign_id = campaigns.id) END AS revoked
FROM perks.campaigns
JOIN perks.job_tallies AS job ON job.id = campaigns.job_id
LEFT JOIN perks.job_tallies AS revoking ON revoking.id = campaigns.revoke_job_id
