-- check jobs: a job's targets are all accounted for
SELECT 'job ' || id FROM perks.job_tallies
WHERE id BETWEEN $1 AND $2 AND coalesce(targets, 0) <> todo + done + failed + skipped;

-- check jobs: a finished job has nothing left to do
SELECT 'job ' || id FROM perks.job_tallies
WHERE id BETWEEN $1 AND $2 AND state = 'done' AND (todo > 0 OR kind IN ('grant', 'revoke_campaign', 'recall') AND failed > 0);

-- check users: a campaign's grants are exactly the users that its chunks have done
SELECT 'campaign ' || campaign_id || ', user key ' || user_key
FROM (
    SELECT id AS campaign_id, unnest(done) AS user_key, 1 AS side
    FROM perks.campaigns JOIN perks.chunks USING (job_id) WHERE first_key <= $2 AND last_key >= $1
    UNION ALL
    SELECT campaign_id, user_key, -1 FROM gifts WHERE campaign_id IS NOT NULL
) AS sides
WHERE user_key BETWEEN $1 AND $2
GROUP BY campaign_id, user_key HAVING sum(side) <> 0;

-- check users: a grant has its campaign's reward, and came no earlier than scheduled
SELECT 'gift ' || user_key || '-' || number
FROM gifts JOIN perks.campaigns ON campaigns.id = campaign_id JOIN perks.jobs ON jobs.id = job_id
WHERE gifts.reward <> campaigns.reward OR given_at < due_at;

-- check users: a revoked campaign has no grant left standing
SELECT 'gift ' || user_key || '-' || number
FROM gifts JOIN perks.campaigns ON campaigns.id = campaign_id JOIN perks.jobs
    ON jobs.id = coalesce(revoke_job_id, (SELECT revoke_job_id FROM perks.campaigns AS series WHERE series.id = campaigns.series_id))
WHERE state = 'done'
  AND NOT EXISTS (SELECT FROM revocations WHERE revocations.user_key = gifts.user_key AND gift_number = number);

-- check jobs: a campaign has given no more than its budget
SELECT 'campaign ' || id FROM perks.campaigns
WHERE job_id BETWEEN $1 AND $2 AND budget < (
    SELECT sum(done_count * perks.reward_size(parts.reward))
    FROM perks.campaign_parts AS parts JOIN perks.chunks USING (job_id) WHERE whole_id = campaigns.id
);

-- check jobs: what was approved was approved by another key than asked for it
SELECT 'campaign ' || id FROM perks.campaigns WHERE job_id BETWEEN $1 AND $2 AND approved_by = requested_by;

-- check users: a campaign with a holdout holds out exactly those whom its draw chose
SELECT 'campaign ' || campaign_id || ', user key ' || user_key
FROM perks.reached JOIN perks.campaigns ON campaigns.id = campaign_id
WHERE user_key BETWEEN $1 AND $2
    AND is_held_out <> perks.is_held_out(user_key, coalesce(series_id, id), coalesce(holdout_percent, 0));

-- check users: two runs that reached one user are at least once_per_user_days apart
SELECT 'campaign ' || id || ', user key ' || user_key
FROM (
    SELECT user_key, campaigns.id, due - lag(due) OVER by_user AS gap,
        least(once_per_user_days, lag(once_per_user_days) OVER by_user) AS days
    FROM perks.reached JOIN perks.campaigns ON campaigns.id = campaign_id JOIN perks.jobs ON jobs.id = job_id,
        LATERAL (SELECT due_at AT TIME ZONE time_zone FROM perks.settings WHERE only_row) AS local (due)
    WHERE user_key BETWEEN $1 AND $2 AND once_per_user_days IS NOT NULL AND revoke_job_id IS NULL
    WINDOW by_user AS (PARTITION BY user_key, series_id ORDER BY due)
) AS runs
WHERE gap < days * interval '1 day';

-- check lists: a sealed list has as many members as it says
SELECT 'list ' || id
FROM (SELECT * FROM perks.lists WHERE id BETWEEN $1 AND $2) AS lists
FULL JOIN (
    SELECT list_id AS id, count(*) AS members FROM perks.list_members WHERE list_id BETWEEN $1 AND $2 GROUP BY 1
) AS counted USING (id)
WHERE name IS NULL OR sealed AND size <> coalesce(members, 0);
