-- Copies the gifts $5 of the user $1 to the user $2 at $4, as the numbers $6 with the lengths $7. Their lots' numbers grow by $3.
INSERT INTO perks.gifts (
    user_key, number, given_at, length_micros, lot_number, reward, actor, reason, code_serial,
    carried_key, carried_number, carried_campaign_id, carried_batch_id, carried_serial
)
SELECT $2, new_number, $4, micros, lot_number + $3, reward, actor, reason, code_serial,
    coalesce(carried_key, user_key), coalesce(carried_number, number), coalesce(carried_campaign_id, campaign_id),
    coalesce(carried_batch_id, batch_id), coalesce(carried_serial, serial)
FROM (SELECT * FROM perks.gifts WHERE user_key = $1 OFFSET 0) AS gifts
JOIN unnest($5::integer[], $6::integer[], $7::bigint[]) AS carried (number, new_number, micros) USING (number)
