-- What the users from $1 to $2 paid in the $4 days after one of the campaigns $3 first reached them. Each group has a
-- row for all its users, and one for each currency that they paid in. Users who were merged count once, as the survivor.
WITH reached AS (
    SELECT user_key, bool_and(is_held_out) AS is_held_out, min(at) AS at
    FROM (
        SELECT user_key, campaign_id, is_held_out, at FROM perks.reached
        WHERE user_key BETWEEN $1 AND $2 AND user_key NOT IN (SELECT user_key FROM perks.merges WHERE user_key BETWEEN $1 AND $2)
        UNION ALL
        SELECT current_key, own.* FROM perks.merges,
            LATERAL (SELECT campaign_id, is_held_out, at FROM perks.reached WHERE user_key = merges.user_key OFFSET 0) AS own
        WHERE current_key BETWEEN $1 AND $2
    ) AS people
    WHERE campaign_id >= (SELECT min(id) FROM unnest($3::bigint[]) AS id)
        AND campaign_id <= (SELECT max(id) FROM unnest($3) AS id) AND coalesce(campaign_id, 0) = ANY($3)
    GROUP BY user_key
), paid AS (
    SELECT is_held_out, reached.user_key, currency, amount
    FROM reached, LATERAL (
        SELECT currency, coalesce(sum(amount), 0)::float8 AS amount FROM perks.payments
        WHERE user_key = reached.user_key AND status = 'PAID'
            AND paid_at >= reached.at AND paid_at < reached.at + $4::bigint * interval '24 hours' AND paid_at <= (SELECT perks.now())
        GROUP BY currency
    ) AS own
)
SELECT is_held_out, max(at) AS latest, NULL AS currency, count(*)::float8 AS users,
    (SELECT count(DISTINCT user_key) FROM paid WHERE paid.is_held_out = reached.is_held_out)::float8 AS payers,
    0::float8 AS sum, 0::float8 AS sum_of_squares
FROM reached GROUP BY is_held_out
UNION ALL
SELECT is_held_out, NULL, currency, 0, count(*), sum(amount), sum(amount * amount) FROM paid GROUP BY is_held_out, currency
