-- Up to $2 users who have an order with the id $1. The entries are read whole and in no order, because a planner
-- that needs only their users prefers to walk the index of every user's orders.
WITH entries AS MATERIALIZED (SELECT * FROM perks.ledger WHERE hashtext(order_id) = hashtext($1))
SELECT DISTINCT perks.current_id((SELECT id FROM perks.users WHERE key = user_key))
FROM (
    (SELECT DISTINCT user_key FROM entries WHERE order_id = $1 LIMIT $2)
    UNION ALL
    SELECT user_key FROM perks.holds WHERE ended_at IS NULL AND order_id = $1
    UNION ALL
    SELECT user_key FROM perks.pending_points WHERE ended_at IS NULL AND order_id = $1
) AS orders
LIMIT $2
