-- What the campaign $1 and its runs have given, or have reserved if they are still granting.
SELECT least(coalesce(sum(coalesce(
    (SELECT amount FROM perks.budget_reservations WHERE campaign_id = parts.id AND (SELECT ended_at FROM perks.jobs WHERE id = job_id) IS NULL),
    (SELECT sum(done_count) FROM perks.chunks WHERE job_id = parts.job_id) * perks.reward_size(reward)
)), 0), 9e18)::bigint
FROM perks.campaign_parts AS parts WHERE whole_id = $1
