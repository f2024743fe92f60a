-- The time gifts of the user `users`, newest first, as parallel arrays. Only a user who may still
-- have free time needs them.
SELECT array_agg(gifts.number ORDER BY gifts.number DESC) AS numbers,
       array_agg(gifts.length_micros - coalesce((
           SELECT removed_micros FROM perks.revocations
           WHERE user_key = gifts.user_key AND gift_number = gifts.number
       ), 0) ORDER BY gifts.number DESC) AS lengths,
       array_agg(gifts.batch_id IS NOT NULL ORDER BY gifts.number DESC) AS from_coupons
FROM perks.gifts
WHERE gifts.user_key = users.key AND users.free_micros > 0 AND gifts.length_micros > 0
