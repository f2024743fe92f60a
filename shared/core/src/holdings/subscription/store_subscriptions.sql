INSERT INTO perks.subscriptions
SELECT * FROM jsonb_populate_recordset(NULL::perks.subscriptions, $1)
ON CONFLICT (user_key, id) DO UPDATE
SET biller = excluded.biller, paid_from = excluded.paid_from, paid_until = excluded.paid_until,
    cut_to = excluded.cut_to, renews = excluded.renews, is_stopped = excluded.is_stopped, is_deferrable = excluded.is_deferrable,
    product_id = excluded.product_id, transaction_id = excluded.transaction_id, customer_id = excluded.customer_id,
    as_of = excluded.as_of, renews_as_of = excluded.renews_as_of
