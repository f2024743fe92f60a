-- Records users as failed or skipped. One who was retried keeps their count.
INSERT INTO perks.job_exceptions (job_id, user_id, status, message)
SELECT $1, (SELECT id FROM perks.users WHERE users.key = exceptions.key),
    CASE WHEN failed THEN 'failed' ELSE 'skipped' END::perks.exception_status, message
FROM unnest($2::bigint[], $3::boolean[], $4::text[]) AS exceptions (key, failed, message)
ON CONFLICT (job_id, user_id) DO UPDATE
SET status = excluded.status, message = excluded.message, at = excluded.at
