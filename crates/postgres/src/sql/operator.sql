-- What the operator's API and `store copy` write. The tables of `listings.sql` need not exist until they are called.

CREATE OR REPLACE FUNCTION unlist() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unlisted VALUES (new.number, new.length + new.epoch)
    ON CONFLICT (task) DO UPDATE SET version = excluded.version;
    RETURN NULL;
END $$;

-- Up to `most` tasks that have changed since they were listed. While there are fewer, older tasks join them.
CREATE OR REPLACE FUNCTION unlisted_tasks(most bigint) RETURNS SETOF tasks LANGUAGE plpgsql AS $$
DECLARE
    start bigint := (SELECT below FROM backfill);
BEGIN
    IF start > 0 AND (SELECT count(*) FROM (SELECT FROM unlisted LIMIT most) few) < most THEN
        WITH older AS (
            SELECT number, length + epoch FROM tasks WHERE number < start ORDER BY number DESC LIMIT most FOR KEY SHARE
        ), queued AS (INSERT INTO unlisted TABLE older ON CONFLICT DO NOTHING)
        UPDATE backfill SET below = least(below, (SELECT CASE count(*) WHEN most THEN min(number) ELSE 0 END FROM older));
    END IF;
    RETURN QUERY SELECT t.* FROM (SELECT task FROM unlisted ORDER BY task DESC LIMIT most) u JOIN tasks t ON number = task;
END $$;

-- `numbers` has the first ten columns of one listing after another. It waits for no writer: a task that one has locked
-- stays unlisted.
CREATE OR REPLACE FUNCTION relist(numbers bigint[], skills bytea[], steps bytea[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    n bigint[];
BEGIN
    -- A listing that a crash takes back is made again.
    PERFORM set_config('synchronous_commit', 'off', true);
    FOR item IN 1..cardinality(skills) LOOP
        n := numbers[item * 10 - 9:item * 10];
        PERFORM FROM tasks WHERE number = n[1] FOR KEY SHARE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        INSERT INTO listings AS l VALUES (n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10], skills[item], steps[item])
        ON CONFLICT (task) DO UPDATE SET version = n[2], status = n[3], time = n[4], tokens = n[5], step = n[6], skill = n[8],
            skill_name = skills[item], step_name = steps[item]
        WHERE l.version < n[2];
    END LOOP;
    -- Last, so that a writer waits for these rows no longer than for the commit.
    DELETE FROM unlisted WHERE task = ANY (ARRAY(
        SELECT u.task FROM generate_series(1, cardinality(skills)) place
        JOIN unlisted u ON u.task = numbers[place * 10 - 9] JOIN listings l USING (task)
        WHERE u.version <= l.version FOR UPDATE OF u SKIP LOCKED
    ));
END $$;

-- Null if the scope has no such task.
CREATE OR REPLACE FUNCTION redeliver(task_id bytea, scope bytea, hook bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    task_number bigint;
BEGIN
    SELECT number INTO task_number FROM tasks WHERE id = task_id AND scope_key = scope FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE webhooks SET cursor = after, behind = true, holder = NULL FROM losses
    WHERE webhook = number AND number = hook AND task = task_number AND NOT behind;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    DELETE FROM losses WHERE webhook = hook;
    PERFORM call_for_work();
    RETURN true;
END $$;

-- Stores a `Piece`. `names` are the task's id, tenant, owner and context, and the digests of its scope and its context.
CREATE OR REPLACE FUNCTION restore(names bytea[], head bigint[], status_time bigint, start bigint, ends bigint[],
    logs bytea[], artifacts boolean[], new_wait_key bytea, new_due bigint, message_keys bytea[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    task_number bigint;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    IF start = 0 THEN
        IF EXISTS (SELECT FROM tasks WHERE id = names[1]) THEN
            PERFORM delete_tasks(names[1:1], names[5:5]);
        END IF;
        INSERT INTO tasks VALUES (
            DEFAULT, names[1], names[2], names[3], names[4], names[5], names[6], head[1], head[2], head[3], head[4], head[5],
            status_time, new_wait_key, new_due, NULL, NULL, false
        ) RETURNING number INTO task_number;
    ELSE
        UPDATE tasks SET length = head[1], epoch = head[3], activity = head[5], wait_key = new_wait_key, due = new_due
        WHERE id = names[1] RETURNING number INTO STRICT task_number;
    END IF;
    INSERT INTO entries SELECT task_number, start + last, is_artifact, entry
    FROM unnest(ends, artifacts, logs) e (last, is_artifact, entry);
    INSERT INTO messages SELECT unnest(message_keys), task_number ON CONFLICT DO NOTHING;
    IF start = 0 THEN
        PERFORM add_counts(ARRAY[(names[5], head[2], 1)::counts]), update_contexts(ARRAY[task_number], names[6:6]);
    END IF;
END $$;

-- `loss` is the position and the time of its loss, if it has one.
CREATE OR REPLACE FUNCTION restore_webhook(task_id bytea, wanted bigint, key bytea, new_config bytea, new_format text,
    reached bigint, is_behind boolean, loss bigint[], why bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    numbering regclass := pg_get_serial_sequence('webhooks', 'number');
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    LOCK webhooks IN SHARE ROW EXCLUSIVE MODE;
    IF EXISTS (SELECT FROM webhooks WHERE number = wanted) THEN
        wanted := nextval(numbering);
    END IF;
    PERFORM setval(numbering, greatest(wanted, pg_sequence_last_value(numbering)));
    INSERT INTO webhooks OVERRIDING SYSTEM VALUE
    SELECT wanted, number, key, new_config, new_format, reached, is_behind, NULL, NULL FROM tasks WHERE id = task_id;
    INSERT INTO losses SELECT wanted, loss[1], loss[2], why WHERE loss <> '{}';
END $$;
