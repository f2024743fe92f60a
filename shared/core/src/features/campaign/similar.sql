-- The campaigns with the audience $1 and the reward $2 that are still to run, or gave something since $3 and
-- were not revoked. A list that was uploaded again, with the same members, is the same audience.
SELECT campaigns.id, name, due_at AS scheduled_at
FROM (
    SELECT * FROM perks.campaigns
    WHERE id > 0 AND series_id IS NULL AND revoke_job_id IS NULL AND reward = $2 AND audience - 'list_id' = $1::jsonb - 'list_id'
    OFFSET 0
) AS campaigns,
    LATERAL (SELECT due_at, ended_at, state, frozen_at FROM perks.jobs WHERE id = job_id OFFSET 0) AS job,
    LATERAL (SELECT (audience ->> 'list_id')::bigint, ($1 ->> 'list_id')::bigint) AS lists (theirs, own)
WHERE (ended_at IS NULL OR ended_at > $3 AND (frozen_at IS NOT NULL OR repeat IS NOT NULL))
    AND CASE
        WHEN theirs IS NOT DISTINCT FROM own THEN true
        WHEN (SELECT size FROM perks.lists WHERE id = theirs) = (SELECT size FROM perks.lists WHERE id = own) THEN
            (SELECT sum(hashtextextended(user_id, 0)) FROM perks.list_members WHERE list_id = theirs)
                = (SELECT sum(hashtextextended(user_id, 0)) FROM perks.list_members WHERE list_id = own)
    END
ORDER BY campaigns.id DESC LIMIT 5
