-- The counts of batch $1, between the serials $2 and $3.
SELECT count(*) AS issued,
       count(*) FILTER (WHERE NOT exhausted AND NOT disabled) AS unused,
       coalesce(sum(greatest(redeemed, used_elsewhere::integer)), 0) AS used,
       count(*) FILTER (WHERE NOT exhausted AND disabled) AS disabled,
       coalesce(sum(redeemed), 0) AS redeemed_here,
       (
           SELECT count(*) FROM perks.gifts
           WHERE batch_id = $1 AND serial BETWEEN $2 AND $3
            AND (SELECT true FROM perks.revocations WHERE user_key = gifts.user_key AND gift_number = number)
       ) AS revoked
FROM perks.coupon_states
WHERE batch_id = $1 AND serial BETWEEN $2 AND $3
