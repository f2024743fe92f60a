-- Whether the user $1, or one who was merged into them, has ever paid. A payment that was given back counts.
SELECT (SELECT count(*) FROM perks.payments WHERE user_key = $1 AND status IN ('PAID', 'REFUNDED')) > 0
    OR (SELECT count(*) FROM perks.subscriptions WHERE user_key = $1) > 0
    OR (
        SELECT count(paid_until)
        FROM (SELECT $1 UNION ALL SELECT user_key FROM perks.merges WHERE current_key = $1) AS family (key),
            LATERAL (SELECT paid_until FROM perks.billing_changes WHERE user_key = key OFFSET 0) AS changes
    ) > 0
