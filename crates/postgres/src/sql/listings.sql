-- What the operator's API finds tasks by. It is added when that API is first switched on, and can be made again from the
-- logs. The triggers note each change, whichever build makes it.

-- The columns from `step` to `context` hold hashes.
CREATE TABLE listings (
    task       bigint PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    version    bigint NOT NULL,
    status     bigint NOT NULL,
    time       bigint NOT NULL,
    tokens     bigint NOT NULL,
    step       bigint NOT NULL,
    caller     bigint NOT NULL,
    skill      bigint NOT NULL,
    agent      bigint NOT NULL,
    context    bigint NOT NULL,
    skill_name bytea NOT NULL,
    step_name  bytea NOT NULL
);
CREATE INDEX listings_by_status ON listings (status, time, task);
CREATE INDEX listings_by_caller ON listings (caller, status, time, task);
CREATE INDEX listings_by_agent ON listings (agent, status, time, task);
CREATE INDEX listings_by_skill ON listings (skill, status, time, task) WHERE skill <> 0;
CREATE INDEX listings_by_step ON listings (step, status, time, task) WHERE step <> 0;
CREATE INDEX listings_with_tokens ON listings (status, time, task) WHERE tokens > 0;

-- The tasks that have changed, each with the version that its listing must reach.
CREATE TABLE unlisted (task bigint PRIMARY KEY REFERENCES tasks ON DELETE CASCADE, version bigint NOT NULL);

CREATE TRIGGER new_task_is_unlisted AFTER INSERT ON tasks FOR EACH ROW EXECUTE FUNCTION unlist();
CREATE TRIGGER changed_task_is_unlisted AFTER UPDATE ON tasks FOR EACH ROW
WHEN ((new.state, new.activity, new.time) <> (old.state, old.activity, old.time) OR old.epoch = 0)
EXECUTE FUNCTION unlist();

-- The tasks with a lower number were here before, and have yet to be put in `unlisted`.
CREATE TABLE backfill AS SELECT coalesce(max(number) + 1, 0) AS below FROM tasks;
