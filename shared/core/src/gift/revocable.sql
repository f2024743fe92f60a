-- The gifts of these users that have the number $2 or came from the campaign $3, and still stand.
SELECT user_key, number, campaign_id, lot_number
FROM perks.gifts
WHERE user_key = ANY($1) AND (number = $2 OR campaign_id = $3)
  AND (SELECT true FROM perks.revocations WHERE user_key = gifts.user_key AND gift_number = number) IS NULL
