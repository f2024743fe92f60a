-- Gifts with where they came from and their revocation, for the caller to filter.
SELECT gifts.user_key, gifts.number, users.id AS user_id, gifts.campaign_id,
       gifts.batch_id, gifts.serial, coalesce(campaigns.name, batches.name) AS name,
       gifts.reward, gifts.length_micros, gifts.given_at, gifts.access_before, gifts.access_after,
       coalesce(gifts.actor, campaigns.created_by) AS actor, gifts.reason,
       revoked_at, revocations.actor AS revoked_by, revocations.reason AS revoke_reason,
       removed_micros, removed_points, gifts.lot_number
FROM perks.gifts
JOIN perks.users ON users.key = gifts.user_key
LEFT JOIN perks.campaigns ON campaigns.id = gifts.campaign_id
LEFT JOIN perks.batches ON batches.id = gifts.batch_id
LEFT JOIN perks.revocations ON revocations.user_key = gifts.user_key AND gift_number = gifts.number
