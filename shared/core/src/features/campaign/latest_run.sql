-- The latest run of the campaign $1 that reached one of the users $2, or else its latest run, if it has any.
SELECT coalesce(
    (
        SELECT max(campaign_id)
        FROM unnest($2::text[]) AS user_id, LATERAL (
            SELECT campaign_id FROM perks.reached WHERE user_key = (SELECT key FROM perks.users WHERE id = user_id) OFFSET 0
        ) AS reached
        WHERE (SELECT series_id FROM perks.campaigns WHERE id = campaign_id) = $1
    ),
    (SELECT max(id) FROM perks.campaigns WHERE series_id = $1)
)
