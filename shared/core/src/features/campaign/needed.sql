-- What the campaign $1 has given, the most that it still can, and the bounds of the campaign $2. A user who has
-- failed may yet be retried, and a closed one reopened. There is no row if it has nothing to reserve.
SELECT budget, unapproved_most, (given * size)::bigint AS given, least((waiting + failed) * size, 9e18)::bigint AS needed
FROM (SELECT job_id, holdout_percent, perks.reward_size(reward) AS size FROM perks.campaigns WHERE id = $1) AS run,
    (SELECT budget, unapproved_most FROM perks.campaigns WHERE id = $2) AS whole,
    LATERAL (
        SELECT coalesce(sum(done_count), 0) AS given, coalesce(sum(CASE WHEN holdout_percent IS NULL THEN todo_count ELSE (
            SELECT count(*) FROM unnest(todo) AS key WHERE NOT perks.is_held_out(key, $2, holdout_percent)
        ) END), 0) AS waiting
        FROM perks.chunks WHERE job_id = run.job_id
    ) AS chunks,
    LATERAL (SELECT count(*) AS failed FROM perks.job_exceptions WHERE job_id = run.job_id AND status = 'failed') AS failures
WHERE coalesce(budget, unapproved_most) IS NOT NULL AND (SELECT true FROM perks.budget_reservations WHERE campaign_id = $1) IS NULL
