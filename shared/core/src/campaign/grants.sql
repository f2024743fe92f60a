-- The grants of campaign $1 for the users $2, who are all in its chunks. $3: the campaign was cancelled.
SELECT users.key, users.id AS user_id, gifts.number AS gift_number,
       CASE WHEN revoked_at IS NOT NULL THEN 'REVOKED'
            WHEN gifts.number IS NOT NULL THEN 'COMPLETED'
            WHEN $3 THEN 'SKIPPED'
            ELSE 'PENDING' END AS status,
       access_before, access_after, given_at,
       coalesce(retry_count, 0) AS retry_count, message
FROM unnest($2::bigint[]) AS member (key)
JOIN perks.users USING (key)
LEFT JOIN perks.gifts ON gifts.user_key = member.key AND gifts.campaign_id = $1
LEFT JOIN perks.revocations ON revocations.user_key = member.key AND gift_number = gifts.number
LEFT JOIN perks.job_exceptions
    ON job_id = (SELECT job_id FROM perks.campaigns WHERE id = $1) AND user_id = users.id
ORDER BY users.key
