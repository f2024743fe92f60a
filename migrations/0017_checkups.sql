-- A run of `perks doctor`. `url` is the address that the courier is to call, if it is one that the courier may.
CREATE TABLE perks.checkups (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    started_at timestamptz NOT NULL DEFAULT perks.now(),
    url text,
    schedules_at timestamptz
);

-- The first outcome of each of its checks. A check that passed has no problem.
CREATE TABLE perks.checkup_outcomes (
    checkup_id bigint NOT NULL REFERENCES perks.checkups,
    name text NOT NULL,
    problem text,
    PRIMARY KEY (checkup_id, name)
);
