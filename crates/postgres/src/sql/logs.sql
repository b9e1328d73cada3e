-- Every write is one call of one function, so a replica that freezes leaves no transaction open.
-- Locks are taken in one order: the replica's lease, keys of messages and signals, tasks by id, counts, contexts.

CREATE OR REPLACE FUNCTION head_of(t tasks) RETURNS bigint[] LANGUAGE sql IMMUTABLE
RETURN ARRAY[t.length, t.state, t.epoch, t.size, t.activity];

-- Tells the replicas which logs have grown: each line is a position and the id of the task that went past it.
CREATE OR REPLACE FUNCTION announce(sender bigint, lines text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR line IN 1..cardinality(lines) BY 64 LOOP
        PERFORM pg_notify(current_schema, array_to_string(sender::text || lines[line:line + 63], E'\n'));
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION add_counts(changes counts[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO counts
    SELECT scope_key, state, sum(tasks) FROM unnest(changes) GROUP BY 1, 2 HAVING sum(tasks) <> 0 ORDER BY 1, 2
    ON CONFLICT (scope_key, state) DO UPDATE SET tasks = counts.tasks + excluded.tasks;
END $$;

-- Gives a waiting task, which the caller has locked, its signal.
CREATE OR REPLACE FUNCTION wake(t tasks, signal_size bigint, signal bytea) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO entries VALUES (t.number, t.length + 1, false, signal);
    UPDATE tasks SET length = length + 1, epoch = epoch + 1, size = size + signal_size, activity = 3, wait_key = NULL,
        due = 0, holder = NULL, offered = false
    WHERE number = t.number;
    UPDATE webhooks SET behind = true WHERE task = t.number AND NOT behind;
    RETURN t.length || ' ' || encode(t.id, 'escape');
END $$;

-- Stores each change whose task has the head that the change expects. The replica has decided what follows from that
-- head; where the task has another, it is told which, and decides again.
CREATE OR REPLACE FUNCTION append(me bigint, turn bigint, locks bigint[], changes json, logs bytea[], artifacts boolean[])
RETURNS TABLE (outcome text, head bigint[], first_task bytea, made_work boolean) LANGUAGE plpgsql AS $$
DECLARE
    c record;
    t tasks;
    kept signals;
    recounts counts[] := '{}';
    moved bigint[] := '{}';
    contexts bytea[] := '{}';
    added bigint;
    grown text[] := '{}';
    woken text[] := '{}';
BEGIN
    PERFORM hold_lease(me, turn);
    PERFORM pg_advisory_xact_lock(key) FROM unnest(locks) key;
    FOR c IN SELECT * FROM json_to_recordset(changes) AS (
        id bytea, scope_key bytea, message bytea, first integer, last integer, ends bigint[], size bigint, time bigint,
        tenant bytea, owner bytea, context bytea, context_key bytea, is_run boolean, keeps_run boolean,
        old_length bigint, old_epoch bigint, old_state integer, old_activity integer, state integer, activity integer,
        wait_key bytea, deadline bigint, webhook_key bytea, webhook bytea, format text, most_webhooks bigint
    ) LOOP
        first_task := NULL;
        made_work := false;
        IF c.message IS NOT NULL THEN
            SELECT id INTO first_task FROM messages JOIN tasks ON number = task WHERE key = c.message;
        END IF;
        t := NULL;
        IF c.context IS NULL THEN
            SELECT * INTO t FROM tasks WHERE id = c.id FOR NO KEY UPDATE;
        END IF;
        outcome := CASE
            WHEN first_task IS NOT NULL THEN 'repeat'
            WHEN c.context IS NOT NULL THEN 'stored'
            WHEN t.scope_key IS DISTINCT FROM c.scope_key THEN 'moved'
            WHEN c.state IS NULL OR (t.state, t.activity) <> (c.old_state, c.old_activity) THEN 'moved'
            WHEN c.old_length IS NOT NULL AND (t.length, t.epoch) <> (c.old_length, c.old_epoch) THEN 'moved'
            WHEN c.is_run AND (t.holder IS DISTINCT FROM me OR t.offered) THEN 'taken'
            ELSE 'stored'
        END;
        IF outcome = 'stored' AND c.webhook IS NOT NULL AND c.context IS NULL THEN
            IF NOT has_room(t.number, c.webhook_key, c.most_webhooks) THEN
                outcome := 'full';
            END IF;
        END IF;

        IF outcome = 'stored' THEN
            -- A change with packs says how many entries there are up to each of its rows.
            added := coalesce(c.ends[c.last - c.first + 1], c.last - c.first + 1);
            IF t.state IS DISTINCT FROM c.state THEN
                recounts := recounts || (c.scope_key, c.state, 1)::counts;
                IF t.state IS NOT NULL THEN
                    recounts := recounts || (c.scope_key, t.state, -1)::counts;
                END IF;
            END IF;
            IF c.context IS NOT NULL THEN
                INSERT INTO tasks VALUES (
                    DEFAULT, c.id, c.tenant, c.owner, c.context, c.scope_key, c.context_key, added,
                    c.state, 1, c.size, c.activity, c.time, c.wait_key, CASE c.activity WHEN 3 THEN 0 ELSE c.deadline END,
                    CASE c.activity WHEN 1 THEN me END, turn, false
                ) RETURNING * INTO t;
            ELSE
                grown := grown || (t.length || ' ' || encode(t.id, 'escape'));
                UPDATE tasks SET length = length + added, state = c.state, size = size + c.size,
                    epoch = epoch + (NOT c.is_run)::integer, activity = c.activity, time = coalesce(c.time, time),
                    wait_key = c.wait_key,
                    due = CASE WHEN c.keeps_run THEN due WHEN c.activity = 3 THEN 0 ELSE c.deadline END,
                    holder = CASE WHEN c.keeps_run THEN holder WHEN c.activity = 1 THEN me END,
                    ticket = CASE WHEN c.is_run OR c.keeps_run THEN ticket ELSE turn END,
                    offered = offered AND c.keeps_run IS TRUE
                WHERE number = t.number RETURNING * INTO t;
            END IF;
            INSERT INTO entries SELECT t.number, t.length - added + coalesce(c.ends[n], n), is_artifact, entry
            FROM unnest(logs[c.first:c.last], artifacts[c.first:c.last]) WITH ORDINALITY e (entry, is_artifact, n);
            IF c.time IS NOT NULL THEN
                moved := moved || t.number;
                contexts := contexts || t.context_key;
            END IF;
            IF c.message IS NOT NULL THEN
                INSERT INTO messages VALUES (c.message, t.number);
            END IF;
            IF c.webhook IS NOT NULL THEN
                PERFORM write_webhook(t.number, c.webhook_key, c.webhook, c.format, t.length - added);
            END IF;
            IF c.context IS NULL OR c.webhook IS NOT NULL THEN
                UPDATE webhooks SET behind = true WHERE task = t.number AND NOT behind;
                made_work := FOUND;
            END IF;
            made_work := made_work OR t.due IS NOT NULL;
            IF c.wait_key IS NOT NULL THEN
                DELETE FROM signals WHERE key = c.wait_key RETURNING * INTO kept;
                IF kept.expires > now() THEN
                    woken := woken || wake(t, kept.size, kept.json);
                END IF;
            END IF;
            IF c.activity = 3 THEN
                PERFORM call_for_work();
            END IF;
        END IF;
        head := CASE WHEN t.scope_key = c.scope_key THEN head_of(t) END;
        RETURN NEXT;
    END LOOP;
    IF recounts <> '{}' THEN
        PERFORM add_counts(recounts);
    END IF;
    IF moved <> '{}' THEN
        PERFORM update_contexts(moved, contexts);
    END IF;
    IF grown <> '{}' THEN
        PERFORM announce(me, grown);
    END IF;
    IF woken <> '{}' THEN
        PERFORM announce(0, woken);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION signal(lock bigint, signal_key bytea, signal_size bigint, signal bytea, keep_ms bigint)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    t tasks;
    woken text[] := '{}';
BEGIN
    PERFORM pg_advisory_xact_lock(lock);
    FOR t IN SELECT * FROM tasks WHERE wait_key = signal_key ORDER BY id FOR NO KEY UPDATE LOOP
        woken := woken || wake(t, signal_size, signal);
    END LOOP;
    IF woken = '{}' THEN
        DELETE FROM signals WHERE key = signal_key AND expires <= now();
        INSERT INTO signals VALUES (signal_key, now() + keep_ms * interval '1 ms', signal_size, signal)
        ON CONFLICT DO NOTHING;
    ELSE
        PERFORM announce(0, woken), call_for_work();
    END IF;
    RETURN cardinality(woken);
END $$;

CREATE OR REPLACE FUNCTION delete_tasks(ids bytea[], scope_keys bytea[]) RETURNS SETOF bytea LANGUAGE plpgsql AS $$
DECLARE
    t tasks;
    recounts counts[] := '{}';
    numbers bigint[] := '{}';
    contexts bytea[] := '{}';
    gone text[] := '{}';
BEGIN
    FOR t IN SELECT * FROM tasks WHERE id = ANY (ids) AND (id, scope_key) IN (SELECT * FROM unnest(ids, scope_keys))
        ORDER BY id FOR UPDATE
    LOOP
        DELETE FROM entries WHERE task = t.number;
        DELETE FROM messages WHERE task = t.number;
        DELETE FROM webhooks WHERE task = t.number;
        DELETE FROM tasks WHERE number = t.number;
        INSERT INTO deletions VALUES (t.id, now()) ON CONFLICT DO NOTHING;
        recounts := recounts || (t.scope_key, t.state, -1)::counts;
        numbers := numbers || t.number;
        contexts := contexts || t.context_key;
        gone := gone || (t.length || ' ' || encode(t.id, 'escape'));
        RETURN NEXT t.id;
    END LOOP;
    PERFORM add_counts(recounts), update_contexts(numbers, contexts), announce(0, gone);
    DELETE FROM counts WHERE (scope_key, state) IN (
        SELECT scope_key, state FROM counts WHERE scope_key = ANY (scope_keys) AND counts.tasks = 0 FOR UPDATE SKIP LOCKED
    );
END $$;

-- The heads of these tasks, each with its entries after a position if those are few and small. A task that was
-- deleted has no head.
CREATE OR REPLACE FUNCTION news(ids bytea[], positions bigint[], most_bytes bigint)
RETURNS TABLE (head bigint[], task_id bytea, tail bytea[]) LANGUAGE plpgsql STABLE AS $$
DECLARE
    t tasks;
    seen bigint;
BEGIN
    FOR task_id, seen IN SELECT * FROM unnest(ids, positions) LOOP
        SELECT * INTO t FROM tasks WHERE id = task_id;
        head := CASE WHEN FOUND THEN head_of(t) END;
        tail := NULL;
        IF NOT FOUND THEN
            CONTINUE WHEN NOT EXISTS (SELECT FROM deletions WHERE id = task_id);
        ELSIF t.length - seen <= 256 THEN
            SELECT array_agg(e.json ORDER BY place) INTO tail FROM (
                SELECT place, entries.json, sum(octet_length(entries.json)) OVER () AS bytes
                FROM entries WHERE task = t.number AND place > seen
            ) e WHERE bytes <= most_bytes;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
