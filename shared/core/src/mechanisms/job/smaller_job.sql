-- An unfinished chunk of the smallest running job that shares a queue with job $1 and has at most a tenth
-- of its users, if job $1 has more than $2. The kinds $3 have the queues $4.
SELECT small.id, number
FROM perks.jobs AS large, LATERAL (
    SELECT * FROM perks.jobs
    WHERE ended_at IS NULL AND state = 'running' AND NOT paused AND targets <= large.targets / 10
        AND ($4::text[])[array_position($3::text[], kind::text)] = $4[array_position($3, large.kind::text)]
) AS small, LATERAL (
    SELECT number FROM perks.chunks WHERE job_id = small.id AND todo_count > 0 ORDER BY number LIMIT 1
) AS chunk
WHERE large.id = $1 AND large.targets > $2
ORDER BY small.targets LIMIT 1
