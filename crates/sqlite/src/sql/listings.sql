-- What the operator's API finds tasks by. It is added when that API is first switched on, and can be made again from the
-- logs. The triggers note each change, whichever build makes it.

-- The columns from `step` to `context` hold hashes.
CREATE TABLE listings (
    task       INTEGER PRIMARY KEY,
    version    INTEGER NOT NULL,
    status     INTEGER NOT NULL,
    time       INTEGER NOT NULL,
    tokens     INTEGER NOT NULL,
    step       INTEGER NOT NULL,
    caller     INTEGER NOT NULL,
    skill      INTEGER NOT NULL,
    agent      INTEGER NOT NULL,
    context    INTEGER NOT NULL,
    skill_name TEXT NOT NULL,
    step_name  TEXT NOT NULL
) STRICT;
CREATE INDEX listings_by_status ON listings (status, time, task);
CREATE INDEX listings_by_caller ON listings (caller, status, time, task);
CREATE INDEX listings_by_agent ON listings (agent, status, time, task);
CREATE INDEX listings_by_skill ON listings (skill, status, time, task) WHERE skill <> 0;
CREATE INDEX listings_by_step ON listings (step, status, time, task) WHERE step <> 0;
CREATE INDEX listings_with_tokens ON listings (status, time, task) WHERE tokens > 0;

-- The tasks that have changed, each with the version that its listing must reach.
CREATE TABLE unlisted (task INTEGER PRIMARY KEY, version INTEGER NOT NULL) STRICT;

-- The tasks with a lower number were here before, and have yet to be put in `unlisted`.
CREATE TABLE backfill (below INTEGER NOT NULL) STRICT;
INSERT INTO backfill SELECT coalesce(max(number) + 1, 0) FROM tasks;

CREATE TRIGGER new_task_is_unlisted AFTER INSERT ON tasks BEGIN
    REPLACE INTO unlisted VALUES (new.number, new.position + new.epoch);
END;

CREATE TRIGGER changed_task_is_unlisted AFTER UPDATE OF state, activity, time ON tasks BEGIN
    REPLACE INTO unlisted VALUES (new.number, new.position + new.epoch);
END;

CREATE TRIGGER listing_goes_with_task AFTER DELETE ON tasks BEGIN
    DELETE FROM listings WHERE task = old.number;
    DELETE FROM unlisted WHERE task = old.number;
END;
