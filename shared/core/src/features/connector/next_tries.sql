-- Updates the retry schedule of these deferrals from the courier's answers. A deferral that was not tried gets its try
-- back and is due again now. One whose outcome is known is not tried again. Returns the number of tries for each
-- pending deferral whose outcome is unknown, and 0 for the rest, so that the caller can spot stuck ones.
UPDATE perks.deferrals
SET tries = CASE WHEN was_tried THEN tries ELSE greatest(tries - 1, 0) END,
    next_try_at = CASE WHEN is_settled THEN NULL WHEN was_tried OR next_try_at IS NULL THEN next_try_at ELSE perks.now() END,
    detail = CASE WHEN status = 'pending' THEN coalesce(problem, detail) ELSE detail END
FROM (SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::boolean[]), unnest($4::boolean[]), unnest($5::text[]))
    AS answer (user_key, number, was_tried, is_settled, problem)
WHERE deferrals.user_key = ANY(ARRAY[answer.user_key]) AND deferrals.number = answer.number
RETURNING CASE WHEN status = 'pending' AND problem IS NOT NULL THEN tries ELSE 0 END
