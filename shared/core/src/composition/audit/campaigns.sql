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
FROM gifts JOIN perks.campaigns ON campaigns.id = campaign_id JOIN perks.jobs ON jobs.id = revoke_job_id
WHERE state = 'done'
  AND NOT EXISTS (SELECT FROM revocations WHERE revocations.user_key = gifts.user_key AND gift_number = number);

-- check lists: a sealed list has as many members as it says
SELECT 'list ' || id
FROM (SELECT * FROM perks.lists WHERE id BETWEEN $1 AND $2) AS lists
FULL JOIN (
    SELECT list_id AS id, count(*) AS members FROM perks.list_members WHERE list_id BETWEEN $1 AND $2 GROUP BY 1
) AS counted USING (id)
WHERE name IS NULL OR sealed AND size <> coalesce(members, 0);
