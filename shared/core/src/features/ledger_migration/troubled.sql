-- Up to $4 wallets in trouble (of the kind $1, if given), after the row ($2, $3).
SELECT * FROM (
    SELECT user_id, 'failed' AS trouble, message AS failure
    FROM perks.job_exceptions JOIN perks.users ON users.id = user_id
    WHERE job_id = (SELECT max(id) FROM perks.jobs WHERE kind IN ('convert', 'reconcile'))
      AND status = 'failed' AND unconverted_rows > 0
    UNION ALL
    SELECT user_id, 'mismatched', NULL FROM perks.job_exceptions
    WHERE job_id = (SELECT max(id) FROM perks.jobs WHERE kind = 'reconcile') AND status = 'skipped'
    UNION ALL
    SELECT id, 'negative', NULL FROM perks.users
    WHERE has_old_rows AND unconverted_rows = 0 AND debt > 0
) AS wallets
WHERE trouble = coalesce($1, trouble) AND (user_id, trouble) > ($2, $3)
ORDER BY user_id, trouble LIMIT $4
