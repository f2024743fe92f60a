-- The codes that fold to $2, each with its batch and with what the user `users` has had from it.
SELECT batch_id, batch_version, serial, spelling, reward, valid_from, valid_until, per_user_limit,
       allow_subscribers, exhausted, disabled, revoked, own.*
FROM perks.coupon_states AS coupons
CROSS JOIN LATERAL (
    SELECT count(*) AS redeemed_in_batch,
           bool_or((
               SELECT true FROM perks.revocations WHERE user_key = users.key AND gift_number = number
           ) IS NOT NULL) FILTER (WHERE gifts.serial = coupons.serial) AS own_revoked
    FROM perks.gifts
    -- `coalesce` keeps the planner on the user's few gifts and off the index of all redemptions.
    WHERE gifts.user_key = users.key AND coalesce(gifts.batch_id, 0) = coupons.batch_id
) AS own
WHERE folded = $2
