-- Campaigns with their jobs and counts, for the caller to filter. A repeating campaign counts all its runs, and a
-- run is revoked with its series too. While a campaign is being revoked, the revoking job is the one that can be
-- paused or can fail.
SELECT campaigns.id, campaigns.name, campaigns.title, campaigns.description, campaigns.audience, campaigns.reward,
    campaigns.repeat, campaigns.series_id, campaigns.budget, campaigns.holdout_percent, campaigns.job_id,
    campaigns.created_at, campaigns.created_by,
    campaigns.could_give, coalesce(series.requested_by, campaigns.requested_by) AS requested_by,
    coalesce(series.approved_by, campaigns.approved_by) AS approved_by, coalesce(series.revision, campaigns.revision) AS revision,
    coalesce(campaigns.revoked_by, series.revoked_by) AS revoked_by,
    coalesce(campaigns.revoke_reason, series.revoke_reason) AS revoke_reason,
    job.state, job.due_at, job.max_targets, revoking.state AS revoke_state, coalesce(revoking.failed, 0) AS revoke_failed,
    coalesce(revoking.paused, job.paused) AS paused,
    coalesce(revoking.pause_reason, job.pause_reason) AS pause_reason,
    coalesce(revoking.pause_cause, job.pause_cause) AS pause_cause,
    CASE WHEN revoking.id IS NOT NULL THEN revoking.ended_at WHEN open_runs = 0 THEN job.ended_at END AS ended_at,
    totals.*
FROM perks.campaigns
CROSS JOIN LATERAL (SELECT * FROM perks.jobs WHERE id = campaigns.job_id OFFSET 0) AS job
LEFT JOIN LATERAL (SELECT * FROM perks.campaigns AS whole WHERE whole.id = campaigns.series_id OFFSET 0) AS series ON true
LEFT JOIN LATERAL (
    SELECT * FROM perks.job_tallies WHERE id = coalesce(campaigns.revoke_job_id, series.revoke_job_id) OFFSET 0
) AS revoking ON true
CROSS JOIN LATERAL (
    SELECT count(*) - 1 AS runs,
        count(*) FILTER (WHERE part.id <> campaigns.id AND ended_at IS NULL) AS open_runs,
        count(*) FILTER (WHERE part.id <> campaigns.id AND paused) AS paused_runs,
        min(frozen_at) AS frozen_at, coalesce(sum(targets), 0)::bigint AS targets,
        coalesce(sum(todo) FILTER (WHERE state <> 'cancelled'), 0)::bigint AS pending,
        coalesce(sum(done), 0)::bigint AS done,
        least(coalesce(sum(done * perks.reward_size(part.reward)), 0), 9e18)::bigint AS given,
        sum((SELECT count(*) FROM perks.job_exceptions WHERE job_id = part.job_id AND status = 'failed'))::bigint AS failed,
        coalesce(sum(CASE WHEN revoking.state = 'done' OR (SELECT state = 'done' FROM perks.jobs WHERE id = part.revoke_job_id) THEN done
            ELSE (SELECT count(*) FROM perks.revocations WHERE campaign_id = part.id) END), 0)::bigint AS revoked
    FROM (SELECT * FROM perks.campaign_parts WHERE whole_id = campaigns.id OFFSET 0) AS part,
        LATERAL (SELECT state, paused, targets, frozen_at, ended_at FROM perks.jobs WHERE id = part.job_id OFFSET 0) AS own,
        LATERAL (SELECT sum(todo_count) AS todo, sum(done_count) AS done FROM perks.chunks WHERE job_id = part.job_id) AS chunks
) AS totals
