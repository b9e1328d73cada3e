
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA format_2;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE format_2.counts (
    scope_key bytea NOT NULL,
    state integer NOT NULL,
    tasks bigint NOT NULL
)
WITH (fillfactor='50');

CREATE FUNCTION format_2.add_counts(changes format_2.counts[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO counts
    SELECT scope_key, state, sum(tasks) FROM unnest(changes) GROUP BY 1, 2 HAVING sum(tasks) <> 0 ORDER BY 1, 2
    ON CONFLICT (scope_key, state) DO UPDATE SET tasks = counts.tasks + excluded.tasks;
END $$;

CREATE TABLE format_2.webhooks (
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

CREATE FUNCTION format_2.advance(task_id bytea, webhook bigint, hold bigint, reached bigint) RETURNS SETOF format_2.webhooks
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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

CREATE FUNCTION format_2.announce(sender bigint, lines text[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    FOR line IN 1..cardinality(lines) BY 64 LOOP
        PERFORM pg_notify(current_schema, array_to_string(sender::text || lines[line:line + 63], E'\n'));
    END LOOP;
END $$;

CREATE FUNCTION format_2.append(me bigint, turn bigint, locks bigint[], changes json, logs bytea[], artifacts boolean[]) RETURNS TABLE(outcome text, head bigint[], first_task bytea, made_work boolean)
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_2.begin_lease(me bigint, lease_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM begin_lease(me, lease_ms, 1, '');
END $$;

CREATE FUNCTION format_2.begin_lease(me bigint, lease_ms bigint, my_format integer, my_key_id text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    -- The lock makes an upgrade either come first or see this lease.
    IF (SELECT version FROM triwire_format FOR SHARE) > my_format THEN
        RAISE 'the store has been upgraded to a newer format than this Triwire can use';
    END IF;
    INSERT INTO replicas VALUES (me, now(), now() + lease_ms * interval '1 ms', now(), 0, my_format, my_key_id);
END $$;

CREATE FUNCTION format_2.call_for_work() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_notify(current_schema, 'work');
END $$;

CREATE FUNCTION format_2.claim(me bigint, turn bigint, with_tasks boolean) RETURNS TABLE(head bigint[], task_tenant bytea, task_owner bytea, task_id bytea, task_context bytea, webhook bigint, reached bigint, wait_ms bigint)
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM claim(me, turn, with_tasks, 64);
END $$;

CREATE FUNCTION format_2.claim(me bigint, turn bigint, with_tasks boolean, room bigint) RETURNS TABLE(head bigint[], task_tenant bytea, task_owner bytea, task_id bytea, task_context bytea, webhook bigint, reached bigint, wait_ms bigint)
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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
            SELECT number FROM tasks WHERE due <= now_ms ORDER BY due LIMIT least(most, room)
            FOR NO KEY UPDATE SKIP LOCKED
        )) RETURNING head_of(t), tenant, owner, id, NULL::bytea, NULL::bigint, NULL::bigint, NULL::bigint;
        -- What is due and still here may be locked, or must wait for room, so that is not asked for again at once.
        SELECT greatest(due - now_ms, CASE room WHEN 0 THEN 100 ELSE 5 END) INTO wait_ms
        FROM tasks WHERE due IS NOT NULL ORDER BY due LIMIT 1;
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

CREATE FUNCTION format_2.compact(task_id bytea, seen bigint, extends boolean, new_mark bigint[], new_history bigint[], new_summary bytea, new_notes bytea, new_artifacts bytea, firsts bigint[], lasts bigint[], packs bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    task_number bigint;
BEGIN
    -- A snapshot that a crash takes back is made again.
    PERFORM set_config('synchronous_commit', 'off', true);
    -- This lock holds off a deletion, and no append.
    SELECT number INTO task_number FROM tasks WHERE id = task_id FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    INSERT INTO snapshots AS s VALUES (task_number, new_mark, new_history, new_summary, new_notes, new_artifacts)
    ON CONFLICT (task) DO UPDATE SET mark = new_mark, summary = new_summary, notes = new_notes, artifacts = new_artifacts,
        history = CASE WHEN extends THEN s.history || new_history ELSE new_history END
    WHERE s.mark[1] = seen;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    FOR n IN 1..cardinality(packs) LOOP
        DELETE FROM entries WHERE task = task_number AND place >= firsts[n] AND place < lasts[n];
        UPDATE entries SET json = packs[n] WHERE task = task_number AND place = lasts[n];
    END LOOP;
END $$;

CREATE FUNCTION format_2.contexts_lock() RETURNS integer
    LANGUAGE plpgsql STABLE
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN 'context_counts'::regclass::oid::integer;
END $$;

CREATE FUNCTION format_2.decline(me bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    UPDATE tasks SET holder = NULL, offered = false, due = 0
    WHERE number IN (SELECT number FROM tasks WHERE holder = me AND offered ORDER BY id FOR NO KEY UPDATE);
    PERFORM call_for_work();
END $$;

CREATE FUNCTION format_2.delete_tasks(ids bytea[], scope_keys bytea[]) RETURNS SETOF bytea
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_2.end_lease(replica bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(replica);
    DELETE FROM replicas WHERE id = replica;
    PERFORM release(replica, NULL);
END $$;

CREATE FUNCTION format_2.find_tasks(key bytea, is_context boolean, wanted integer, since bigint, below_time bigint, below_id bytea, most bigint, OUT numbers bigint[], OUT total bigint, OUT looked_through bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    looked_through := 0;
    IF NOT is_context THEN
        SELECT sum(CASE WHEN since IS NULL THEN c.tasks ELSE (
            SELECT count(*) FROM tasks WHERE scope_key = key AND state = c.state AND time >= since
        ) END) INTO total FROM counts c WHERE scope_key = key AND state = coalesce(wanted, state);
        numbers := ARRAY(SELECT number FROM counts c, LATERAL (
            SELECT number, time, id FROM tasks WHERE scope_key = key AND state = c.state
            AND time >= coalesce(since, -9223372036854775807) AND (time, id) < (below_time, below_id)
            ORDER BY time DESC, id DESC LIMIT most + 1
        ) t WHERE scope_key = key AND state = coalesce(wanted, state) ORDER BY time DESC, id DESC LIMIT most + 1);
    ELSIF EXISTS (SELECT FROM context_counts WHERE context_key = key) THEN
        SELECT sum(CASE WHEN since IS NULL THEN c.tasks ELSE (
            SELECT count(*) FROM context_places WHERE context_key = key AND state = c.state AND time >= since
        ) END) INTO total FROM context_counts c WHERE context_key = key AND state = coalesce(wanted, state);
        numbers := ARRAY(SELECT task FROM context_counts c, LATERAL (
            SELECT task, time, id FROM context_places WHERE context_key = key AND state = c.state
            AND time >= coalesce(since, -9223372036854775807) AND (time, id) < (below_time, below_id)
            ORDER BY time DESC, id DESC LIMIT most + 1
        ) t WHERE context_key = key AND state = coalesce(wanted, state) ORDER BY time DESC, id DESC LIMIT most + 1);
    ELSE
        SELECT count(*), count(*) FILTER (WHERE matches),
            array_agg(number ORDER BY time DESC, id DESC) FILTER (WHERE matches AND (time, id) < (below_time, below_id))
        INTO looked_through, total, numbers FROM (
            SELECT number, time, id, state = coalesce(wanted, state) AND time >= coalesce(since, time) AS matches
            FROM tasks WHERE context_key = key
        ) members;
        numbers := coalesce(numbers[:least(most + 1, looked_through)], '{}');
    END IF;
    total := coalesce(total, 0);
END $$;

CREATE FUNCTION format_2.has_room(task_number bigint, key bytea, most bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN (SELECT count(*) FROM webhooks WHERE task = task_number AND id_key <> key) < most;
END $$;

CREATE TABLE format_2.tasks (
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

CREATE FUNCTION format_2.head_of(t format_2.tasks) RETURNS bigint[]
    LANGUAGE sql IMMUTABLE
    RETURN ARRAY[(t).length, ((t).state)::bigint, (t).epoch, (t).size, ((t).activity)::bigint];

CREATE FUNCTION format_2.hold_lease(me bigint, turn bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(me);
    IF NOT EXISTS (SELECT FROM replicas WHERE id = me AND void < turn) THEN
        RAISE 'the lease is lost' USING ERRCODE = 'TW001';
    END IF;
END $$;

CREATE FUNCTION format_2.index_context(key bytea) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(contexts_lock(), 0);
    IF NOT EXISTS (SELECT FROM context_counts WHERE context_key = key) THEN
        WITH placed AS (
            INSERT INTO context_places SELECT number, key, state, time, id FROM tasks WHERE context_key = key
            RETURNING state
        ) INSERT INTO context_counts SELECT key, state, count(*) FROM placed GROUP BY state;
    END IF;
END $$;

CREATE FUNCTION format_2.news(ids bytea[], positions bigint[], most_bytes bigint) RETURNS TABLE(head bigint[], task_id bytea, tail bytea[])
    LANGUAGE plpgsql STABLE
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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

CREATE FUNCTION format_2.put_webhook(task_id bytea, scope bytea, key bytea, config bytea, format text, most bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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

CREATE FUNCTION format_2.read_tasks(numbers bigint[], with_artifacts boolean, messages bigint, with_notes boolean, with_snapshots boolean, page_bytes bigint, most_bytes bigint) RETURNS TABLE(head bigint[], mark bigint[], summary bytea, notes bytea, artifacts bytea, places bigint[], jsons bytea[], task_id bytea, task_context bytea, task_time bigint)
    LANGUAGE plpgsql STABLE
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    t tasks;
    history bigint[];
    start bigint;
    artifacts_start bigint;
    cost bigint := 0;
BEGIN
    FOR n IN 1..cardinality(numbers) LOOP
        SELECT * INTO t FROM tasks WHERE number = numbers[n];
        head := head_of(t);
        task_id := t.id;
        task_context := t.context;
        task_time := t.time;
        SELECT s.mark INTO mark FROM snapshots s WHERE task = t.number AND with_snapshots;
        -- As `Mark::cost`.
        cost := cost + t.size + coalesce(
            mark[3] - mark[2] + mark[4] * (messages > 0)::integer + mark[5] * with_artifacts::integer, 0);
        EXIT WHEN cost > page_bytes AND n > 1;
        summary := NULL;
        notes := NULL;
        artifacts := NULL;
        places := NULL;
        jsons := NULL;
        IF cost > most_bytes THEN
            RETURN NEXT;
            EXIT;
        END IF;

        start := coalesce(mark[1], 0);
        history := '{}';
        IF mark IS NOT NULL THEN
            SELECT s.summary, CASE WHEN with_notes THEN s.notes END, CASE WHEN with_artifacts THEN s.artifacts END,
                s.history[greatest(cardinality(s.history) - messages, 0) + 1:]
            INTO summary, notes, artifacts, history FROM snapshots s WHERE task = t.number;
        END IF;
        artifacts_start := CASE WHEN with_artifacts AND artifacts IS NULL THEN 0 ELSE start END;
        SELECT coalesce(array_agg(place ORDER BY place), '{}'), array_agg(e.json ORDER BY place) INTO places, jsons FROM (
            SELECT place, entries.json FROM entries WHERE task = t.number AND place = ANY (history)
            UNION ALL
            SELECT place, entries.json FROM entries WHERE task = t.number AND place > artifacts_start
            AND CASE WHEN is_artifact THEN with_artifacts ELSE place > start END
        ) e;
        RETURN NEXT;
    END LOOP;
END $$;

CREATE FUNCTION format_2.redeliver(task_id bytea, scope bytea, hook bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_2.release(replica bigint, turn bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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

CREATE FUNCTION format_2.relist(numbers bigint[], skills bytea[], steps bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_2.renew(me bigint, turn bigint, lease_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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

CREATE FUNCTION format_2.replay(task_id bytea, scope bytea, after bigint, most_bytes bigint) RETURNS TABLE(places bigint[], jsons bytea[])
    LANGUAGE plpgsql STABLE
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY SELECT page.* FROM tasks t, LATERAL (
        SELECT array_agg(place ORDER BY place), array_agg(e.json ORDER BY place) FROM (
            SELECT *, sum(octet_length(few.json)) OVER (ORDER BY place) - octet_length(few.json) AS start FROM (
                SELECT place, entries.json FROM entries WHERE task = t.number AND place > after ORDER BY place LIMIT 256
            ) few
        ) e WHERE start < most_bytes
    ) page WHERE id = task_id AND scope_key = scope;
END $$;

CREATE FUNCTION format_2.restore(names bytea[], head bigint[], status_time bigint, start bigint, ends bigint[], logs bytea[], artifacts boolean[], new_wait_key bytea, new_due bigint, message_keys bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_2.restore_webhook(task_id bytea, wanted bigint, key bytea, new_config bytea, new_format text, reached bigint, is_behind boolean, loss bigint[], why bytea) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_2.signal(lock bigint, signal_key bytea, signal_size bigint, signal bytea, keep_ms bigint) RETURNS integer
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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

CREATE FUNCTION format_2.unlist() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO unlisted VALUES (new.number, new.length + new.epoch)
    ON CONFLICT (task) DO UPDATE SET version = excluded.version;
    RETURN NULL;
END $$;

CREATE FUNCTION format_2.unlisted_tasks(most bigint) RETURNS SETOF format_2.tasks
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION format_2.update_contexts(numbers bigint[], keys bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    changes context_counts[];
BEGIN
    PERFORM pg_advisory_xact_lock_shared(contexts_lock(), 0);
    keys := ARRAY(SELECT DISTINCT context_key FROM context_counts WHERE context_key = ANY (keys));
    IF keys = '{}' THEN
        RETURN;
    END IF;
    WITH gone AS (DELETE FROM context_places WHERE task = ANY (numbers) RETURNING context_key, state)
    SELECT array_agg((context_key, state, -1)::context_counts) INTO changes FROM gone;
    WITH placed AS (
        INSERT INTO context_places SELECT number, context_key, state, time, id
        FROM (SELECT * FROM tasks WHERE number = ANY (numbers) OFFSET 0) moved WHERE context_key = ANY (keys)
        RETURNING context_key, state
    ) SELECT changes || array_agg((context_key, state, 1)::context_counts) INTO changes FROM placed;
    INSERT INTO context_counts
    SELECT context_key, state, sum(tasks) FROM unnest(changes) GROUP BY 1, 2 HAVING sum(tasks) <> 0 ORDER BY 1, 2
    ON CONFLICT (context_key, state) DO UPDATE SET tasks = context_counts.tasks + excluded.tasks;

    keys := ARRAY(SELECT context_key FROM context_counts WHERE context_key = ANY (keys) GROUP BY 1 HAVING sum(tasks) = 0);
    -- While other writers are at work, the index of an emptied context stays. It is right, and holds only a digest.
    IF keys <> '{}' AND pg_try_advisory_xact_lock(contexts_lock(), 0) THEN
        DELETE FROM context_counts c WHERE context_key = ANY (keys)
        AND NOT EXISTS (SELECT FROM context_places WHERE context_key = c.context_key);
    END IF;
END $$;

CREATE FUNCTION format_2.upgrade(new_format integer) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    older bigint;
BEGIN
    PERFORM FROM triwire_format FOR UPDATE;
    SELECT count(*) INTO older FROM replicas WHERE format < new_format AND expires >= now();
    IF older = 0 THEN
        -- A replica that was frozen must not renew.
        PERFORM end_lease(id) FROM replicas WHERE format < new_format;
        UPDATE triwire_format SET version = greatest(version, new_format);
    END IF;
    RETURN older;
END $$;

CREATE FUNCTION format_2.void_turn(me bigint, turn bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(me);
    UPDATE replicas SET void = greatest(void, turn) WHERE id = me;
    PERFORM release(me, turn);
END $$;

CREATE FUNCTION format_2.wake(t format_2.tasks, signal_size bigint, signal bytea) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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

CREATE FUNCTION format_2.write_webhook(task_number bigint, key bytea, new_config bytea, new_format text, start bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'format_2'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO webhooks (task, id_key, config, format, cursor) VALUES (task_number, key, new_config, new_format, start)
    ON CONFLICT (task, id_key) DO UPDATE SET config = new_config, format = new_format;
END $$;

CREATE TABLE format_2.backfill (
    below bigint
);

CREATE TABLE format_2.context_counts (
    context_key bytea NOT NULL,
    state integer NOT NULL,
    tasks bigint NOT NULL
)
WITH (fillfactor='50');

CREATE TABLE format_2.context_places (
    task bigint NOT NULL,
    context_key bytea NOT NULL,
    state integer NOT NULL,
    "time" bigint NOT NULL,
    id bytea NOT NULL
);

CREATE TABLE format_2.deletions (
    id bytea NOT NULL,
    "time" timestamp with time zone NOT NULL
);

CREATE TABLE format_2.encryption_keys (
    id text NOT NULL
);

CREATE TABLE format_2.entries (
    task bigint NOT NULL,
    place bigint NOT NULL,
    is_artifact boolean NOT NULL,
    json bytea NOT NULL
);

CREATE TABLE format_2.listings (
    task bigint NOT NULL,
    version bigint NOT NULL,
    status bigint NOT NULL,
    "time" bigint NOT NULL,
    tokens bigint NOT NULL,
    step bigint NOT NULL,
    caller bigint NOT NULL,
    skill bigint NOT NULL,
    agent bigint NOT NULL,
    context bigint NOT NULL,
    skill_name bytea NOT NULL,
    step_name bytea NOT NULL
);

CREATE TABLE format_2.losses (
    webhook bigint NOT NULL,
    after bigint NOT NULL,
    "time" bigint NOT NULL,
    cause bytea NOT NULL
);

CREATE TABLE format_2.messages (
    key bytea NOT NULL,
    task bigint NOT NULL
);

CREATE TABLE format_2.replicas (
    id bigint NOT NULL,
    renewed timestamp with time zone NOT NULL,
    expires timestamp with time zone NOT NULL,
    steady timestamp with time zone NOT NULL,
    void bigint DEFAULT 0 NOT NULL,
    format integer DEFAULT 1 NOT NULL,
    key_id text DEFAULT ''::text NOT NULL
);

CREATE TABLE format_2.signals (
    key bytea NOT NULL,
    expires timestamp with time zone NOT NULL,
    size bigint NOT NULL,
    json bytea NOT NULL
);

CREATE TABLE format_2.snapshots (
    task bigint NOT NULL,
    mark bigint[] NOT NULL,
    history bigint[] NOT NULL,
    summary bytea NOT NULL,
    notes bytea NOT NULL,
    artifacts bytea
);
ALTER TABLE ONLY format_2.snapshots ALTER COLUMN artifacts SET STORAGE EXTERNAL;

ALTER TABLE format_2.tasks ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME format_2.tasks_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE format_2.triwire_format (
    version integer NOT NULL,
    format integer DEFAULT 1 NOT NULL,
    functions integer DEFAULT 1 NOT NULL
);

CREATE TABLE format_2.unlisted (
    task bigint NOT NULL,
    version bigint NOT NULL
);

ALTER TABLE format_2.webhooks ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME format_2.webhooks_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

INSERT INTO format_2.backfill VALUES
	(0);

INSERT INTO format_2.counts VALUES
	('\xf821388f5b25ef3cf8bc1d83c1f427be', 3, 6),
	('\xf821388f5b25ef3cf8bc1d83c1f427be', 6, 2),
	('\xf821388f5b25ef3cf8bc1d83c1f427be', 2, 4);

INSERT INTO format_2.encryption_keys VALUES
	('a55da27dcd331e95');

INSERT INTO format_2.entries VALUES
	(1, 1, false, '\x7b2263726561746564223a7b226964223a2230316132636465632d643664332d373030302d623239652d616566366566393061626331222c22636f6e746578744964223a22706c61696e2d73747265616d222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3439395a227d2c22686973746f7279223a5b7b226d6573736167654964223a2230316132636465632d643663622d373030302d626636622d306634326534316261353638222c22636f6e746578744964223a22706c61696e2d73747265616d222c227461736b4964223a2230316132636465632d643664332d373030302d623239652d616566366566393061626331222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a2273747265616d20313030227d5d7d5d7d7d'),
	(1, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3439395a227d7d7d'),
	(1, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a22626561726572222c226e616d65223a22616e6e222c22636c61696d73223a7b7d7d7d7d'),
	(1, 4, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2273747265616d222c226e616d65223a2273747265616d222c227061727473223a5b7b2274657874223a2230303030303030303030303030303030227d5d7d7d7d'),
	(1, 102, true, '\x7b226368756e6b73223a7b226c696b65223a7b226172746966616374223a7b2261727469666163744964223a2273747265616d222c227061727473223a5b7b2274657874223a22227d5d7d2c22617070656e64223a747275657d2c2274657874223a223030303030303030303030303030303130303030303030303030303030303032303030303030303030303030303030333030303030303030303030303030303430303030303030303030303030303035303030303030303030303030303030363030303030303030303030303030303730303030303030303030303030303038303030303030303030303030303030393030303030303030303030303030313030303030303030303030303030303131303030303030303030303030303031323030303030303030303030303030313330303030303030303030303030303134303030303030303030303030303031353030303030303030303030303030313630303030303030303030303030303137303030303030303030303030303031383030303030303030303030303030313930303030303030303030303030303230303030303030303030303030303032313030303030303030303030303030323230303030303030303030303030303233303030303030303030303030303032343030303030303030303030303030323530303030303030303030303030303236303030303030303030303030303032373030303030303030303030303030323830303030303030303030303030303239303030303030303030303030303033303030303030303030303030303030333130303030303030303030303030303332303030303030303030303030303033333030303030303030303030303030333430303030303030303030303030303335303030303030303030303030303033363030303030303030303030303030333730303030303030303030303030303338303030303030303030303030303033393030303030303030303030303030343030303030303030303030303030303431303030303030303030303030303034323030303030303030303030303030343330303030303030303030303030303434303030303030303030303030303034353030303030303030303030303030343630303030303030303030303030303437303030303030303030303030303034383030303030303030303030303030343930303030303030303030303030303530303030303030303030303030303035313030303030303030303030303030353230303030303030303030303030303533303030303030303030303030303035343030303030303030303030303030353530303030303030303030303030303536303030303030303030303030303035373030303030303030303030303030353830303030303030303030303030303539303030303030303030303030303036303030303030303030303030303030363130303030303030303030303030303632303030303030303030303030303036333030303030303030303030303030363430303030303030303030303030303635303030303030303030303030303036363030303030303030303030303030363730303030303030303030303030303638303030303030303030303030303036393030303030303030303030303030373030303030303030303030303030303731303030303030303030303030303037323030303030303030303030303030373330303030303030303030303030303734303030303030303030303030303037353030303030303030303030303030373630303030303030303030303030303737303030303030303030303030303037383030303030303030303030303030373930303030303030303030303030303830303030303030303030303030303038313030303030303030303030303030383230303030303030303030303030303833303030303030303030303030303038343030303030303030303030303030383530303030303030303030303030303836303030303030303030303030303038373030303030303030303030303030383830303030303030303030303030303839303030303030303030303030303039303030303030303030303030303030393130303030303030303030303030303932303030303030303030303030303039333030303030303030303030303030393430303030303030303030303030303935303030303030303030303030303039363030303030303030303030303030393730303030303030303030303030303938222c226c656e67746873223a5b31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31362c31365d7d7d'),
	(1, 103, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2273747265616d222c227061727473223a5b7b2274657874223a2230303030303030303030303030303939227d5d7d2c22617070656e64223a747275652c226c6173744368756e6b223a747275657d7d'),
	(1, 104, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f434f4d504c45544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3531315a227d7d7d'),
	(2, 1, false, '\x7b2263726561746564223a7b226964223a2230316132636465632d643730352d373030302d613435322d336664373932343935316335222c22636f6e746578744964223a22706c61696e2d7374657073222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3534395a227d2c22686973746f7279223a5b7b226d6573736167654964223a2230316132636465632d643666642d373030302d383130622d643035303662346136323230222c22636f6e746578744964223a22706c61696e2d7374657073222c227461736b4964223a2230316132636465632d643730352d373030302d613435322d336664373932343935316335222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a2273746570732033227d5d7d5d7d7d'),
	(2, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3535305a227d7d7d'),
	(2, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a22626561726572222c226e616d65223a22616e6e222c22636c61696d73223a7b7d7d7d7d'),
	(2, 4, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c226d657373616765223a7b226d6573736167654964223a2230316132636465632d643730392d373030302d613230372d636536363238343966643361222c22636f6e746578744964223a22706c61696e2d7374657073222c227461736b4964223a2230316132636465632d643730352d373030302d613435322d336664373932343935316335222c22726f6c65223a22524f4c455f4147454e54222c227061727473223a5b7b2274657874223a22537465702030227d5d7d2c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3535335a227d7d7d'),
	(2, 5, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f66697273742d73746570222c2276616c7565223a7b22656e6473223a7b7d2c227265706f727473223a312c2273636f7065223a22302e30227d7d7d'),
	(2, 6, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f737465702f737465702030222c2276616c7565223a7b22617474656d707473223a312c22626567616e223a313739383735313138303535332c226f72646572223a302c22726573756c74223a302c227374616765223a22646f6e65222c2274696d65223a313739383735313138303535337d7d7d'),
	(2, 7, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c226d657373616765223a7b226d6573736167654964223a2230316132636465632d643730392d373030312d386136342d616234346231333164376337222c22636f6e746578744964223a22706c61696e2d7374657073222c227461736b4964223a2230316132636465632d643730352d373030302d613435322d336664373932343935316335222c22726f6c65223a22524f4c455f4147454e54222c227061727473223a5b7b2274657874223a22537465702031227d5d7d2c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3535335a227d7d7d'),
	(2, 8, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f7265706f72742f302e302f30222c2276616c7565223a323533383335363235313531313734313636377d7d'),
	(2, 9, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f737465702f737465702031222c2276616c7565223a7b22617474656d707473223a312c22626567616e223a313739383735313138303535342c226f72646572223a312c22726573756c74223a312c227374616765223a22646f6e65222c2274696d65223a313739383735313138303535397d7d7d'),
	(2, 10, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c226d657373616765223a7b226d6573736167654964223a2230316132636465632d643730662d373030302d393437312d666536633163396338646134222c22636f6e746578744964223a22706c61696e2d7374657073222c227461736b4964223a2230316132636465632d643730352d373030302d613435322d336664373932343935316335222c22726f6c65223a22524f4c455f4147454e54222c227061727473223a5b7b2274657874223a22537465702032227d5d7d2c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3535395a227d7d7d'),
	(2, 11, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f7265706f72742f302e302f31222c2276616c7565223a31383238373038353033323339353338373830337d7d'),
	(2, 12, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f737465702f737465702032222c2276616c7565223a7b22617474656d707473223a312c22626567616e223a313739383735313138303535392c226f72646572223a322c22726573756c74223a322c227374616765223a22646f6e65222c2274696d65223a313739383735313138303536327d7d7d'),
	(2, 13, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2230316132636465632d643731322d373030302d386262352d306639343136373161616163222c227061727473223a5b7b2274657874223a2233227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(2, 14, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f434f4d504c45544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3536325a227d7d7d'),
	(3, 1, false, '\x7b2263726561746564223a7b226964223a2230316132636465632d643733322d373030302d383261342d316665316335623639373131222c22636f6e746578744964223a22706c61696e2d66696c65222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3539345a227d2c22686973746f7279223a5b7b226d6573736167654964223a2230316132636465632d643732612d373030302d623362372d633333343863333231633836222c22636f6e746578744964223a22706c61696e2d66696c65222c227461736b4964223a2230316132636465632d643733322d373030302d383261342d316665316335623639373131222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a2266696c6520333030227d5d7d5d7d7d'),
	(3, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3539345a227d7d7d'),
	(3, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a22626561726572222c226e616d65223a22616e6e222c22636c61696d73223a7b7d7d7d7d'),
	(3, 4, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a2266696c65222c226e616d65223a2266696c65222c227061727473223a5b7b2275726c223a22747269776972652d66696c653a6436333962366336343863636539643137333130393066646165383462306134373537623435663530353038222c2266696c656e616d65223a2266696c652e62696e222c226d6564696154797065223a226170706c69636174696f6e2f6f637465742d73747265616d227d5d7d2c226c6173744368756e6b223a747275657d7d'),
	(3, 5, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f434f4d504c45544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3630355a227d7d7d'),
	(4, 1, false, '\x7b2263726561746564223a7b226964223a2230316132636465632d643736312d373030302d386438632d663336623162313230383938222c22636f6e746578744964223a22706c61696e2d666f726d222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3634315a227d2c22686973746f7279223a5b7b226d6573736167654964223a2230316132636465632d643735362d373030302d396633662d613035336434636161376333222c22636f6e746578744964223a22706c61696e2d666f726d222c227461736b4964223a2230316132636465632d643736312d373030302d386438632d663336623162313230383938222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a22666f726d227d5d7d5d7d7d'),
	(4, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3634315a227d7d7d'),
	(4, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a22626561726572222c226e616d65223a22616e6e222c22636c61696d73223a7b7d7d7d7d'),
	(4, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f66697273742d73746570222c2276616c7565223a7b22656e6473223a7b7d2c227265706f727473223a302c2273636f7065223a22302e30227d7d7d'),
	(4, 5, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f61736b6564222c2276616c7565223a7b226d6573736167654964223a2230316132636465632d643736362d373030312d393036642d356331356333663664633938222c226e616d65223a22737461792f31227d7d7d'),
	(4, 6, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f494e5055545f5245515549524544222c226d657373616765223a7b226d6573736167654964223a2230316132636465632d643736362d373030312d393036642d356331356333663664633938222c22636f6e746578744964223a22706c61696e2d666f726d222c227461736b4964223a2230316132636465632d643736312d373030302d386438632d663336623162313230383938222c22726f6c65223a22524f4c455f4147454e54222c227061727473223a5b7b2274657874223a2257686f2073746179732c20616e6420666f7220686f77206c6f6e673f227d2c7b2264617461223a7b2270726f70657274696573223a7b226e616d65223a7b226465736372697074696f6e223a2257686f20697320636f6d696e672e222c2274797065223a22737472696e67227d2c226e6967687473223a7b226465736372697074696f6e223a22486f77206c6f6e67207468657920737461792e222c22666f726d6174223a2275696e743634222c226d696e696d756d223a312c2274797065223a22696e7465676572227d7d2c227265717569726564223a5b226e616d65222c226e6967687473225d2c227469746c65223a2253746179222c2274797065223a226f626a656374227d2c226d65746164617461223a7b2268747470733a2f2f6769746875622e636f6d2f61326170726f6a6563742f6578706572696d656e74616c2d6578742d737472756374757265642d696e7075742f747265652f6d61696e2f7631223a7b226964223a226164336662356637623138356461346162653733633239383562336133383235222c2274797065223a22696e7075745f736368656d61227d7d2c226d6564696154797065223a226170706c69636174696f6e2f736368656d612b6a736f6e227d5d7d2c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3634375a227d7d7d'),
	(5, 1, false, '\x7b2263726561746564223a7b226964223a2230316132636465632d643739312d373030302d383864352d613762393536366565373738222c22636f6e746578744964223a22706c61696e2d617070726f7665222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3638395a227d2c22686973746f7279223a5b7b226d6573736167654964223a2230316132636465632d643738362d373030302d396664652d336233643837323133376636222c22636f6e746578744964223a22706c61696e2d617070726f7665222c227461736b4964223a2230316132636465632d643739312d373030302d383864352d613762393536366565373738222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a22617070726f76652033303030303030303030303030227d5d7d5d7d7d'),
	(5, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3638395a227d7d7d'),
	(5, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a22626561726572222c226e616d65223a22616e6e222c22636c61696d73223a7b7d7d7d7d'),
	(5, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f66697273742d73746570222c2276616c7565223a7b22656e6473223a7b7d2c227265706f727473223a302c2273636f7065223a22302e30227d7d7d'),
	(5, 5, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f737465702f617070726f76616c222c2276616c7565223a7b22626567616e223a313739383735313138303639332c227374616765223a226c697374656e696e67222c2274696d65223a313739383735313138303639332c22756e74696c223a343739383735313138303639347d7d7d'),
	(5, 6, false, '\x7b2277616974696e67223a7b226b6579223a22747269776972652f73746570732f30316132636465632d643739312d373030302d383864352d613762393536366565373738222c22646561646c696e65223a22323035312d31322d32355432313a30363a32302e3639335a227d7d'),
	(6, 1, false, '\x7b2263726561746564223a7b226964223a2230316132636465632d643762642d373030302d396537662d646364663036386566353236222c22636f6e746578744964223a22706c61696e2d6c697374656e222c22737461747573223a7b227374617465223a225441534b5f53544154455f5355424d4954544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3733335a227d2c22686973746f7279223a5b7b226d6573736167654964223a2230316132636465632d643762322d373030302d393565652d323732336434386161623239222c22636f6e746578744964223a22706c61696e2d6c697374656e222c227461736b4964223a2230316132636465632d643762642d373030302d396537662d646364663036386566353236222c22726f6c65223a22524f4c455f55534552222c227061727473223a5b7b2274657874223a226c697374656e227d5d7d5d7d7d'),
	(6, 2, false, '\x7b22737461747573223a7b22737461747573223a7b227374617465223a225441534b5f53544154455f574f524b494e47222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3733335a227d7d7d'),
	(6, 3, false, '\x7b226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a22626561726572222c226e616d65223a22616e6e222c22636c61696d73223a7b7d7d7d7d'),
	(6, 4, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f66697273742d73746570222c2276616c7565223a7b22656e6473223a7b7d2c227265706f727473223a302c2273636f7065223a22302e30227d7d7d'),
	(6, 5, false, '\x7b2277616974696e67223a7b226b6579223a22747269776972652f73746570732f30316132636465632d643762642d373030302d396537662d646364663036386566353236222c22646561646c696e65223a22323035312d31322d32355432313a30363a32302e3733375a227d7d'),
	(6, 6, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f6d61696c2f696e626f78222c2276616c7565223a7b22706f736974696f6e223a352c2274696d65223a313739383735313138303932372c2276616c7565223a7b22636f6e746578744964223a22706c61696e2d6c697374656e222c226d6573736167654964223a2230316132636465632d643837342d373030302d383864622d363264306566663231666563222c227061727473223a5b7b2274657874223a226561726c79227d5d2c22726f6c65223a22524f4c455f55534552222c227461736b4964223a2230316132636465632d643762642d373030302d396537662d646364663036386566353236227d7d7d7d'),
	(6, 7, false, '\x7b227369676e616c223a6e756c6c7d'),
	(6, 8, false, '\x7b22726573756d6564223a227369676e616c227d'),
	(6, 9, false, '\x7b22636865636b706f696e74223a7b226b6579223a22747269776972652f737465702f747269776972652f696e626f782f302e302f30222c2276616c7565223a7b22626567616e223a302c226f72646572223a302c22726573756c74223a302c227374616765223a22646f6e65222c2274696d65223a313739383735313138303933397d7d7d'),
	(6, 10, true, '\x7b226172746966616374223a7b226172746966616374223a7b2261727469666163744964223a226865617264222c226e616d65223a226865617264222c227061727473223a5b7b2274657874223a226561726c79227d5d7d7d7d'),
	(6, 11, false, '\x7b2277616974696e67223a7b226b6579223a22747269776972652f73746570732f30316132636465632d643762642d373030302d396537662d646364663036386566353236222c22646561646c696e65223a22323035312d31322d32355432313a30363a32302e3933395a227d7d'),
	(7, 1, false, '\x00a55da27dcd331e9549c179ace7f659680247b389288ded7e1538201cca9a8fdef4ca622e438dda28c0ac85d1a2dc95f15cf08a2132e8299010767b6846b356ec3b272f40b8f08b66796f788f984e81a3c3f5567d6bba19b8a774524ea7114ba41ffd8cfc810fb5efd894264545b7dd8b2e845c3edf48566e7129afe64fdd4345e6ee78cea970bf3b0f97923275d658aff0a7e01d9456de435b208c5f964f117c4e6ed90594ce6e09f9fbb538d12e63e654f1420546df3742d8949556732adcd73071416c691fa41e3ddf3fe2bb69fbfe2c49b38b709d75ec03a9d2b7e46e439e77efccadc18d944ab94f338e7592d9e551fd2dc57cc5a7870ac84b85774ab584edffdb1a5d412dc59fa03934005d2d879ae28d264c9656a40e96f125303d52e564f39a0da72397996e2c1c11b951b2e68661b26e4493e2523110ee0cafc043a1d7f05af5a2b03172e7c1e57ff03099dcc8c7ac07cb43c4c29bb69aefe32e07c7c66ccb6e8d2954a534e883b2ed0961509f73f8493bb9e37548e0fa11b65004baf445f0cf5ee7bafc9b11b53ac565'),
	(7, 2, false, '\x00a55da27dcd331e95b0020bc5f7ae04f85a05478ad2d7e1aef7c7cdc8c68150893bdd39dad2dd188e55df888e81c13b95ae4c1840b8d1c8ec100d70e4c467134256e9bf084e26b8a9e591f1fcf0a9b48a87f498ec0713b6d36b1c1956588f1ff982de8e54cd08743012bc425c01910e1f244b949135e979f7c467dbecff5af6194b1b41'),
	(7, 3, false, '\x00a55da27dcd331e95f9ed4da49ed6e6f90ccf8f97559ca056059f03f5d4ddbff7e99a0436355f6a43f4d3f1271bae0f76ad267082ece20ebda2578d59fe2ae2080d8fb0c110262ce29a0e9f878caa3851ad12c14d57d2df131d218957bee292199be2c80ff438210907'),
	(7, 4, true, '\x00a55da27dcd331e953ea8de072ad384df43fba7fd56099d9858e285c2480b067a5d947526e70fac7fb2cc5127732b8faa7ecd73ff9c07581db9737f0fc1b14c0e6cc7875f6fe863bfc3a27d976d6b84382d65c8ba3a5545633e09d7e7a965defa05b837b59f058bf05519e5a2e99172e6feb1254705a891791a01d0cea9e3551e76977df70d5d05e94c7415c4c79d06'),
	(7, 102, true, '\x00a55da27dcd331e9503ec5c90ac93b7dc480f1c4817502482f48eb7de0cba6e7adb9514a980d1e07afe16ed9c1e72c0411d99795b04c06c75ee7fc400984bd447498d1a641e2f313f3f3e699595d1fbebfecbd37d0616d59137c49bf07b23e392a2db6158f73b989d0977e8a91b2e29d35fe1fe6978e00eacae966361704c39602766b86d1c66d86372e618f5ae8182239cdad5a2f74da2b918b01aa788722c1a5597fa2db72b89af809447033d7b9fcfd329a2e2332d454af85d57840927bfda24d952cd8bb466def75d3ed1dab524fa7c00474120fc2432cf9d0de1e7f73d233d82262d64727494de8be9a6a6228367f312ebed74cfdc26beed7ae3d665f12462e8c037f891ef62cf8180311d7afdfe3d83c1dd1573ac39b48cf0b9a244679fe589d762e522e95443bc89fa73e4a9b8b2c7024a8f1ee6a70d57a0ded55f84ce64fa48b8741a83a5785b4db43932d070111b455770fca1b3681596fd4b03c9260d71b5da8154670d60b99b2827bb7d0062af3ba51ed7b3b7bf9de74ab55712acf206c2028d5b1344a03236161434c588a62be1c62fc8e13e3c177930b6a50bde70f7cb5fae3b38285d77927bb295fcaa0483a2124660bc88d9e90e05dbdbb5c7178b6d0bfb0704ba5fbed768af89c9ce89fae5be24384a60cd203e4332aff9020e2c51dfd8599ecdd615e4c8391502af10f4062dc43e1be8c4bb48c182b745ad66f2590217454f91b3e7022cc24861aa9370d64056a7bcb460b35db77de236dbadea19173d3158a9e14e422a84b8627307e359cfb2c96a641c4edc26937c96b5a4f72513bf4ada6e6d13dd516753a1745304af125f7f24e5ced65101e0afcc4099e8030102f04ecb96446816d39383343a756873f1dd62b408952b448797fe3cc0f6bc1bcf020dff5c7ce7f8cadf7f3c45362af4d73f8a41e91e2af8bf1767b99842d2d3b6ade7d8cc21ec44e36ffb2597dcf3c5788742d1298d4a45ddf3975c032fc7ff3049afdf0297af686fccae828c64689a9d1941be8c4ebed629e4c916080597bce1918d12a73391393b01ee123a8763b263213f46fee9026e32b84cd4359f6d6ee3d92f105cffa3d9fbf09f019ec0ccaba2dbd575b446e76efc6aacddea8a0e13fe8aaecaa99da5dfa685f28cdaee1975c0dbeecb3777819de756ab524aa7f180cb0f9c8c3ba79196421e15183f1f0ccfa3a12b1bcc40e741c7002915fc9fe3c448777b4e60b5ef8df1547bb10ccb3e26302ab6321dbbaeb33d8c4c6ef94cb35be61db76577d41631f1a40e38b616ba974e6df265fdb1c58a87f4f85d132e1bcca99b6eb170bf21582a23f3e4f51d228d86bc39551c28f94169ec535c99992457fd765f8c1be52864a33af2a3cd0d16b366425cf8f88b80ad0cef4cd8c659223a10ccbbaffeda5a37a2d673b8f959bbfedab37330c9e2ff769fc46e7b24b0295d9da8e6bffecb33c47e64bb9668ad07df58222561b3f2af49cfa929b277287f63d7afe76a9fa1394a031b84c49266919e9d9924321925bab1cce978efc1255766cb75853a5c87abe03c4119cdfa9421cb96e2a73c2044203208e92bd082137f5b577d306393704bbb8b105e8a48bf4b78d29a7189892e1d9b538561edcf274e6a89b98f505d76af0889fd3397b22664918a42e3a161b859f69a1cbfc6613f21f68d673e44b62e38a6e9bd5623f324d0ff23d0d372e233a398a396912dc917d6d4163a40810186a1a4eee84d4be7546def2489600890bdc4c80380632c83f2986ef12cd9089adcbc4f4293cb23a3cefce8557dea7e5321ef9efdcfcb65d5eb7e72f39ae3b84fe253f56ceda03c18ebed13b172a21221f42c20446c821a8769267fecb1994afc4a4b6c712f6dcc27c912b49e26922439be53ca3d2edac15239d422b522df640168f3617363f5e67058771f7f156b3b6d59a9de70219bc1a801f9446f85549d16b8c15b748014dc4087dd85302831b86c335e2dc85dc2cfa98be475e1112c3b06bfb28e7135651dc3422754c7aec1fc2be055479d81e6c09c70a4c755245323eb3e0f52caf949035da3f426897df5467fde1ba5132cf550222fd1a28509c356bec4efe1f3e7b8d338c0d40dac1e10b9f750b59b8d8208a7b920ba293e27ad91d6dc19a7000c5f1186a6968a485dc85f7390d1d2fa9eca78ba4b06640889bc2ffadb91ef014bdb1226d0513c7c3755a4c0d4e30a9fa140025d9358870cf861eb7844309839fd2d65cbeacb5105206b1c5d5f4de5e1a5a8be3369a2daa915f318ff4b2150fe56d71b0ad7e9b065030fb172e1e7c086d8950c2585322691dfab7241ee00e5e9030279fd1dc9ed6ed6bcd5e66547e4c79906abef6b6908b8bdfe157d79406eeb79992972b5313177431f800c452c9ba77e1d71300104f240518d1597b5294c059eaa8df226d93e428e96056be11e01371f2e2f08acf4259d7c77ae15cf85ea3c622483cace360b53ee25f3fbcc35e8af22ce378fea1cdab93c9762bb869724ac6f3226d19e0aa71d869c9e320837905e401b69a5d32181990d956b42005cf957f6d337cb60bd173ea8718bd8c25c3302dd4ede191e6f0f26653526c88a70d8760c98f951b5e9717fcc78ed274ad88d6ed50f5ec8464c71f23189f61bc9ac89a3547762c483d826fb1c8aed316d5ea2da246b04449f2eb4326b147215f753a2ae2c6c29e1b3ef33681e7b99be1a510ca08f2ab1dbf87a4989e8eb4d0e3b5e05611eee72dcdeed741320c709f486cf9a8a0af14b1aa15ad5b706813c36b1724bb507dfde554fae8f89b795d1cb8390afe63a294e22cd9c709e4cb5a447d951f19a26ba3d39ec7fa81b1ed69ca4c9a04e2997e2cf'),
	(7, 103, true, '\x00a55da27dcd331e95df6c1e14b25a37cd9bc59e9492988c056c6d5622e917963e33eabb956b507dbea76f723b810f45fc8cee83fb085df8ee5ec73a7be56f4944723288aa658a8f2de9106f4d16fd718883150e1e1d64191ddc83f1058803d66e6721d5638572f50f3bb44eb1dbdad98c644e2eddedb206bbd30370abeac33638929462bb3e1b9325d27009656f5fee51f0e07a50ab4a3fc96feaab5ba29b'),
	(7, 104, false, '\x00a55da27dcd331e957c63ef1987907dce69303111415f18ea0ab656468f3c96fdec083595a48ca14009efea7c5e89175c3106a4b4d88cc1dd18622d94157da4cc0420ad8db6f072ed0e34edcc2b97d169e0a30513aef4eeef54ea0b75fd799d8c276fec9905c053f821bead7ae4da22dea31e9a95af4a019c6a101d144c5c6b2e59fe01268d'),
	(8, 1, false, '\x00a55da27dcd331e9553e3057bdae0f62dbc72ddc7bd342dc56f3f32d7d94b23c783c6fcc77e09e699ab6aa35971d805c2bc31edc5ccffbfee4c9e63dc2eb9819e9ed8dd5d40d6e3b772caae93dbaa381d39a36aa42a4c4c8fb84c79d3614a0d3d233afb54c9addde2c655361fd8a1226dd8e9b9837943dd78de35907625b4a330f20c0011648abfd1775e6a7b62df1b5e35aa6ca8340b27202683096d7094b74d714943ad8d0b9d6aa934714a39af3e56b79320a74da360d8b9e73e6f2315b488c71908745d6cb80442e53de0fadc541fead57991e44706bb1239df7afe4e7d1d50781af65709dd9e1d9dca9b142612f5a45f8aa873d5ac58ee42bb897822c6ef7e46b1f5b56042e4cb7e0cc0adb817222ce18d00b12f939bacba8ebc5bcd5cb934c78da712602ab63d0a8f317d0d5b1bed202fbdea587cb7a0cff889da030d321cb19d876586ece0b829379cd78c2f9093f0898cc39d19a8384401c94718927a27516ede3c464f0d73805ed66866cd597810d1050b0a98efd1bbac5f1d5373a3021f08a4f0d6cf4f20'),
	(8, 2, false, '\x00a55da27dcd331e953e9f00f69f86a8590557db701c2bcbe5be60efea5af9777ec7a68cac7d05b721757aa1db895d5e570ed07490ad0ae4b9d55c0e9601a9caf260c7ee3af4ca4173b76504d78f877b5e07ad4d5bd4a42a4049dc858e00cff9bc168611767f03368678d6d6a43e13882bfd93190d97b838c96d67eaf914bbfbdcc19c6f'),
	(8, 3, false, '\x00a55da27dcd331e957a250b869f83470b62cf98701e42dfd729ed9d0fe6956f1e703684c400a1cf176958c0247235fbb9bb649b4ceb0bb3cb401e240097ed98dcea8fdaf8e96524d16d2c46524bcb839817acca68e23f2c6be2f038c2a119faa7324f117eb663541452'),
	(8, 4, false, '\x00a55da27dcd331e9504b51ac57be500712287b749fe2f34b20c05131ddaa8454178021706ed6d845f8f49d31c3f1444901700ee653c5360d90bebb233415bab340f3cd5337686fa49f255d5e647434d52a7081123f97830d5b4da17276fe072a3cb31c4d537061b3c053b1acf4e16697c613a4bc736b4e0e1f0a6cc7630344b79e9a9532e8fd0291377fbb5de32d45b2f26ccb3f409b3515e3629ab59a9a6c33a285ac50347e687c1c7b140a6b71a245c120da11d0e3f9a4e6a5a4ef16369b675334e0c4e0dbffd62f093831201781c9cdc51b120f7116a942c33e3a7feee20cb029ae69ec7d20f947b9d982d2788e0e3ac93fb013f79567c34485dd315b5e6870527bc01c573f825109cb9a433e68f4996a017fd8ac095100b1a255f478d9f13029f8fe5af5c882ff7b933eb1fcc60d8a7b951504fb3327d112c350fd1'),
	(8, 5, false, '\x00a55da27dcd331e95d7771285031ad2e1a78df17dccf4382a03fc0ad5da8cbbda87a947b55f3b9c2232b51ae19a0782307b39eef1deadb13ea6300b5fad1e61d161bec7826180e1abb2cfcf480aa002a9aa59584dd9c3da4c7a5da6f601c1238268147fe476d011264ff737cfe25853c5f99baffeb49a72fb2a240fc2e86eb26a3f'),
	(8, 6, false, '\x00a55da27dcd331e95dcb32da774be76d0dd56840887787f14944763bcb40d30031e07cecb99ade7064599837c2e5a73434f65692a112aef2b87e29b8ba8dd226df83ab9cb5c4f9a39a41818e5abfcafbf6d3c9d6bf3d482e031f0f2ecf5006ed8ae9e78c331ba2c1c5f47a8e65dd8d81c9348fd3e9e338dc8f0822f86b3850eb4ea82c179651918a364c1af7e277b495a14a81d832c64012c7a349e296a1ebaceac4664cc77073bd53859c98ef801e402bf3fc5995e9ebb23a273'),
	(8, 7, false, '\x00a55da27dcd331e9577da2dc0f8824b4b94471f0cd8cd695cf4cba5731b949ab9a64548d0c3d5e5310548c32ae4f279fdfd5e9a247a9dd6ca462a8d5205173de6b5d702bd8213e3199edad05c45dbd07d0c406eecfd3d5f518c8760851f48160a83243984b51a35ff8c735890c52ae5b345286109f9d8541d3eac86e649f4a4ae070bd425fa57c74496be1f04095a7499feae59ce7af1d0036a97d51433e18e2bfa2f13600d633fa42df0af2e4feb8824658d01038b599804f72d06de91cf4addffdc1c8e271a478f7282b6a96191cac2a4fb88b440f8db59b81a1599647619fa898de4e348366b9038fe1fd3592e4aaff794b579b51d31f4d4cdebac8d23a9a150841831b45f3e460cd83f429f6129b62d981dca7103fde345f13d452e2710987aad81fa1018eefaeb5c57325e573507b868842d2ea8f847226396817c'),
	(8, 8, false, '\x00a55da27dcd331e95e492735e6848ce60dcf2ecfa58f6e201253478d19279447e25630f27a681979087431750ba6c0d3cd0606238eb84d8cdb9a8f917533210e944119e5414988a2e09fabd3ee283bd70de180e8a8504ef3d3af1e517b7c3ac442aefda1b3ef75f45bf74270d69c08dd006'),
	(8, 9, false, '\x00a55da27dcd331e95baf2d7d3b757a0e87591eccc7acf69002f339eed80337f1c6df5f5165ddc58985bbf008f08aad0833385ef13872563cdb9b9fd99a74a3f592d23c5b334a12fe98a2da6892228b25760d780328e2985c8e20ea363072c4e4f034406d4f6b37dc4d6aabd0b3ea357862bdc3b94ec2aa4543dae8fb81381e25811c99034e54bd53cd829487fbeba046b1172941296b9a9ffbdecb301e7e4720322b9dc81173f005f1c27ed2cb14146200a2d3738ef862c7b6cb9'),
	(8, 10, false, '\x00a55da27dcd331e9502e8a8576181e2ffbd6ebdfa193f8d4381428e6b6af74c167b2b2c530ca7f0483518954f685045a499661b5b98d237b0f70f79d33ce4626a705f44467867b378a2e64b2a5ebdb7e0fb6b35bc1d31fb71a2db27fc76ad3ac4717755657201c3391f3d030593add5a5aedc2b24549f74a3b11620b852875c79aabcab0ea95e5ea23deb7f28244fc6597c7681c869ed4916ddcb03f255a35358fa60610e3db0ffa94938e2e6454ab2f481d73a45ef54b2043aceb119b2f0b3d6ee1ce6d298e3b9a6f748a99aba67a2c84987943c79bd0ea7b732802dd184abe6a2dae81d6e72b64d516cab0f8d84e5b59286407d65dcd012738a8dd58e96b9998f272903f851fb38e5e50824ed5bfd746bd6c1b369c271da2b5a663af07b128d173c1c370faacdcbbf548e4bad9e4bbc15a9c4dd3f29ac2f61b98a7a6b'),
	(8, 11, false, '\x00a55da27dcd331e95002b7363e522b4cfbe51232719f7042698e8b96a9711eabe271a1ddd28c9528c8cb24776fc1f4b291428a970eb80a542d86f483c14403a2e571c292d0583dbdce79adc0c857e3f5b06b9a1fee91fdc99e0df5f4c6d18f9718b2ac09cb534e3b5cf99b5efea1e9758f390'),
	(8, 12, false, '\x00a55da27dcd331e95bf495710b465abc9106eee1575115eaab66a49a7363427c1c5bd4ad26ad5431cef88cefc596ad5e0f194e448f9da35f491bd6b4a3e675ac002c615b4c52eeb3cc7eea6e074b0111c6877694ff71796c7bf859b4d57f3bb9490f62554463a6a1b8b5807a0cac3467e8b1bf0a8405fdb0374705db15382bb42c350590234a49eba62ceea4c33a69e080d97cfa521d91677ab3c670b3a99ab1cb5dcf6ac2f9aace245d4538f9c2cfadf7552bbd1c992434eb9a3'),
	(8, 13, true, '\x00a55da27dcd331e953fac1b7db6443597c35c9b8c581ce974440e571fc33d574b028dde50742a0d1d1518d46cdfcf9c3925ec9a823ef551b0a1609c57552ff0aba0f5574426b7d0025d1aef380491ef7cf1e5b6a52b682a03edbb671877921ba9300ef397a9f2c4a1e321a59559d323e72fc7e84b2c1a7c127601b4b4186e8508bc957ed384365a4d1de52e585aa5c33c43c52f05063893da47fa9755592834'),
	(8, 14, false, '\x00a55da27dcd331e95d41455a425d9cfcad81558f70a8161f2e285cd55b2a6be9fad24edd1733d8384a10d1ab39401fd91dda44ff8e658b9477f69ed7540bc5f916aefe926c1bc9c4ee92d4253fe8e6564c7c8aa976b58793bbd709f53afeb97b426dc8fb2b2207993714ddeaa5ef2efe4989e9010b4241d8e1e2b0bd37037a49edc5cdc61ab'),
	(9, 1, false, '\x00a55da27dcd331e95eac0bbdc99640bcb36a8268db4036a6fa74c8a68c798a853a2ae50d0b44403b32696e7358ec8fa853d3c66a916712f78a1292f966af896f0a7e9eb8aac202f2c6372425145e0a394826efc73f13eee80e664f372d60b66c7cb74d98ef64632dc99ad80f1a24af34c5f7defccea58d24fe3b2a2ff64c14dccaccb252bb3d69b046800a8e755cd49edf57ea83f6c5c742e3e2730380cdc2ef10636a2f5964808178569adf0134b89c3597e0a119bb19fe03ec571dd493e2ed9b10ee56a6f6c8619c01153d310a7694e24f40011310956209e648fe485d286ee9366cb6b8bcefd9be914d63e84a5e531db75647fc9c1233bb930d77f51e744dc80ae2598e384b566b9c3e8abb89e0c1aa2052344f1bc69500cd3c9eb796533e2d3ef5014801eb8ca53827cae8ed6c853206dad844e7d7ff6c1831bb082112ced9d7a9d273b7b21076ff62b7e1629da9bc97ce2afdc282373e1bf706f10ae9ae84a46b85f57e6a23158a58ece90b33db3038401a07e8c9c3f00e10b010fd347230ac4fe25a7d4144e'),
	(9, 2, false, '\x00a55da27dcd331e9509d422e44e204bdf9a5131683e5a9cbbdfe2b1edd062d4b07dba8589c252c41d1fbbf7462fda7ff5caa61848df0ed0f059d77059b9e9f8234435149a69171b3ec3bc2d351adda0ace2297ed44754996f55037d3157d130431a79aee39518241ce5474f7b98fd0104fcc45d909477c899d83b852426ddb5aa01bafa'),
	(9, 3, false, '\x00a55da27dcd331e95aebdb58497d20ce890c6ebb7b339bf13f3fe987daf2bca83f1772f380122f58440e216ad0c6841b0c48389fa2255bcbe5607ddc1fe04a62e36d17c2b642b9c2a98ebc2b91ab57fadd2a5f353eb49d41d3c1b14f6733ddb473a7ab408befcf0e088'),
	(9, 4, true, '\x00a55da27dcd331e952165e0b6b1db38d79abb148f019d844d347a22ed019ad9273db3d51898cdf13f1511d13e3c42c89a8b13c088a9af9b0e833a6876db83dba989e67af55b872c863516aa41e9097764492bac157ee8e8cfa3f5c0e05aa33a1bee7b81f8f460adbe2b8f2b812c1bc5c961f8f0749a9819d78340c89d721645943868e8ad55f22e39d00ae865c56c804b87fb6df5c22e4fcd78fd99a545b096967969eb379d0b534c7a6816f55a98358f55d45cc0912e0bf097556b387ef07b4ed81c9192ce7b99b1f2f97f4075de23d6f8e0a6db666fb523c7cd6e01742808045b8a02f2b167d737844a49a3fff0375a344bb7cf00a858aaa01b1da2cab143ac99'),
	(9, 5, false, '\x00a55da27dcd331e957bc785039788695c9e0590b6939297ed9d844d7d172e985f5e1ad3ccfe448d312de8a1ccb4258a19f97f2f00d6e0546e5ecf9eb10b97fbb9ec8426f060f68a97be24d0176990d3b7a35ce8c09e78d86c3afc9ff557257c71806f7ce28c7fed86b9479eef9434eab21769075e66f85629ee2004510b5299049cdb120272'),
	(10, 1, false, '\x00a55da27dcd331e95abb15399b9f28b3f7a8c7bfec25e9e85a8b6e24200e6406660f9a68d26b2dd297fdddbd224ca4bbd201db8288e1c0b4954632b9bc2e254ced453ff0d0e021adf81d5cd27568a32082c76b8875dc00c351777fd79dc8abcc5ddf1cedc62709ea03d15eaef2952f1ce1e2cffd6d07f5aa8a7b334fa7a6f44ee48bc5a6e3180dba8bd8fb22b84b5c7fa3b521ed3130011c662cf1ab2e9aa0cf0156e801cc1f1c225d49ccf9562c46565d7d54bedb7b046d6f4a50a6a355104de608f1ca1151c0f353fa0cde5430a1561a6bd2f8bc6f1faba244dc650b45a31b0166d8dcbdb4a40c7e01503f59fd749fa0fe8a94f2d9b7ece7bb1d13988e26b653ca1eccc09cac40a78168a753c79314dbfa032991b15cc7ff124ac326f8e79a52cc2494d58b6e672a4a1ecfb2ca891a84372d5e325a490cd64ca9d9e80a829b765299c3be5858cbf0a2a4d66f19c510fa765b9d292b000a2813852f9c86d10add28f37e84e46eb74aca4e36a7291f957ae10fa712f163f67aedac1c2ca35d5082f71091b'),
	(10, 2, false, '\x00a55da27dcd331e95be6253fe6bdd33822944180c38a027ee4491e3b7393667bc181643670ca223a6d25c5ade229376645a44afb41076be98ef3270553e1508ebfb7681e6a1c3d035e320d98ac441f861e87d50e6c6851310d9c1cc1296c30c0071faeb23cd4fbf18e33c28bbe0dd7d1f7cddab42e219eb63cd1eb305a8499422f6d375'),
	(10, 3, false, '\x00a55da27dcd331e955a9133b8f363d8e96107b226e3d24b0912e0d155297cd7718ab429525b5ce53ec72397944f6283e7faa326699f08ccb29a605bbd410c3d24afbbec5710aa00e25ca5843a41980b4457e7c2d1af1ff0aa18bd0168d813116802d07c27941c0f4a56'),
	(10, 4, false, '\x00a55da27dcd331e95855629cf1ee2c586e1ba02a04988264aed5463ddb89074a313c59364d73a0330964a162dc080d090e4a474a74017e0967b2c9b4296e2f4b91a7a6c1f7b9f98c3b5fcbe11836167fe73bb31318a47bd5165e388ddd63f794946113a9675b4507e2902d01f6001688ae8f7311227b33d34bef87b93e99aadd516'),
	(10, 5, false, '\x00a55da27dcd331e95bc9bd6b9cce8e6cc4ef7d1475233e9fd370a9d713b9e44d089e8f8c6008e043442ee63b5cb6935dfcd24c8c402c4ff730621e16620e67a6f2ebcab32d3935a198125b5d5d440bf2f44e960d8d9a43b40cb6cdf00575504aa1ebc74fe6d520f35c99c94dd3f8c90ac88ea64926e976a1b62971d84c81a7cd24557609a162f1b9d3c2d4957f0b591611398605cddb18fa1168d70'),
	(10, 6, false, '\x00a55da27dcd331e9552e9babc111a8f89b6c549b06b3c88f3c525f68a9bafbbb3a341e8aad454f1ba7503b5ce106bdbd9e860e282f06456abd047083b0f1075178ac80059523c0844dca02349148186ef1fd909fb8c32e9d19f7748d42c04ed4ba0227f63083b14434c2094445dfe7bbfc552f7cdbe8766ad24423c44ce4548871d6d8473962cb6f60db0e8f42afcb09e8c48c114205aefacab318e2116ce97cec043e47896e5f1edc93f82910a91521b8249a161003985b665b89bb411657be8b38d02db739241c0fd0a2d434edb6ba879f44aa8c1cebb2868f67facb5a25c02204274299fe6bb2b5599d8ebaaa1290afc1f938b3b83160a7b8ba479a630b2fcfab841cc78f6d0f80ea76563a3838d5af6222bc5e20c2abd3174a29d79e5648297336151c85d54c315451ef38be14feaef02133d966eece07a4713220fc4e12231e8ea213bc8e8cc955b9cab3d09acf4e71e2cfc62fda76982733864ffc980b9fd2656e25c98deb9ec8f2cd6a18a89aca8e89d47d4b8320cbd491aa42df45f3bfe28fa3259a6fd132902f20adfd5f79bb4ce3ffcdc584613a94fa38c1566f55d1d3ae803ad56533968e80ff1d67fe1ade08723f93b062119e5d83ea8c7eea96eb784c424e2595a5f9594b052491e567dbd2d592c9914ee19310016127381fca24553cb28c573b986670aa8e8219e520189cf86199fd683ea2a75e9ed3096ad0d9b6626a35e38a7f96c85c13b80fbda51d341706d2b2bbac0d53b00c16391d3c52378078f55d930e8695cd8c0689277d861bd6ecbf7d7e95d5a3a2a52ebb25c9a3fd7f6666454c5f72f3e71588cd633ccba38d7148fd762881e7fa647de92c964c74b63abc2fc66b659f970d18b1551e71bc6a98ec4d7858f9ee7651c9096a48d0f6d0a59285385366f221215429738aab0efcb8bda573b54c1a5407e65a919d7919db7db463cc6c951620ea85942c616f6322e1dba461e8e1a1f551bcedb7f48f603e159096d645d1e906c0eb46b938e205151c4f14bf75e4b22928c8c58f3a1b8d085afcb96bdce6b4108e76ae05980711fe3e4038a2751018744d5eb53e3167f1a106a34278f'),
	(11, 1, false, '\x00a55da27dcd331e95cd7fb3c0f66a171d3e2d4c2f7081f4106290919f88092da5ced3f6f1c0808c4666e4b9e1e53c8eec356a8644e8b5c0e6a1351f0f27f55f9e3001f82ccfbb3abe3f3c90e25cce49bd0d86d23db89106569e3183341670d959c12e232b4eb103e4e32ff4adccba43cd4548256736669d2ff12e3f4535c76fd308ad5c38643261f1e6da399271606c6574bde2a400bbae2732a666041daafde31940f60a22c552e7a19f3de87dc5c8951589ed24799be6a6a46bb60fdd9744ca46900063aecbe6e2f8f882f9c809fbbd0e09f6d370cd72edbd3f76bc9bce3d10ddce246eb41ccee19a8d9b619036895b1ef21d521eb9e4f17d11e11b28638cc4b13dabca865443f8e0efd0994fe1dc4f5a23409ec57b0478dae1bd0eaf496f745cddbf0244ef0e6296e55418ec78af20fac2acc77be19ad00843ae1f47e7d2d4e6a66479eabad2ebe524dae4d9622505b88fe2658e7ff08df4d0c3425b745f7325771e4821360680e1bf975469d12c75753333d622b709cc4ca606fc68f4c4d78e91d7961aa326413706d86b7c7cb47d40a05b71fd153df2c63217'),
	(11, 2, false, '\x00a55da27dcd331e95eb7cd9c121ab5c4bb27140611f3d44039d58f10821b13b22776e13ca48ab0647bc94c78ed7bd37c1730c7e14c6b44d047989694fbbddca7904c283c0fa8a58a07826050c9936916ceca9b33c1b282d054ad55169fa5038ffc4adcf24bf2ddfb5a8f13bb363bc1a8706542468da97e5b360414390fc7c855b533114'),
	(11, 3, false, '\x00a55da27dcd331e955e28b02b1a8571a2c8c3f0f3d1f3dc5d01b2e3a232cfdffdd1a0be47da3e344b156db56ca24cecfc54898433223661c4a10eadc0eb7becb38a6e65efad6e4dae5486c448bbf592a35a8bc56b926363f05091114238bde7dfe05a049c8d7bd5d632'),
	(11, 4, false, '\x00a55da27dcd331e95f33f882375fbd7986c630b3743ecc0a25a84081592789528df83295f99387a8d9d67af6ced5f863957288d760daae6cc95b4a615a1219ec13832bfae4cc5af4988f44efe211fd735f089cc3465f7db6a02145582e5e6b65063eb040ab448c420cf70589bf64fa396a729b70ec6e1d1c8e28d4344b951d30177'),
	(11, 5, false, '\x00a55da27dcd331e95e80ba8b450a60d4ce41fb9f3360450ed58f08801231fbcd52c07a58899b6bf26af8929f9156a271ef9efa20138b2fdc3fe913e937937132712fc818034588df2471d5de5150127c6d3ae7b6ad8e42352d9f955704f1d3a58776d4828c18b9b71555c7ee9322561f178fadf180d54a11f995d4bc04019c8ad0e199be387f905eb91673f53b5e9685246a64a0bbcc2d0873c8f28612b995a2999aba81a3c47ecd8cfbdce7cbf6126bc7ef3168886'),
	(11, 6, false, '\x00a55da27dcd331e958f5f6a8ce1a97d2afb9e99b30c937319b17dbeb064b710b8d6d744bc442debccbeace2bf547adfe677e002943e8b423146bf7e8bba109958e143f45e6e5871a43dfe49e2c9fbac9904c0b1295cc3636f71128b7879af1eaa5ff36a802a241e36044c81c3dd4bdc68dd65fe4eb9acd91c3bb9b7f8385e58ebc468c3ba52e5aca118c922eebb151fe72a4122108dc5'),
	(12, 1, false, '\x00a55da27dcd331e95323f5e21198cb6e14f3fe2b76ec2136d3314bcd6b00fe0d6a793792fdda2559dc5d04c062216ec65ea43832a8140c130475d6bdcb6474a1345ac8b6549e1046944ce59b705bfa397d2f5b7e26a72165072e9b81117250913b6032599d6c8efd7209d6e0ece649d204f3bb96b7f4f922be18d345c6829123d53b43a3fa4a9e68e81cd214c175ff5a4c1935263739a325b18d6544fcd187b7c167518cac0e06e976be47047deef0c7ed4dbdd6df1383af07ffdd0cc2ebb29ef51c8f8f681249c8e2bbc192a92da0605f4b52aa05c6333208ba1aa5ee904311da19819255e37ca8f87907556c1dc8c6c85fda24ed45ae2c3cf6267cef3abb4b4e0002d57ba71bd03572a393557b87b6faf5058e0d19605fbe5e0aa686c7bf1148d5294dbd633909bbb8684fe678793d4a6ca2d7b5f8e8bc1a939d1a54e7ef1a3ac3a13f41e96caa131c13dc6ded01c1adb5bcfa31ea657b77353b9673ff4ec9136b16c9da4109bdeaa8943984ca822b56a11a08b999f519c55ba61a94e37748f059e518e0888a95f05a8'),
	(12, 2, false, '\x00a55da27dcd331e9540343017059740240a899a2438f0e2f5420f52b44433951d0126f75921e13e5cf3e409bc27d826d7845b401ee7fab123ca10821021f8e9595abc04e27fd17de98cf6ff70e74b65c747e1c9767745f02fb0563d90f380f708ed032645557bc3ef68987cdeef2b9045e6affa73cc17e70ba19e701b58eb3a90f69185'),
	(12, 3, false, '\x00a55da27dcd331e95823e980c05a4ff310a1cd2c3d4b235ad4e0759ecfc97e00e4f59b139ab76bfacf92cc293d9e317fe3f85765f3c53bfb5a7c2ba385f1379070d7b37edb2cbc6ddf7383cc4431a12a7dd02332353b045973f270434c7114a21d28acdb0452efbfc73'),
	(12, 4, false, '\x00a55da27dcd331e95e8c2227bc7ebe6c4a6bfae107dc94eef0004711dc68415a610f9c47b4f56a2b0ca2a5a6b51546c432a57848bb74f0c786847639aa390507e826bde24da7fc24598cd4fe48b9f42496fde9a42f7301a88db9f0575ce8aa49bb8578cc1090660c00d6f2d7bb802ea5bd09c3ce20cc05e991f0971dfb3eb5f7f55'),
	(12, 5, false, '\x00a55da27dcd331e957faa677a74ee8aec925cc0598f7fb6e414be436ef137639cddc0b5c122f0f1fb3b41de6b7d94663e714c09144db9e05dac5c8106ccebd6926f4bf2aa77ddb5000e38cb741b8fb6cae8d1234145025336f856d08e86d2812cf7e34f643c206a738602725924b11166475075adc512976feab39472e98bfeaa1d94e4f91d7b1a39edf4ac4369d4641c11def4e1a690'),
	(12, 6, false, '\x00a55da27dcd331e95ae5851aaf028a5f0bb0a3f5c4a63f11aff3937911797a1a6a404b79e3dce97e4345a6bde88aad8229cfb8ffd53864505318ce432795ad17f283a36a6ba729a5e7c2a59ce82964166d7ec520f9d7a6e7bda2c44da97f51461ab8155779b8c0617dcd0b524e4cbc2f0274bc66c437235e22b1442c7ae7b4a8f560f3e366d2377c09db77dc6e293480feb0e2fb952b1686ad5f9d3e6d178802c277ff8facada5abff82df88fc9b5583439b8e0b2b74abb6767cdfb3e672287df14ae10782e0cac32d7658b65e306b1c460c0c25dd09c3659fc8f04531e8f7df1d61dc116f91a79a9c951821f1f106a6b4a58eda525ff1c727558784745188b8b2873f9157e9b555072fe753b065f984254714677ef3fbb3a6cd2c4c78bf7c46b446a15b7541cf039664370316cb01a6d677a4615fa6b'),
	(12, 7, false, '\x00a55da27dcd331e95320fff78a595e08f59ebe352ccc983372e3a0e6c38015b8bb07c90e168558d613ee13ee437f8a872d470c95f2dc0b9'),
	(12, 8, false, '\x00a55da27dcd331e95ccf43f4b9a0f69478c5a167fbec57efc02c0132cfb552fcc553106edac1faa0116084c5c8cad38fe44097fab6d725391fc7eeade'),
	(12, 9, false, '\x00a55da27dcd331e958ceabf19799edfd2d3bb37756e59af9100122cd7ca7ffa23a632bbd2b860d831738e2233006020582cf8d08a43be974e81c243fc211b9e6c8ebd2dcec246ddaf1f35235f91e8f4e8e08415475a5fe28ecceefc3ec7e59480efd60a9209640c73c85734a182a4416b13e77c00ac4c3292a266c6b4e1a98c6f02bcbfbda343fba3f03f5631720e582658aa750ba6d3fb1c1b5cccc33552e152d54e51d5982406f4a8dd74f7bd58'),
	(12, 10, true, '\x00a55da27dcd331e95e5e089b1443405dbe77bc67d1fd796f68e50d3b752e04cb8b05ab69e04c08532e2edb82c813478c13053bfd3533c0fbd29eb048a48dee822acd7d617564df2b7316561cd364988537a36fac4316e2006d907c66e0257767734026094fdb417c846deec48ddb7e514543f47b6c24c041ab34e74c1e67539487dd9'),
	(12, 11, false, '\x00a55da27dcd331e95b25c3900a99797d5e306bd98ebf4e14cb575eb18610b0c21402bb13dd310de340328e89b3cb1ed9fd824cf525380751443b8fd1dfdad3e3ea45ec6d8dc6cf760b18f0302225207036698c0598aa387f63dbbaff816d72b3004a7470d00c27b38ea77552796f6c53fed3a79bc2cd29cd841bbcfd299d98f4740b381eb958af0773026440e5c54667a7cf4aef5145c');

INSERT INTO format_2.listings VALUES
	(1, 105, 5, 1798751180511, 0, 0, 2600341306662105445, 0, 0, 8959219466581456185, '\x', '\x'),
	(2, 15, 5, 1798751180562, 0, 0, 2600341306662105445, 0, 0, 1679156807695169795, '\x', '\x'),
	(3, 6, 5, 1798751180605, 0, 0, 2600341306662105445, 0, 0, 8886097569443271027, '\x', '\x'),
	(4, 7, 3, 1798751180647, 0, 0, 2600341306662105445, 0, 0, 590732912308138423, '\x', '\x'),
	(5, 7, 1, 1798751180689, 0, 0, 2600341306662105445, 0, 0, 9176192833463261691, '\x', '\x'),
	(6, 14, 1, 1798751180733, 0, 0, 2600341306662105445, 0, 0, 4562689834792983357, '\x', '\x'),
	(7, 105, 5, 1798751186080, 0, 0, 2600341306662105445, 0, 0, 1085519155665424793, '\x', '\x'),
	(8, 15, 5, 1798751186132, 0, 0, 2600341306662105445, 0, 0, 3844759859167509743, '\x', '\x'),
	(9, 6, 5, 1798751186174, 0, 0, 2600341306662105445, 0, 0, 8606074450086287151, '\x', '\x'),
	(10, 7, 3, 1798751186210, 0, 0, 2600341306662105445, 0, 0, 7893641748966668059, '\x', '\x'),
	(11, 7, 1, 1798751186242, 0, 0, 2600341306662105445, 0, 0, 6731579904303978835, '\x', '\x'),
	(12, 14, 1, 1798751186274, 0, 0, 2600341306662105445, 0, 0, 5848324324303879969, '\x', '\x');

INSERT INTO format_2.messages VALUES
	('\xd085dd4fba0604beadcb863eeabdad70', 1),
	('\xc34bcfc554b874d6c6cd555ac011b199', 2),
	('\x8671c969731a14be430dd856df650e51', 3),
	('\xe400d7a02a8f5bbf44bda906848d9bc8', 4),
	('\x379238d8bd655a7601962045ef1ecdb2', 5),
	('\x1cc3988394a8e575ca0296c1fe881c69', 6),
	('\x157c6e6f98360fcbb1763c78c3389c0a', 6),
	('\x7747a83d8e3b98eb8f09121a061b70d2', 7),
	('\x12a8ce49e646705abb5030b83e681976', 8),
	('\xa56462a7c461454de6b6346921a823ed', 9),
	('\xb96622fc4e1ce1dcd1fecb3f6ff3eff4', 10),
	('\x08ddf57bc7d4482620672064d4bc6339', 11),
	('\x4b1b37e236ef4601ce41dfd8281a6920', 12),
	('\x0eca783b6c3e84fb2f4890ba13bdc0ea', 12);

INSERT INTO format_2.snapshots VALUES
	(1, '{104,40807,640,2038,3532}', '{1}', '\x7b227461736b223a7b226964223a2230316132636465632d643664332d373030302d623239652d616566366566393061626331222c22636f6e746578744964223a22706c61696e2d73747265616d222c22737461747573223a7b227374617465223a225441534b5f53544154455f434f4d504c45544544222c2274696d657374616d70223a22323032362d31322d33315432313a30363a32302e3531315a227d7d2c226d65737361676573223a317d', '\x7b22636865636b706f696e7473223a5b5d2c22696e626f78223a5b5d2c226d657373616765496e646578223a302c226f726967696e223a7b2263616c6c6572223a7b227265616c6d223a22626561726572222c226e616d65223a22616e6e222c22636c61696d73223a7b7d7d7d2c2277616974223a6e756c6c2c227761697473223a302c2277616b65223a6e756c6c2c22726573756d6564223a6e756c6c2c2268616e6465644f766572223a66616c73652c2263726173686573223a302c22717565756564223a66616c73657d', '\x5b7b2261727469666163744964223a2273747265616d222c226e616d65223a2273747265616d222c227061727473223a5b7b2274657874223a2230303030303030303030303030303030303030303030303030303030303030313030303030303030303030303030303230303030303030303030303030303033303030303030303030303030303030343030303030303030303030303030303530303030303030303030303030303036303030303030303030303030303030373030303030303030303030303030303830303030303030303030303030303039303030303030303030303030303031303030303030303030303030303030313130303030303030303030303030303132303030303030303030303030303031333030303030303030303030303030313430303030303030303030303030303135303030303030303030303030303031363030303030303030303030303030313730303030303030303030303030303138303030303030303030303030303031393030303030303030303030303030323030303030303030303030303030303231303030303030303030303030303032323030303030303030303030303030323330303030303030303030303030303234303030303030303030303030303032353030303030303030303030303030323630303030303030303030303030303237303030303030303030303030303032383030303030303030303030303030323930303030303030303030303030303330303030303030303030303030303033313030303030303030303030303030333230303030303030303030303030303333303030303030303030303030303033343030303030303030303030303030333530303030303030303030303030303336303030303030303030303030303033373030303030303030303030303030333830303030303030303030303030303339303030303030303030303030303034303030303030303030303030303030343130303030303030303030303030303432303030303030303030303030303034333030303030303030303030303030343430303030303030303030303030303435303030303030303030303030303034363030303030303030303030303030343730303030303030303030303030303438303030303030303030303030303034393030303030303030303030303030353030303030303030303030303030303531303030303030303030303030303035323030303030303030303030303030353330303030303030303030303030303534303030303030303030303030303035353030303030303030303030303030353630303030303030303030303030303537303030303030303030303030303035383030303030303030303030303030353930303030303030303030303030303630303030303030303030303030303036313030303030303030303030303030363230303030303030303030303030303633303030303030303030303030303036343030303030303030303030303030363530303030303030303030303030303636303030303030303030303030303036373030303030303030303030303030363830303030303030303030303030303639303030303030303030303030303037303030303030303030303030303030373130303030303030303030303030303732303030303030303030303030303037333030303030303030303030303030373430303030303030303030303030303735303030303030303030303030303037363030303030303030303030303030373730303030303030303030303030303738303030303030303030303030303037393030303030303030303030303030383030303030303030303030303030303831303030303030303030303030303038323030303030303030303030303030383330303030303030303030303030303834303030303030303030303030303038353030303030303030303030303030383630303030303030303030303030303837303030303030303030303030303038383030303030303030303030303030383930303030303030303030303030303930303030303030303030303030303039313030303030303030303030303030393230303030303030303030303030303933303030303030303030303030303039343030303030303030303030303030393530303030303030303030303030303936303030303030303030303030303039373030303030303030303030303030393830303030303030303030303030303939227d5d7d5d'),
	(7, '{104,40809,641,2040,3532}', '{1}', '\x00a55da27dcd331e957da52be41dbb614bdf74c057cf62c047392a249b06362c3841f29c9f7eb3e82b59f881c16fcf0dfe57c264fc34cde852814f1f83b5dd7853d1946fc86ee1fcd09a675fc791ba62a133371415059e4cacf57fd057073ff1412dcf4f1701dfcf513415c8649cf7b56b39b48998719b608bf77d4a255ef529f6c77c6ebafe91314ff69c46f163bda8e328ae4c2a474561e4328bb1646d6e7ab6996351aea2ac2bffaa48892728520b052856147129467bbf402aab28e66d99f7752a18af4ab69efb0433091bd4ec8156a39688791c9455ed', '\x00a55da27dcd331e953393c896558cd4cafbdd1a690cfc57cda8d314fd0772f343f882b4b04019fef469fd38be30bc518ff68bbe93f19a3e0e0ad970ccf2464a7533f74285607191ba935322662d5a424d90e81cf0a5a77785284e1b7f90e76e6f7d0fb54968daa77b8e9f174021a47779b4b8e703f857512d97b0a662300fed0453232266ea3826636a4fc35b3cc35c3c2261e1c5166367dba9e6c82f36661a3f8bc1f7cfe569b6c647cc2ce148226072e3b5b5900b540ab8f6b234a15cfebd3c188b54d7fd65c711a521540f3b532f04741a8a2dbb91e8f237062c215954db0e1bacc024c80afe96e714fa5ed5618979b137fcea6b', '\x00a55da27dcd331e95584ecf8a5c5d1f6f9945c11be9db0f3b455ee30ba089cad7d102a225efb93f3ab89ca4e898a93e62a3e957bf8eace3a60ba587f3f82204bbb5c938be0fcddd92efa99b3bb36d3245a1c62e3a46fbcdd28cf3c30d72cb258fd2fe8defaac23413d69936dcae0c89517dc315ef582a59b726ab5fb5242a453cdb62fedf540358ad18f6956fb7eeb2bfda86cfd5cb2ca7f8711760450d587218b308a34502d0013b4365409480a41f50df9c9f4ad8f282e3b83aa7f51de1dafd8f6555e5a5aeec9fd0b9792a4e7197be268bf2ad5708109e55ed4c2100522bc642cfa09ee5a113ba4929ca5a56f6683339afe5625aac1775771f0ad65c4e4e05b78fc31385346d6a8f005bf62b466ad71c374ac03635bc0ece7092c7a328041cc9e24f7ee952228eb0f745214e99a83096137c6baa42ff159b3ce892c55b83e90601bb36322bd6ca0973f95b1c69453bcaaea8cccdb0c03c9c118312ee800ae466fb7b7880ccb27031c8e70fbe57cd240e0a733e335c14d6e90f65570e278e573d2506164bb982d47bea188e4fa69b7f0cfefbc9178d1ecc3c9de4273cf73954a7b15af839d5e72d2cd6797847da0d4c1f4c878d4fb790ef3be312e98e85a85e1ca89de71410f01deac7a2b1aab8306f7cd71dca5c8169c491e4cdde72411dfbbccb976f61f04c96ca86fb8e6a2dcc59d86bd0665d80ce20f75d4a230bfcbbbae85d4a795295cdc382132d2c2562b666fe7895373fd43f94446bc421a8e58769f1c1c21d27bf593674725f6ec400a0485e4d137b50342442c86d8be61662fb49315e4cc0683f24469a112d6b41d2ade1d4333c232bf89a0082fbad0c3ccb61fd6b04845c0c081e45605686c6205fa4bf6698369dead144cf60dff2eaea32ec2cdd0c6698b81011260c6e5e47a4cab0ffadcccdfaf1ffd9a0dced9c1bf5775e13934ca5402be3fde77840fb731e5ce9c5f431f84b8c82a1d7d1565a9278d1b481cb1556008e63d1bcf0c3a7edd06bd7660a9c925ff2beedd7cfd489bfc6c9f4560c6cf8eaa5205d94d7e562a50ddc26936ddfdd25a7250c67233940af6ca3c81d2a3d5712df917019ada462538104c0914a27bce9081260a83c02a969940af6a450b0583b467a803a133822cd224e94ae08cf8fd148bd9112bad40ddd4857ac9591bf1b7c41e00c1e2931587ea6fb000bdb87d9c5ae5c3e05556d91bcccbfeab4c5572d5f9a4a9417d6d0f12d079a92e5028a08582d0cebb81aaddd3c0f13de2f34fdf449f5d0a0217e01f733f66eb67df10d5597e4351b527e7d3711c6cd0d174f41063fb6b25e5604b8a6abb8e9bda26659faf4a6cddce62586de9d55d6128500833d385eac1b47389f1f338eaaeeebf37d61d116159b561caac80463abe2a9ef4e093ab1ae5ec32c651e0ae480422a1e71816917adbbf95114e4d1f4fd95ad6435981ab9fdaf110ea7b5dc411c19d58e55931d2f521cf2e503991f27671917253a78bd3482c2b519911e46cc0c752da722c52ff7ca60cd04bad35c5f02956e216f27709e0b7ae6f0b154a5fb3f17e736dc136a931497cdb6ad8e7a2a2c4190f6c0d451cd3037414c0317766d30870e69c1c761aadb701596bb66888e29761281acfccc1e6bea6fa77895b959b15f943f940b1c6aecbce247077ab78ecf14a37c6413f50359955e37b368ef083cefc97a45de0f5503d8563371b467fb245521fca1bc2787da880cc9f9d4f456318d1f285c44c99ac5c26525d745789ab6f2408d4ac7354c7c745e6371adfb60535efa7d18a3e5a0dbe22c04990193036b7f73d265154e817bc936e541f2f7662bafcfe6aa6dcd90a9641237daa64f50662553597136518dcbc61cb7c189f6e206d2a5b08fc8359b158fd976cb4f48af5c83f334d5e04e76f13e608fb960d8e3e88d9fb559198a39efd99ee3993e70e348ab8d764c42116bd2786bac5a5af29124737065096cf3819a11ded1b929b9668ed041ee3a984ae8e4aabb2fe0ed1847f29d0403a77f56da5cbe37a78a719539db6605b85b5330d68d2848d92b387e5e56ae83a188616ce2c888729b08600c3b149dfc31b741e69da7aaa36c216abb7919fe7ad1419c2019a8486d45990d54832c2f9302486ec4f4cb7576a41cead947757b0594145426da6e54221281e85be992ccb60706e3378796b8de5691f5ea7a499ca5e4018663c06bc83dcb4bdb46d4ca674fe962c56ffe11f3f930306ba2b08eeb36bf266f581fd81911d3fc3e6306dc2a5c29fb4e95ffc042162c75b5fa6303adcb398f4d5513cb1679150aa8dc1af4a12547cd8d5ba9029c3b17fddc25dae71a46e2df8cd40bd0d556feb79fecf6760af9db9fb83f3039b6dd9f395b439103d4aa3bb1fd8652c832ef489748da5d355079709c4144730b4c');

INSERT INTO format_2.tasks OVERRIDING SYSTEM VALUE VALUES
	(1, '\x30316132636465632d643664332d373030302d623239652d616566366566393061626331', '\x', '\x62656172657220616e6e', '\x706c61696e2d73747265616d', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\xf16744634e647895586bb0ef9cd7e6f9', 104, 3, 1, 40807, 0, 1798751180511, NULL, NULL, NULL, 2494450135751682255, false),
	(2, '\x30316132636465632d643730352d373030302d613435322d336664373932343935316335', '\x', '\x62656172657220616e6e', '\x706c61696e2d7374657073', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\x6a600589466d6ca22c6a59e09cceb366', 14, 3, 1, 10036, 0, 1798751180562, NULL, NULL, NULL, 2494450135751682257, false),
	(3, '\x30316132636465632d643733322d373030302d383261342d316665316335623639373131', '\x', '\x62656172657220616e6e', '\x706c61696e2d66696c65', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\x73bc6fba804c82aa05b065d958b9a494', 5, 3, 1, 3082, 0, 1798751180605, NULL, NULL, NULL, 2494450135751682261, false),
	(4, '\x30316132636465632d643736312d373030302d386438632d663336623162313230383938', '\x', '\x62656172657220616e6e', '\x706c61696e2d666f726d', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\x54f3c6e8cfd7995b5644e473a724d2c1', 6, 6, 1, 9665, 0, 1798751180647, NULL, NULL, NULL, 2494450135751682263, false),
	(5, '\x30316132636465632d643739312d373030302d383864352d613762393536366565373738', '\x', '\x62656172657220616e6e', '\x706c61696e2d617070726f7665', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\xc7a7510b30c0789e528c8f353e48d2de', 6, 2, 1, 4545, 2, 1798751180689, '\xb95c91bdb509551417f4b112e3d3a246', 2587151180693, NULL, 2494450135751682265, false),
	(6, '\x30316132636465632d643762642d373030302d396537662d646364663036386566353236', '\x', '\x62656172657220616e6e', '\x706c61696e2d6c697374656e', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\x5ac8e5278187770005af0e09e17e5126', 11, 2, 3, 8309, 2, 1798751180733, '\x812891430b61e702f89089b33a47b789', 2587151180939, NULL, 2494450135751682274, false),
	(7, '\x30316132636465632d656339352d373030302d613135662d306530386137636264393438', '\x', '\x62656172657220616e6e', '\x7365616c65642d73747265616d', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\x75ebb825e01cfa0a9cd0e6b3ec213c36', 104, 3, 1, 40809, 0, 1798751186080, NULL, NULL, NULL, 4164613023229604801, false),
	(8, '\x30316132636465632d656363382d373030302d613761322d656263623437653237343266', '\x', '\x62656172657220616e6e', '\x7365616c65642d7374657073', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\x7b2e419cadc3b84cb031ba73d1b1af38', 14, 3, 1, 10041, 0, 1798751186132, NULL, NULL, NULL, 4164613023229604803, false),
	(9, '\x30316132636465632d656366362d373030302d613864312d316162303463386462643234', '\x', '\x62656172657220616e6e', '\x7365616c65642d66696c65', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\x73a5f5c0ef8826b43d5929cbbb92fe27', 5, 3, 1, 3084, 0, 1798751186174, NULL, NULL, NULL, 4164613023229604807, false),
	(10, '\x30316132636465632d656431642d373030302d393333332d386432656463616130313862', '\x', '\x62656172657220616e6e', '\x7365616c65642d666f726d', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\xe1a5afc8311cc5cb154027019465047b', 6, 6, 1, 9668, 0, 1798751186210, NULL, NULL, NULL, 4164613023229604809, false),
	(11, '\x30316132636465632d656434322d373030302d623835332d333461666136326238336531', '\x', '\x62656172657220616e6e', '\x7365616c65642d617070726f7665', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\xd2f9148b1cd3c77aae2c2f310c927198', 6, 2, 1, 4547, 2, 1798751186242, '\x91ed8941151a18401bca64612351b5e1', 2587151186245, NULL, 4164613023229604811, false),
	(12, '\x30316132636465632d656436322d373030302d623539642d373030396137373738643732', '\x', '\x62656172657220616e6e', '\x7365616c65642d6c697374656e', '\xf821388f5b25ef3cf8bc1d83c1f427be', '\x5b42b5b07db35453001045e7f4d3dd1b', 11, 2, 3, 8312, 2, 1798751186274, '\xf29453744a51fe48bb333fb4eff68098', 2587151186464, NULL, 4164613023229604820, false);

INSERT INTO format_2.triwire_format VALUES
	(2, 2, 4);

SELECT pg_catalog.setval('format_2.tasks_number_seq', 12, true);

SELECT pg_catalog.setval('format_2.webhooks_number_seq', 1, false);

ALTER TABLE ONLY format_2.context_counts
    ADD CONSTRAINT context_counts_pkey PRIMARY KEY (context_key, state);

ALTER TABLE ONLY format_2.context_places
    ADD CONSTRAINT context_places_pkey PRIMARY KEY (task);

ALTER TABLE ONLY format_2.counts
    ADD CONSTRAINT counts_pkey PRIMARY KEY (scope_key, state);

ALTER TABLE ONLY format_2.deletions
    ADD CONSTRAINT deletions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY format_2.encryption_keys
    ADD CONSTRAINT encryption_keys_pkey PRIMARY KEY (id);

ALTER TABLE ONLY format_2.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (task, place);

ALTER TABLE ONLY format_2.listings
    ADD CONSTRAINT listings_pkey PRIMARY KEY (task);

ALTER TABLE ONLY format_2.losses
    ADD CONSTRAINT losses_pkey PRIMARY KEY (webhook);

ALTER TABLE ONLY format_2.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (key);

ALTER TABLE ONLY format_2.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (id);

ALTER TABLE ONLY format_2.signals
    ADD CONSTRAINT signals_pkey PRIMARY KEY (key);

ALTER TABLE ONLY format_2.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (task);

ALTER TABLE ONLY format_2.tasks
    ADD CONSTRAINT tasks_id_key UNIQUE (id);

ALTER TABLE ONLY format_2.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (number);

ALTER TABLE ONLY format_2.unlisted
    ADD CONSTRAINT unlisted_pkey PRIMARY KEY (task);

ALTER TABLE ONLY format_2.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (number);

ALTER TABLE ONLY format_2.webhooks
    ADD CONSTRAINT webhooks_task_id_key_key UNIQUE (task, id_key);

CREATE INDEX context_places_in_order ON format_2.context_places USING btree (context_key, state, "time", id);

CREATE INDEX deletions_by_time ON format_2.deletions USING btree ("time");

CREATE INDEX listings_by_agent ON format_2.listings USING btree (agent, status, "time", task);

CREATE INDEX listings_by_caller ON format_2.listings USING btree (caller, status, "time", task);

CREATE INDEX listings_by_skill ON format_2.listings USING btree (skill, status, "time", task) WHERE (skill <> 0);

CREATE INDEX listings_by_status ON format_2.listings USING btree (status, "time", task);

CREATE INDEX listings_by_step ON format_2.listings USING btree (step, status, "time", task) WHERE (step <> 0);

CREATE INDEX listings_with_tokens ON format_2.listings USING btree (status, "time", task) WHERE (tokens > 0);

CREATE INDEX messages_by_task ON format_2.messages USING btree (task);

CREATE INDEX signals_by_expiry ON format_2.signals USING btree (expires);

CREATE INDEX tasks_by_context ON format_2.tasks USING btree (context_key);

CREATE INDEX tasks_by_due ON format_2.tasks USING btree (due) WHERE (due IS NOT NULL);

CREATE INDEX tasks_by_holder ON format_2.tasks USING btree (holder) WHERE (holder IS NOT NULL);

CREATE INDEX tasks_by_place ON format_2.tasks USING btree (scope_key, state, "time", id);

CREATE INDEX tasks_by_wait ON format_2.tasks USING btree (wait_key) WHERE (wait_key IS NOT NULL);

CREATE INDEX webhooks_behind ON format_2.webhooks USING btree (holder) WHERE behind;

CREATE TRIGGER changed_task_is_unlisted AFTER UPDATE ON format_2.tasks FOR EACH ROW WHEN ((((new.state <> old.state) OR (new.activity <> old.activity) OR (new."time" <> old."time")) OR (old.epoch = 0))) EXECUTE FUNCTION format_2.unlist();

CREATE TRIGGER new_task_is_unlisted AFTER INSERT ON format_2.tasks FOR EACH ROW EXECUTE FUNCTION format_2.unlist();

ALTER TABLE ONLY format_2.listings
    ADD CONSTRAINT listings_task_fkey FOREIGN KEY (task) REFERENCES format_2.tasks(number) ON DELETE CASCADE;

ALTER TABLE ONLY format_2.losses
    ADD CONSTRAINT losses_webhook_fkey FOREIGN KEY (webhook) REFERENCES format_2.webhooks(number) ON DELETE CASCADE;

ALTER TABLE ONLY format_2.snapshots
    ADD CONSTRAINT snapshots_task_fkey FOREIGN KEY (task) REFERENCES format_2.tasks(number) ON DELETE CASCADE;

ALTER TABLE ONLY format_2.unlisted
    ADD CONSTRAINT unlisted_task_fkey FOREIGN KEY (task) REFERENCES format_2.tasks(number) ON DELETE CASCADE;

