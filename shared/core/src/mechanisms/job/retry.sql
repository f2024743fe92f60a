-- Counts a retry for the failed users of job $1 and puts them into new chunks of $4. An id that is
-- still unknown stays failed. Unless $2, only those with fewer than $3 retries who have waited a minute.
WITH retried AS (
    UPDATE perks.job_exceptions AS failure
    SET retry_count = retry_count + 1, at = perks.now(),
        status = CASE WHEN (SELECT true FROM perks.users WHERE id = failure.user_id)
                      THEN 'retried' ELSE status END
    WHERE job_id = $1 AND status = 'failed'
      AND ($2 OR retry_count < $3 AND at <= perks.now() - interval '1 minute')
    RETURNING user_id, status
), numbered AS (
    SELECT key, (row_number() OVER (ORDER BY key) - 1) / $4 AS position
    FROM retried, LATERAL (SELECT key FROM perks.users WHERE id = user_id OFFSET 0) AS users
    WHERE status = 'retried'
), added AS (
    INSERT INTO perks.chunks (job_id, number, first_key, last_key, todo)
    SELECT $1, position + (SELECT count(*) FROM perks.chunks WHERE job_id = $1),
           min(key), max(key), array_agg(key ORDER BY key)
    FROM numbered GROUP BY position
    RETURNING 1
)
UPDATE perks.jobs SET sent_at = NULL WHERE id = $1 AND EXISTS (SELECT FROM added)
