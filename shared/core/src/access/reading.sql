-- Users' access, the time, and the gifts that may still be running, for the caller to filter.
SELECT key, perks.now(), paid_until, organization, free_from, free_micros,
       to_json(ARRAY(
           SELECT holdings FROM perks.holdings WHERE user_key = key AND free_micros > 0 AND length_micros > 0
       )) AS gifts
FROM perks.users
