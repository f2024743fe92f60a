-- The other runs of its series that are due less than once_per_user_days from the run $1, by the calendar.
-- One that was revoked does not count.
SELECT other.id
FROM perks.campaigns AS run, perks.clock,
    LATERAL (SELECT id, job_id FROM perks.campaigns WHERE series_id = run.series_id AND revoke_job_id IS NULL OFFSET 0) AS other,
    LATERAL (SELECT due_at AT TIME ZONE time_zone AS due FROM perks.jobs WHERE id = run.job_id OFFSET 0) AS own,
    LATERAL (SELECT due_at AT TIME ZONE time_zone AS due FROM perks.jobs WHERE id = other.job_id OFFSET 0) AS theirs
WHERE run.id = $1 AND other.id <> run.id
    AND greatest(own.due - theirs.due, theirs.due - own.due) < run.once_per_user_days * interval '1 day'
