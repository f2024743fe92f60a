-- check: a job's targets are all accounted for
SELECT 'job ' || id FROM perks.job_tallies WHERE coalesce(targets, 0) <> todo + done + failed + skipped;

-- check: a finished job has nothing left to do
SELECT 'job ' || id FROM perks.job_tallies
WHERE state = 'done' AND (todo > 0 OR kind IN ('grant', 'revoke_campaign', 'recall') AND failed > 0);

-- check: a campaign's grants are exactly the users that its chunks have done
SELECT 'campaign ' || campaign_id || ', user key ' || user_key
FROM (
    SELECT id AS campaign_id, unnest(done) AS user_key, 1 AS side
    FROM perks.campaigns JOIN perks.chunks USING (job_id)
    UNION ALL
    SELECT campaign_id, user_key, -1 FROM perks.gifts WHERE campaign_id IS NOT NULL
) AS sides
GROUP BY campaign_id, user_key HAVING sum(side) <> 0;

-- check: a grant has its campaign's reward, and came no earlier than scheduled
SELECT 'gift ' || user_key || '-' || number
FROM perks.gifts JOIN perks.campaigns ON campaigns.id = campaign_id JOIN perks.jobs ON jobs.id = job_id
WHERE gifts.reward <> campaigns.reward OR given_at < due_at;

-- check: a revoked campaign has no grant left standing
SELECT 'gift ' || user_key || '-' || number
FROM perks.gifts JOIN perks.campaigns ON campaigns.id = campaign_id JOIN perks.jobs ON jobs.id = revoke_job_id
WHERE state = 'done'
  AND NOT EXISTS (SELECT FROM perks.revocations WHERE revocations.user_key = gifts.user_key AND gift_number = number);

-- check: a sealed list has as many members as it says
SELECT 'list ' || id
FROM perks.lists
FULL JOIN (SELECT list_id AS id, count(*) AS members FROM perks.list_members GROUP BY 1) AS counted USING (id)
WHERE name IS NULL OR sealed AND size <> coalesce(members, 0);
