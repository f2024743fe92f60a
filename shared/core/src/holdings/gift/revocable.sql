-- The gifts of these users that still stand, and are gift $2 of the user $7, or came from the campaigns $3, or
-- from batch $4 between the serials $5 and $6. One that a merge carried over counts as the gift that it was.
SELECT user_key, number, campaign_id, lot_number, (reward ->> 'code_from_batch')::bigint AS code_batch_id, code_serial, coalesce(
    (SELECT title FROM perks.campaigns WHERE id = campaign), (SELECT title FROM perks.batches WHERE id = batch)
) AS title
FROM unnest($1::bigint[]) AS key, LATERAL (
    SELECT *, coalesce(campaign_id, carried_campaign_id) AS campaign, coalesce(batch_id, carried_batch_id) AS batch
    FROM perks.gifts WHERE user_key = key OFFSET 0
) AS gifts
WHERE (
    ($7::bigint, $2::integer) IN ((user_key, number), (carried_key, carried_number))
    OR campaign = ANY($3) OR batch = $4 AND coalesce(serial, carried_serial) BETWEEN $5 AND $6
) AND (SELECT true FROM perks.revocations WHERE user_key = key AND gift_number = number) IS NULL
