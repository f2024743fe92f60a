-- Up to $7 entries before $1, by the key $2, with an action that starts as one in $3 does, about $4, from $5 until $6.
-- The subject of a revoked gift is the gift, so those are found through their user.
SELECT * FROM perks.admin_log
WHERE id < $1 AND ($2::text IS NULL OR actor = $2) AND ($3::text IS NULL OR action ^@ ANY(string_to_array($3, ',')))
    AND ($4::text IS NULL OR coalesce(detail ->> 'user_id', subject) = ANY($4 || ARRAY(
        SELECT user_key || '-' || gift_number FROM perks.revocations WHERE user_key = (SELECT key FROM perks.users WHERE id = $4)
    )) AND (action = 'gift.revoke' OR coalesce(detail ->> 'user_id', subject) = $4))
    AND at >= coalesce($5::timestamptz, '-infinity') AND at < coalesce($6::timestamptz, 'infinity')
ORDER BY id DESC LIMIT $7
