-- Gifts with where they came from and their revocation, for the caller to filter.
SELECT gifts.user_key, gifts.number, (SELECT id FROM perks.users WHERE key = gifts.user_key) AS user_id,
    coalesce(gifts.campaign_id, carried_campaign_id) AS campaign_id, coalesce(gifts.batch_id, carried_batch_id) AS batch_id,
    coalesce(gifts.serial, carried_serial) AS serial, gifts.reference, gifts.code_serial, batch.offer_key IS NOT NULL AS is_an_offer,
    coalesce(campaign.name, batch.name) AS name, coalesce(campaign.title, batch.title) AS title,
    gifts.reward, gifts.length_micros, gifts.given_at, gifts.access_before, gifts.access_after,
    coalesce(gifts.actor, campaign.created_by) AS actor, gifts.reason,
    revoked_at, revocation.actor AS revoked_by, revocation.reason AS revoke_reason,
    removed_micros, removed_points, deferred_micros, gifts.lot_number
FROM perks.gifts
LEFT JOIN LATERAL (SELECT * FROM perks.campaigns WHERE id = coalesce(campaign_id, carried_campaign_id) OFFSET 0) AS campaign ON true
LEFT JOIN LATERAL (SELECT * FROM perks.batches WHERE id = coalesce(batch_id, carried_batch_id) OFFSET 0) AS batch ON true
LEFT JOIN LATERAL (
    SELECT * FROM perks.revocations WHERE user_key = gifts.user_key AND gift_number = number OFFSET 0
) AS revocation ON true
