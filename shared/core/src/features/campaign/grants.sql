-- The grants of campaign $1 for the users $2, who are all in its chunks. $3: the campaign was cancelled.
SELECT member.key, user_id, gift.number AS gift_number,
    CASE WHEN (SELECT true FROM perks.revocations WHERE user_key = member.key AND gift_number = gift.number) THEN 'REVOKED'
        WHEN gift.number IS NOT NULL THEN 'COMPLETED'
        WHEN $3 THEN 'SKIPPED'
        ELSE 'PENDING' END AS status,
    access_before, access_after, given_at,
    coalesce(retry_count, 0) AS retry_count, message
FROM unnest($2::bigint[]) AS member (key)
CROSS JOIN LATERAL (SELECT id AS user_id FROM perks.users WHERE key = member.key OFFSET 0) AS users
LEFT JOIN LATERAL (SELECT * FROM perks.gifts WHERE user_key = member.key AND campaign_id = $1 OFFSET 0) AS gift ON true
LEFT JOIN LATERAL (
    SELECT retry_count, message FROM perks.job_exceptions
    WHERE job_id = (SELECT job_id FROM perks.campaigns WHERE id = $1) AND user_id = users.user_id OFFSET 0
) AS failure ON true
ORDER BY member.key
