-- User $1 with the clock, once for each code that $2 stands for, or once with no code. With each code come the
-- redemptions from its batch, by the user and by those merged into them. Somebody else's own code is not found.
SELECT accounts.*, clock.*,
    batch_id, batch_version, serial, spelling, reward, valid_from, valid_until, title,
    per_user_limit, allow_subscribers, only_new_users, exhausted, disabled, revoked, owner_key IS NOT NULL AS is_own,
    awaits_approval, approved_redemptions,
    ARRAY(
        SELECT ROW(serial, reference_hash, (SELECT true FROM perks.revocations WHERE user_key = redeemer AND gift_number = number) IS true)
        FROM (SELECT key UNION ALL SELECT user_key FROM perks.merges WHERE current_key = key) AS family (redeemer), LATERAL (
            SELECT serial, reference_hash, number FROM perks.gifts
            WHERE coalesce(batch_id, 0) > 0
                AND perks.batch_and_user(batch_id, user_key) = perks.batch_and_user(code.batch_id, redeemer)
            OFFSET 0
        ) AS redeemed
    ) AS redemptions
FROM perks.accounts CROSS JOIN perks.clock
LEFT JOIN ({}) AS code ON owner_key IS NULL OR key IN (owner_key, (SELECT current_key FROM perks.merges WHERE user_key = owner_key))
WHERE id = perks.current_id($1)
