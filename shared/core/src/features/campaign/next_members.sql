-- Up to $6 members of the first chunk of job $1, from number $2 on, that has any to do ($4) or done ($5).
-- In chunk $2 itself they come after the key $3. Those whose grant from campaign $7 is revoked are left out.
SELECT number AS chunk, ARRAY(
    SELECT key FROM unnest(CASE WHEN $4 THEN todo END || CASE WHEN $5 THEN done END) AS key
    WHERE (number > $2 OR key > $3)
      AND ($7::bigint IS NULL OR (SELECT true FROM perks.revocations WHERE user_key = key AND campaign_id = $7) IS NULL)
    ORDER BY key LIMIT $6
) AS keys
FROM perks.chunks
WHERE job_id = $1 AND number >= $2 AND ($4 AND todo_count > 0 OR $5 AND done_count > 0)
ORDER BY number LIMIT 1
