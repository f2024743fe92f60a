-- check batches: a batch has the serials from 1 to its count
SELECT 'batch ' || id
FROM (SELECT * FROM perks.batches WHERE id BETWEEN $1 AND $2) AS batches
FULL JOIN (
    SELECT batch_id AS id, count(*) AS codes, max(serial) AS last
    FROM perks.coupons WHERE batch_id BETWEEN $1 AND $2 GROUP BY 1
) AS stored USING (id)
WHERE (count, count) IS DISTINCT FROM (coalesce(codes, 0), coalesce(last, 0));

-- check batches: a code's count of redemptions is the number of gifts that it gave
SELECT 'serial ' || serial || ' of batch ' || batch_id
FROM (SELECT * FROM perks.coupons WHERE batch_id BETWEEN $1 AND $2 AND redeemed <> 0) AS used
FULL JOIN (
    SELECT batch_id, serial, count(*) AS gifts FROM perks.gifts WHERE batch_id BETWEEN $1 AND $2 GROUP BY 1, 2
) AS given USING (batch_id, serial)
WHERE redeemed IS DISTINCT FROM gifts;

-- check users: a user has had the batch's reward, and no more often than its limit
SELECT 'user key ' || user_key || ' in batch ' || batch_id
FROM gifts JOIN perks.batches ON batches.id = batch_id
GROUP BY user_key, batch_id, per_user_limit
HAVING count(*) FILTER (WHERE (SELECT owner_key FROM perks.coupons WHERE batch_id = gifts.batch_id AND serial = gifts.serial) IS NULL) > per_user_limit
    OR bool_or(gifts.reward <> batches.reward);

-- check batches: a batch that waits for approval has given no more than was approved, and no key approved its own
SELECT 'batch ' || id FROM perks.batches
WHERE id BETWEEN $1 AND $2 AND (approved_by = requested_by OR approved_uses IS NOT NULL AND EXISTS (
    SELECT FROM perks.coupons
    WHERE batch_id = id AND owner_key IS NULL AND redeemed > 0 AND CASE WHEN shared THEN redeemed ELSE serial END > approved_uses
));

-- check batches: an offer has given no more than its budget
SELECT 'offer ' || offer_key FROM perks.offers WHERE id BETWEEN $1 AND $2 AND claims * perks.reward_size(reward) > budget;

-- check users: a code that was given belongs to its recipient
SELECT 'gift ' || user_key || '-' || number
FROM gifts
WHERE reward ? 'code_from_batch' AND coalesce(carried_key, user_key) IS DISTINCT FROM (
    SELECT owner_key FROM perks.coupons WHERE batch_id = (reward ->> 'code_from_batch')::bigint AND serial = code_serial
);

-- check users: a code that was given was redeemed by nobody else
SELECT 'gift ' || user_key || '-' || number
FROM gifts, LATERAL (SELECT owner_key FROM perks.coupons WHERE batch_id = gifts.batch_id AND serial = gifts.serial OFFSET 0) AS code
WHERE batch_id IS NOT NULL AND owner_key IS NOT NULL
    AND coalesce((SELECT current_key FROM perks.merges WHERE user_key = owner_key), owner_key)
        <> coalesce((SELECT current_key FROM perks.merges WHERE user_key = gifts.user_key), user_key);

-- check batches: a batch's disabled and revoked serials are those of its recalls
SELECT 'batch ' || batches.id
FROM perks.batches, LATERAL (
    SELECT range_agg(serials) AS recalled, range_agg(serials) FILTER (WHERE takes_benefits) AS taken
    FROM perks.recalls, int4range(first_serial, last_serial + 1) AS serials WHERE batch_id = batches.id
) AS recalls
WHERE id BETWEEN $1 AND $2 AND (disabled <> coalesce(recalled, '{}') OR revoked <> coalesce(taken, '{}'));

-- check users: a revoked code has no benefit left standing, once its recall has ended
SELECT 'gift ' || user_key || '-' || number
FROM gifts JOIN perks.batches ON batches.id = batch_id
WHERE serial <@ revoked
  AND NOT EXISTS (SELECT FROM revocations WHERE revocations.user_key = gifts.user_key AND gift_number = number)
  AND NOT EXISTS (
      SELECT FROM perks.recalls JOIN perks.jobs ON jobs.id = job_id
      WHERE recalls.batch_id = gifts.batch_id AND ended_at IS NULL
  );
