
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA format_1;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE format_1.counts (
    scope_key bytea NOT NULL,
    state integer NOT NULL,
    tasks bigint NOT NULL
)
WITH (fillfactor='50');

CREATE FUNCTION format_1.add_counts(changes format_1.counts[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO counts
    SELECT scope_key, state, sum(tasks) FROM unnest(changes) GROUP BY 1, 2 HAVING sum(tasks) <> 0 ORDER BY 1, 2
    ON CONFLICT (scope_key, state) DO UPDATE SET tasks = counts.tasks + excluded.tasks;
END $$;

CREATE TABLE format_1.webhooks (
    number bigint NOT NULL,
    task bigint NOT NULL,
    id_key bytea NOT NULL,
    config bytea NOT NULL,
    format text NOT NULL,
    cursor bigint NOT NULL,
    behind boolean DEFAULT false NOT NULL,
    holder bigint,
    ticket bigint
);

CREATE FUNCTION format_1.advance(task_id bytea, webhook bigint, hold bigint, reached bigint) RETURNS SETOF format_1.webhooks
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    is_behind boolean := (SELECT length > reached FROM tasks WHERE id = task_id);
BEGIN
    IF is_behind THEN
        -- A cursor that a crash takes back only repeats a notification.
        PERFORM set_config('synchronous_commit', 'off', true);
    ELSE
        -- An append that is under way has seen the webhook behind, and will not offer it.
        SELECT length > reached INTO is_behind FROM tasks WHERE id = task_id FOR SHARE;
    END IF;
    RETURN QUERY WITH moved AS (
        UPDATE webhooks SET cursor = reached, behind = is_behind, holder = CASE WHEN is_behind THEN holder END
        WHERE number = webhook AND ticket = hold AND holder IS NOT NULL RETURNING *
    ) SELECT * FROM moved WHERE behind;
END $$;

CREATE FUNCTION format_1.announce(sender bigint, lines text[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    FOR line IN 1..cardinality(lines) BY 64 LOOP
        PERFORM pg_notify(current_schema, array_to_string(sender::text || lines[line:line + 63], E'\n'));
    END LOOP;
END $$;

CREATE FUNCTION format_1.append(me bigint, turn bigint, locks bigint[], changes json, logs bytea[], artifacts boolean[]) RETURNS TABLE(outcome text, head bigint[], first_task bytea, made_work boolean)
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    c record;
    t tasks;
    kept signals;
    recounts counts[] := '{}';
    grown text[] := '{}';
    woken text[] := '{}';
BEGIN
    PERFORM hold_lease(me, turn);
    PERFORM pg_advisory_xact_lock(key) FROM unnest(locks) key;
    FOR c IN SELECT * FROM json_to_recordset(changes) AS (
        id bytea, scope_key bytea, message bytea, first integer, last integer, size bigint, time bigint,
        tenant bytea, owner bytea, context bytea, context_key bytea, is_run boolean,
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
            IF t.state IS DISTINCT FROM c.state THEN
                recounts := recounts || (c.scope_key, c.state, 1)::counts;
                IF t.state IS NOT NULL THEN
                    recounts := recounts || (c.scope_key, t.state, -1)::counts;
                END IF;
            END IF;
            IF c.context IS NOT NULL THEN
                INSERT INTO tasks VALUES (
                    DEFAULT, c.id, c.tenant, c.owner, c.context, c.scope_key, c.context_key, c.last - c.first + 1,
                    c.state, 1, c.size, c.activity, c.time, c.wait_key, CASE c.activity WHEN 3 THEN 0 ELSE c.deadline END,
                    CASE c.activity WHEN 1 THEN me END, turn, false
                ) RETURNING * INTO t;
            ELSE
                grown := grown || (t.length || ' ' || encode(t.id, 'escape'));
                UPDATE tasks SET length = length + c.last - c.first + 1, state = c.state, size = size + c.size,
                    epoch = epoch + (NOT c.is_run)::integer, activity = c.activity, time = coalesce(c.time, time),
                    wait_key = c.wait_key, due = CASE c.activity WHEN 3 THEN 0 ELSE c.deadline END,
                    holder = CASE c.activity WHEN 1 THEN me END, ticket = CASE WHEN c.is_run THEN ticket ELSE turn END,
                    offered = false
                WHERE number = t.number RETURNING * INTO t;
            END IF;
            INSERT INTO entries SELECT t.number, t.length - c.last + c.first - 1 + n, is_artifact, entry
            FROM unnest(logs[c.first:c.last], artifacts[c.first:c.last]) WITH ORDINALITY e (entry, is_artifact, n);
            IF c.message IS NOT NULL THEN
                INSERT INTO messages VALUES (c.message, t.number);
            END IF;
            IF c.webhook IS NOT NULL THEN
                PERFORM write_webhook(t.number, c.webhook_key, c.webhook, c.format, t.length - c.last + c.first - 1);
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
    IF grown <> '{}' THEN
        PERFORM announce(me, grown);
    END IF;
    IF woken <> '{}' THEN
        PERFORM announce(0, woken);
    END IF;
END $$;

CREATE FUNCTION format_1.begin_lease(me bigint, lease_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO replicas VALUES (me, now(), now() + lease_ms * interval '1 ms', now());
END $$;

CREATE FUNCTION format_1.call_for_work() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_notify(current_schema, 'work');
END $$;

CREATE FUNCTION format_1.claim(me bigint, turn bigint, with_tasks boolean) RETURNS TABLE(head bigint[], task_tenant bytea, task_owner bytea, task_id bytea, task_context bytea, webhook bigint, reached bigint, wait_ms bigint)
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    most CONSTANT integer := 64;
    now_ms bigint := floor(extract(epoch FROM now()) * 1000);
    deliveries integer;
BEGIN
    PERFORM hold_lease(me, turn);
    -- A claim that a crash takes back is made again, and the first claimant's writes are refused.
    PERFORM set_config('synchronous_commit', 'off', true);
    IF with_tasks THEN
        RETURN QUERY UPDATE tasks t SET holder = me, ticket = turn, offered = true, due = NULL
        WHERE number = ANY (ARRAY(
            SELECT number FROM tasks WHERE due <= now_ms ORDER BY due LIMIT most FOR NO KEY UPDATE SKIP LOCKED
        )) RETURNING head_of(t), tenant, owner, id, NULL::bytea, NULL::bigint, NULL::bigint, NULL::bigint;
        -- What is due and still here may be locked, so that is not asked for again at once.
        SELECT greatest(due - now_ms, 5) INTO wait_ms FROM tasks WHERE due IS NOT NULL ORDER BY due LIMIT 1;
    END IF;
    RETURN QUERY UPDATE webhooks w SET holder = me, ticket = turn FROM tasks t
    WHERE t.number = w.task AND w.number = ANY (ARRAY(
        SELECT number FROM webhooks WHERE behind AND holder IS NULL LIMIT most FOR UPDATE SKIP LOCKED
    )) RETURNING NULL::bigint[], t.tenant, t.owner, t.id, t.context, w.number, w.cursor, NULL::bigint;
    GET DIAGNOSTICS deliveries = ROW_COUNT;
    IF deliveries = most THEN
        wait_ms := 0;
    END IF;
    RETURN NEXT;
END $$;

CREATE FUNCTION format_1.decline(me bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    UPDATE tasks SET holder = NULL, offered = false, due = 0
    WHERE number IN (SELECT number FROM tasks WHERE holder = me AND offered ORDER BY id FOR NO KEY UPDATE);
    PERFORM call_for_work();
END $$;

CREATE FUNCTION format_1.delete_tasks(ids bytea[], scope_keys bytea[]) RETURNS SETOF bytea
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    t tasks;
    recounts counts[] := '{}';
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
        gone := gone || (t.length || ' ' || encode(t.id, 'escape'));
        RETURN NEXT t.id;
    END LOOP;
    PERFORM add_counts(recounts), announce(0, gone);
    DELETE FROM counts WHERE (scope_key, state) IN (
        SELECT scope_key, state FROM counts WHERE scope_key = ANY (scope_keys) AND counts.tasks = 0 FOR UPDATE SKIP LOCKED
    );
END $$;

CREATE FUNCTION format_1.end_lease(replica bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(replica);
    DELETE FROM replicas WHERE id = replica;
    PERFORM release(replica, NULL);
END $$;

CREATE FUNCTION format_1.has_room(task_number bigint, key bytea, most bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN (SELECT count(*) FROM webhooks WHERE task = task_number AND id_key <> key) < most;
END $$;

CREATE TABLE format_1.tasks (
    number bigint NOT NULL,
    id bytea NOT NULL,
    tenant bytea NOT NULL,
    owner bytea NOT NULL,
    context bytea NOT NULL,
    scope_key bytea NOT NULL,
    context_key bytea NOT NULL,
    length bigint NOT NULL,
    state integer NOT NULL,
    epoch bigint NOT NULL,
    size bigint NOT NULL,
    activity integer NOT NULL,
    "time" bigint NOT NULL,
    wait_key bytea,
    due bigint,
    holder bigint,
    ticket bigint,
    offered boolean NOT NULL
)
WITH (fillfactor='80');

CREATE FUNCTION format_1.head_of(t format_1.tasks) RETURNS bigint[]
    LANGUAGE sql IMMUTABLE
    RETURN ARRAY[(t).length, ((t).state)::bigint, (t).epoch, (t).size, ((t).activity)::bigint];

CREATE FUNCTION format_1.hold_lease(me bigint, turn bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(me);
    IF NOT EXISTS (SELECT FROM replicas WHERE id = me AND void < turn) THEN
        RAISE 'the lease is lost' USING ERRCODE = 'TW001';
    END IF;
END $$;

CREATE FUNCTION format_1.news(ids bytea[], positions bigint[], most_bytes bigint) RETURNS TABLE(head bigint[], task_id bytea, tail bytea[])
    LANGUAGE plpgsql STABLE
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_1.put_webhook(task_id bytea, scope bytea, key bytea, config bytea, format text, most bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    t tasks;
BEGIN
    SELECT * INTO t FROM tasks WHERE id = task_id AND scope_key = scope FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    ELSIF NOT has_room(t.number, key, most) THEN
        RETURN false;
    END IF;
    PERFORM write_webhook(t.number, key, config, format, t.length);
    RETURN true;
END $$;

CREATE FUNCTION format_1.release(replica bigint, turn bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    UPDATE tasks SET holder = NULL, offered = false, due = 0 WHERE number IN (
        SELECT number FROM tasks WHERE holder = replica AND ticket = coalesce(turn, ticket) ORDER BY id FOR NO KEY UPDATE
    );
    UPDATE webhooks SET holder = NULL WHERE behind AND holder = replica AND ticket = coalesce(turn, ticket);
    PERFORM call_for_work();
END $$;

CREATE FUNCTION format_1.renew(me bigint, turn bigint, lease_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    lease interval := lease_ms * interval '1 ms';
    is_steady boolean;
    dead bigint;
BEGIN
    PERFORM hold_lease(me, turn);
    UPDATE replicas SET renewed = now(), expires = now() + lease,
        steady = CASE WHEN now() - renewed > lease / 2 THEN now() ELSE steady END
    WHERE id = me RETURNING steady < now() - lease INTO is_steady;
    -- After an outage every lease has run out. Only a replica that has been back for a whole lease may judge the others.
    FOR dead IN SELECT id FROM replicas WHERE is_steady AND expires < now() LOOP
        CONTINUE WHEN NOT pg_try_advisory_xact_lock(dead);
        IF EXISTS (SELECT FROM replicas WHERE id = dead AND expires < now()) THEN
            PERFORM end_lease(dead);
        END IF;
    END LOOP;
    DELETE FROM signals WHERE key IN (SELECT key FROM signals WHERE expires < now() LIMIT 10000 FOR UPDATE SKIP LOCKED);
    DELETE FROM deletions WHERE id IN (
        SELECT id FROM deletions WHERE time < now() - interval '1 day' LIMIT 10000 FOR UPDATE SKIP LOCKED
    );
    -- A listener that hears not even this knows that it is deaf.
    PERFORM pg_notify(current_schema, '');
END $$;

CREATE FUNCTION format_1.signal(lock bigint, signal_key bytea, signal_size bigint, signal bytea, keep_ms bigint) RETURNS integer
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_1.void_turn(me bigint, turn bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(me);
    UPDATE replicas SET void = greatest(void, turn) WHERE id = me;
    PERFORM release(me, turn);
END $$;

CREATE FUNCTION format_1.wake(t format_1.tasks, signal_size bigint, signal bytea) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO entries VALUES (t.number, t.length + 1, false, signal);
    UPDATE tasks SET length = length + 1, epoch = epoch + 1, size = size + signal_size, activity = 3, wait_key = NULL,
        due = 0, holder = NULL, offered = false
    WHERE number = t.number;
    UPDATE webhooks SET behind = true WHERE task = t.number AND NOT behind;
    RETURN t.length || ' ' || encode(t.id, 'escape');
END $$;

CREATE FUNCTION format_1.write_webhook(task_number bigint, key bytea, new_config bytea, new_format text, start bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_1'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO webhooks (task, id_key, config, format, cursor) VALUES (task_number, key, new_config, new_format, start)
    ON CONFLICT (task, id_key) DO UPDATE SET config = new_config, format = new_format;
END $$;

CREATE TABLE format_1.deletions (
    id bytea NOT NULL,
    "time" timestamp with time zone NOT NULL
);

CREATE TABLE format_1.entries (
    task bigint NOT NULL,
    place bigint NOT NULL,
    is_artifact boolean NOT NULL,
    json bytea NOT NULL
);

CREATE TABLE format_1.messages (
    key bytea NOT NULL,
    task bigint NOT NULL
);

CREATE TABLE format_1.replicas (
    id bigint NOT NULL,
    renewed timestamp with time zone NOT NULL,
    expires timestamp with time zone NOT NULL,
    steady timestamp with time zone NOT NULL,
    void bigint DEFAULT 0 NOT NULL
);

CREATE TABLE format_1.signals (
    key bytea NOT NULL,
    expires timestamp with time zone NOT NULL,
    size bigint NOT NULL,
    json bytea NOT NULL
);

ALTER TABLE format_1.tasks ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME format_1.tasks_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE format_1.triwire_format (
    version integer NOT NULL
);

ALTER TABLE format_1.webhooks ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME format_1.webhooks_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

INSERT INTO format_1.counts VALUES
	('\x2d5148f91efe1c6fc5854685027f1163', 3, 1),
	('\x2d5148f91efe1c6fc5854685027f1163', 8, 1),
	('\x2d5148f91efe1c6fc5854685027f1163', 6, 1),
	('\x2d5148f91efe1c6fc5854685027f1163', 2, 4);

INSERT INTO format_1.entries VALUES
	(1, 1, false, '\x7b2263726561746564223a7b226964223a2230316132616631382d376238612d373461612d613361322d396263336531373265386665222c22636f6e746578744964223a2268616e646564206f766572222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34372e3031385a227d2c22686973746f7279223a5b7b226d6573736167654964223a2268616e646564206f766572222c22636f6e746578744964223a2268616e646564206f766572222c227461736b4964223a2230316132616631382d376238612d373461612d613361322d396263336531373265386665222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a2268616e646564206f766572227d5d7d5d7d7d'),
	(1, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34372e3031385a227d7d7d'),
	(1, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a226a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d222c226e616d65223a22616e6e222c22636c61696d73223a7b22706c616e223a22676f6c64227d7d2c22657874656e73696f6e73223a5b2268747470733a2f2f6578616d706c652e636f6d2f657874225d2c226d65746164617461223a7b227472616365223a317d7d7d'),
	(1, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(1, 5, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34372e3032315a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(1, 6, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(1, 7, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(1, 8, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d376238642d373437352d396338362d653564383038666238633331222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(1, 9, false, '\x2268616e6465644f76657222'),
	(1, 10, false, '\x7b22726573756d6564223a2268616e646f766572227d'),
	(1, 11, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(1, 12, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34372e3933305a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(1, 13, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(1, 14, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(1, 15, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d376631612d373763352d623531622d633862333133366566313632222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(1, 16, false, '\x2268616e6465644f76657222'),
	(2, 1, false, '\x7b2263726561746564223a7b226964223a2230316132616631382d383061382d373565392d393530372d626666383732316131613731222c22636f6e746578744964223a2266696e6973686564222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34382e3332385a227d2c22686973746f7279223a5b7b226d6573736167654964223a2266696e6973686564222c22636f6e746578744964223a2266696e6973686564222c227461736b4964223a2230316132616631382d383061382d373565392d393530372d626666383732316131613731222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a2266696e6973686564227d5d7d5d7d7d'),
	(2, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34382e3332385a227d7d7d'),
	(2, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a226a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d222c226e616d65223a22616e6e222c22636c61696d73223a7b22706c616e223a22676f6c64227d7d2c22657874656e73696f6e73223a5b2268747470733a2f2f6578616d706c652e636f6d2f657874225d2c226d65746164617461223a7b227472616365223a317d7d7d'),
	(2, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(2, 5, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34382e3333315a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(2, 6, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(2, 7, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(2, 8, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d383061622d373432662d383930382d343237363938343764326333222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(2, 9, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f434f4d504c45544544222c226d657373616765223a7b226d6573736167654964223a2230316132616631382d383061622d373432662d383930382d343237376234363235626638222c22636f6e746578744964223a2266696e6973686564222c227461736b4964223a2230316132616631382d383061382d373565392d393530372d626666383732316131613731222c22726f6c65223a22524f4c455f4147454e54222c227061727473223a5b7b2274657874223a22646f6e65227d5d7d2c2274696d657374616d70223a22323032362d31322d32355432313a32353a34382e3333315a227d7d7d'),
	(3, 1, false, '\x7b2263726561746564223a7b226964223a2230316132616631382d383233632d373337332d386438322d613230653963366135623731222c22636f6e746578744964223a2277616974696e67222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34382e3733325a227d2c22686973746f7279223a5b7b226d6573736167654964223a2277616974696e67222c22636f6e746578744964223a2277616974696e67222c227461736b4964223a2230316132616631382d383233632d373337332d386438322d613230653963366135623731222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a2277616974696e67227d5d7d5d7d7d'),
	(3, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34382e3733325a227d7d7d'),
	(3, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a226a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d222c226e616d65223a22616e6e222c22636c61696d73223a7b22706c616e223a22676f6c64227d7d2c22657874656e73696f6e73223a5b2268747470733a2f2f6578616d706c652e636f6d2f657874225d2c226d65746164617461223a7b227472616365223a317d7d7d'),
	(3, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(3, 5, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34382e3733355a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(3, 6, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(3, 7, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(3, 8, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d383233662d373733322d393964302d643835636366313537393138222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(3, 9, false, '\x7b2277616974696e67223a7b226b6579223a22617070726f76616c222c22646561646c696e65223a22323532362d30382d32365432313a32353a34382e3733355a227d7d'),
	(4, 1, false, '\x7b2263726561746564223a7b226964223a2230316132616631382d383364302d373436612d383661652d353839613066326463393362222c22636f6e746578744964223a227369676e616c6564222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3133365a227d2c22686973746f7279223a5b7b226d6573736167654964223a227369676e616c6564222c22636f6e746578744964223a227369676e616c6564222c227461736b4964223a2230316132616631382d383364302d373436612d383661652d353839613066326463393362222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a227369676e616c6564227d5d7d5d7d7d'),
	(4, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3133365a227d7d7d'),
	(4, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a226a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d222c226e616d65223a22616e6e222c22636c61696d73223a7b22706c616e223a22676f6c64227d7d2c22657874656e73696f6e73223a5b2268747470733a2f2f6578616d706c652e636f6d2f657874225d2c226d65746164617461223a7b227472616365223a317d7d7d'),
	(4, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(4, 5, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3133395a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(4, 6, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(4, 7, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(4, 8, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d383364332d373036392d386231642d353434663265346262646138222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(4, 9, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f415554485f5245515549524544222c226d657373616765223a7b226d6573736167654964223a2230316132616631382d383364332d373036392d386231642d353435303264313463636666222c22636f6e746578744964223a227369676e616c6564222c227461736b4964223a2230316132616631382d383364302d373436612d383661652d353839613066326463393362222c22726f6c65223a22524f4c455f4147454e54222c227061727473223a5b7b2274657874223a224c6f6720696e227d5d7d2c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3133395a227d7d7d'),
	(4, 10, false, '\x7b2277616974696e67223a7b226b6579223a226c6f67696e222c22646561646c696e65223a22323532362d30382d32365432313a32353a34392e3133395a227d7d'),
	(4, 11, false, '\x7b227369676e616c223a317d'),
	(5, 1, false, '\x7b2263726561746564223a7b226964223a2230316132616631382d383536342d373239382d623136342d636134653365306539666232222c22636f6e746578744964223a226f766572647565222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3534305a227d2c22686973746f7279223a5b7b226d6573736167654964223a226f766572647565222c22636f6e746578744964223a226f766572647565222c227461736b4964223a2230316132616631382d383536342d373239382d623136342d636134653365306539666232222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a226f766572647565227d5d7d5d7d7d'),
	(5, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3534305a227d7d7d'),
	(5, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a226a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d222c226e616d65223a22616e6e222c22636c61696d73223a7b22706c616e223a22676f6c64227d7d2c22657874656e73696f6e73223a5b2268747470733a2f2f6578616d706c652e636f6d2f657874225d2c226d65746164617461223a7b227472616365223a317d7d7d'),
	(5, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(5, 5, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3534335a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(5, 6, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(5, 7, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(5, 8, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d383536372d373162612d616433362d346633613233626566366566222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(5, 9, false, '\x7b2277616974696e67223a7b226b6579223a226e65766572222c22646561646c696e65223a22323032362d31322d32355432313a32363a30392e3534335a227d7d'),
	(6, 1, false, '\x7b2263726561746564223a7b226964223a2230316132616631382d383666392d373630622d616134622d646637666130303666656261222c22636f6e746578744964223a22706175736564222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3934355a227d2c22686973746f7279223a5b7b226d6573736167654964223a22706175736564222c22636f6e746578744964223a22706175736564222c227461736b4964223a2230316132616631382d383666392d373630622d616134622d646637666130303666656261222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a22706175736564227d5d7d5d7d7d'),
	(6, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3934355a227d7d7d'),
	(6, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a226a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d222c226e616d65223a22616e6e222c22636c61696d73223a7b22706c616e223a22676f6c64227d7d2c22657874656e73696f6e73223a5b2268747470733a2f2f6578616d706c652e636f6d2f657874225d2c226d65746164617461223a7b227472616365223a317d7d7d'),
	(6, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(6, 5, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3934375a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(6, 6, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(6, 7, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(6, 8, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d383666622d373562342d613161392d303338383234633139393931222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(6, 9, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f494e5055545f5245515549524544222c226d657373616765223a7b226d6573736167654964223a2230316132616631382d383666622d373562342d613161392d303338393763316132326363222c22636f6e746578744964223a22706175736564222c227461736b4964223a2230316132616631382d383666392d373630622d616134622d646637666130303666656261222c22726f6c65223a22524f4c455f4147454e54222c227061727473223a5b7b2274657874223a2257686963683f227d5d7d2c2274696d657374616d70223a22323032362d31322d32355432313a32353a34392e3934375a227d7d7d'),
	(6, 10, false, '\x7b227265636569766564223a7b226d6573736167654964223a2230316132616631382d383838622d373062332d623336342d336231386465386564303533222c22636f6e746578744964223a22706175736564222c227461736b4964223a2230316132616631382d383666392d373630622d616134622d646637666130303666656261222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a22677265656e227d5d7d7d'),
	(6, 11, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a35302e3334395a227d7d7d'),
	(6, 12, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a226a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d222c226e616d65223a22616e6e222c22636c61696d73223a7b22706c616e223a22676f6c64227d7d7d7d'),
	(6, 13, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(6, 14, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a35302e3335315a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(6, 15, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(6, 16, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(6, 17, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d383838662d373437632d386235372d363961626430376263303538222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(6, 18, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f494e5055545f5245515549524544222c226d657373616765223a7b226d6573736167654964223a2230316132616631382d383838662d373437632d386235372d363961636165306135396531222c22636f6e746578744964223a22706175736564222c227461736b4964223a2230316132616631382d383666392d373630622d616134622d646637666130303666656261222c22726f6c65223a22524f4c455f4147454e54222c227061727473223a5b7b2274657874223a22416761696e3f227d5d7d2c2274696d657374616d70223a22323032362d31322d32355432313a32353a35302e3335315a227d7d7d'),
	(7, 1, false, '\x7b2263726561746564223a7b226964223a2230316132616631382d383839312d373434632d396562632d396637623266653030383337222c22636f6e746578744964223a2272756e6e696e67222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d32355432313a32353a35302e3335345a227d2c22686973746f7279223a5b7b226d6573736167654964223a2272756e6e696e67222c22636f6e746578744964223a2272756e6e696e67222c227461736b4964223a2230316132616631382d383839312d373434632d396562632d396637623266653030383337222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a2272756e6e696e67227d5d7d5d7d7d'),
	(7, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a35302e3335345a227d7d7d'),
	(7, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a226a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d222c226e616d65223a22616e6e222c22636c61696d73223a7b22706c616e223a22676f6c64227d7d2c22657874656e73696f6e73223a5b2268747470733a2f2f6578616d706c652e636f6d2f657874225d2c226d65746164617461223a7b227472616365223a317d7d7d'),
	(7, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a2273746570222c2276616c7565223a377d7d'),
	(7, 5, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d32355432313a32353a35302e3335355a227d2c226d65746164617461223a7b22626967223a393030373139393235343734303939337d7d7d'),
	(7, 6, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c226e616d65223a2274657874222c227061727473223a5b7b2274657874223a2248656c5c7530303030227d5d7d7d7d'),
	(7, 7, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2274657874222c227061727473223a5b7b2274657874223a226c6f20f09d849e227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(7, 8, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132616631382d383839332d373036662d626564362d363534656633613266326566222c227061727473223a5b7b2264617461223a6e756c6c7d2c7b2264617461223a7b226e223a302e317d7d2c7b22726177223a224150383d222c2266696c656e616d65223a22662e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d2c7b2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f78227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(7, 9, false, '\x2268616e6465644f76657222'),
	(7, 10, false, '\x7b22726573756d6564223a226372617368227d');

INSERT INTO format_1.messages VALUES
	('\xc0bea1c4915aac625fd63aa2209ae9ae', 1),
	('\xf96340a45754f0dbe9f4c9e0c494466c', 2),
	('\x8e9b91a75d908632aaa18d35a8855a7b', 3),
	('\x730ac10a711539da25117af40dd8d25b', 4),
	('\x6662385f1eb91b1b3cab1c45aaa4af9a', 5),
	('\x4004c679775d46f3174efe59fabf8cb9', 6),
	('\x94a90e29a91eb31cc174ebacd0635cbf', 6),
	('\xa1ba3c8a952d77b42d667c9d7328e9cd', 7);

INSERT INTO format_1.replicas VALUES
	(4145915723841257371, '2026-12-26 06:56:19.034745+00', '2026-12-26 06:56:29.034745+00', '2026-12-26 06:56:19.034745+00', 0);

INSERT INTO format_1.signals VALUES
	('\x98a4d6812de2eb44546940f9d2eb6331', '2526-08-27 06:56:19.094454+00', 260, '\x7b227369676e616c223a226b657074227d');

INSERT INTO format_1.tasks OVERRIDING SYSTEM VALUE VALUES
	(1, '\x30316132616631382d376238612d373461612d613361322d396263336531373265386665', '\x', '\x6a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d20616e6e', '\x68616e646564206f766572', '\x2d5148f91efe1c6fc5854685027f1163', '\xca8d52c9bf350cb78eb2b565e95003fe', 16, 2, 2, 13806, 3, 1798233947930, NULL, 0, NULL, 1113285620386919121, false),
	(2, '\x30316132616631382d383061382d373565392d393530372d626666383732316131613731', '\x', '\x6a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d20616e6e', '\x66696e6973686564', '\x2d5148f91efe1c6fc5854685027f1163', '\x9b96dcf05e5819345fe4fb6f1e7766b6', 9, 3, 1, 9943, 0, 1798233948331, NULL, NULL, NULL, 1113285620386919122, false),
	(3, '\x30316132616631382d383233632d373337332d386438322d613230653963366135623731', '\x', '\x6a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d20616e6e', '\x77616974696e67', '\x2d5148f91efe1c6fc5854685027f1163', '\x8fb306edb63ee70614badd715c7ac3ba', 9, 2, 1, 9143, 2, 1798233948735, '\xa735dc5cdf7a46e1311f55f8e49287a2', 17566233948735, NULL, 1113285620386919123, false),
	(4, '\x30316132616631382d383364302d373436612d383661652d353839613066326463393362', '\x', '\x6a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d20616e6e', '\x7369676e616c6564', '\x2d5148f91efe1c6fc5854685027f1163', '\x5ca1300706466b63282d98db41f1f9c8', 11, 8, 2, 10454, 3, 1798233949139, NULL, 0, NULL, 1113285620386919126, false),
	(5, '\x30316132616631382d383536342d373239382d623136342d636134653365306539666232', '\x', '\x6a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d20616e6e', '\x6f766572647565', '\x2d5148f91efe1c6fc5854685027f1163', '\x434f9dc9e7954e538e40f31f42d2dbb8', 9, 2, 1, 9140, 2, 1798233949543, '\x0afd3273db6a72c034fa36193c1b19a2', 1798233969543, NULL, 1113285620386919127, false),
	(6, '\x30316132616631382d383666392d373630622d616134622d646637666130303666656261', '\x', '\x6a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d20616e6e', '\x706175736564', '\x2d5148f91efe1c6fc5854685027f1163', '\x3e798f9b4a0b1574071ce43f18039601', 18, 6, 2, 18109, 0, 1798233950351, NULL, NULL, NULL, 1113285620386919129, false),
	(7, '\x30316132616631382d383839312d373434632d396562632d396637623266653030383337', '\x', '\x6a77743a68747470733a2f2f6c6f67696e2e6578616d706c652e636f6d20616e6e', '\x72756e6e696e67', '\x2d5148f91efe1c6fc5854685027f1163', '\x8fdc04436ba89c45e8b1dcf140df88bb', 10, 2, 2, 9255, 1, 1798233950355, NULL, NULL, 4145915723841257371, 1113285620386919131, false);

INSERT INTO format_1.triwire_format VALUES
	(1);

INSERT INTO format_1.webhooks OVERRIDING SYSTEM VALUE VALUES
	(1, 2, '\x9f31b89ff02ea09bed6c425dcfda3c9b', '\x7b226964223a2230316132616631382d383061382d373565392d393530372d626666376666636339613130222c227461736b4964223a2230316132616631382d383061382d373565392d393530372d626666383732316131613731222c2275726c223a22687474703a2f2f686f6f6b732e6578616d706c652e636f6d2f78222c22746f6b656e223a22746f6b656e227d', '', 0, true, NULL, NULL);

SELECT pg_catalog.setval('format_1.tasks_number_seq', 7, true);

SELECT pg_catalog.setval('format_1.webhooks_number_seq', 1, true);

ALTER TABLE ONLY format_1.counts
    ADD CONSTRAINT counts_pkey PRIMARY KEY (scope_key, state);

ALTER TABLE ONLY format_1.deletions
    ADD CONSTRAINT deletions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY format_1.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (task, place);

ALTER TABLE ONLY format_1.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (key);

ALTER TABLE ONLY format_1.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (id);

ALTER TABLE ONLY format_1.signals
    ADD CONSTRAINT signals_pkey PRIMARY KEY (key);

ALTER TABLE ONLY format_1.tasks
    ADD CONSTRAINT tasks_id_key UNIQUE (id);

ALTER TABLE ONLY format_1.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (number);

ALTER TABLE ONLY format_1.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (number);

ALTER TABLE ONLY format_1.webhooks
    ADD CONSTRAINT webhooks_task_id_key_key UNIQUE (task, id_key);

CREATE INDEX deletions_by_time ON format_1.deletions USING btree ("time");

CREATE INDEX messages_by_task ON format_1.messages USING btree (task);

CREATE INDEX signals_by_expiry ON format_1.signals USING btree (expires);

CREATE INDEX tasks_by_context ON format_1.tasks USING btree (context_key);

CREATE INDEX tasks_by_due ON format_1.tasks USING btree (due) WHERE (due IS NOT NULL);

CREATE INDEX tasks_by_holder ON format_1.tasks USING btree (holder) WHERE (holder IS NOT NULL);

CREATE INDEX tasks_by_place ON format_1.tasks USING btree (scope_key, state, "time", id);

CREATE INDEX tasks_by_wait ON format_1.tasks USING btree (wait_key) WHERE (wait_key IS NOT NULL);

CREATE INDEX webhooks_behind ON format_1.webhooks USING btree (holder) WHERE behind;

