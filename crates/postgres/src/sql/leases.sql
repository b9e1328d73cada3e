-- A replica numbers its statements. Each one that writes or takes work begins here, and the lease cannot be taken
-- away until that has committed.
CREATE OR REPLACE FUNCTION hold_lease(me bigint, turn bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(me);
    IF NOT EXISTS (SELECT FROM replicas WHERE id = me AND void < turn) THEN
        RAISE 'the lease is lost' USING ERRCODE = 'TW001';
    END IF;
END $$;

CREATE OR REPLACE FUNCTION call_for_work() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify(current_schema, 'work');
END $$;

-- Offers again what a replica holds: all of it, or what it took with one statement.
CREATE OR REPLACE FUNCTION release(replica bigint, turn bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE tasks SET holder = NULL, offered = false, due = 0 WHERE number IN (
        SELECT number FROM tasks WHERE holder = replica AND ticket = coalesce(turn, ticket) ORDER BY id FOR NO KEY UPDATE
    );
    UPDATE webhooks SET holder = NULL WHERE behind AND holder = replica AND ticket = coalesce(turn, ticket);
    PERFORM call_for_work();
END $$;

CREATE OR REPLACE FUNCTION begin_lease(me bigint, lease_ms bigint, my_format integer, my_key_id text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- The lock makes an upgrade either come first or see this lease.
    IF (SELECT version FROM triwire_format FOR SHARE) > my_format THEN
        RAISE 'the store has been upgraded to a newer format than this Triwire can use';
    END IF;
    INSERT INTO replicas VALUES (me, now(), now() + lease_ms * interval '1 ms', now(), 0, my_format, my_key_id);
END $$;

-- As builds of format 1 call it.
CREATE OR REPLACE FUNCTION begin_lease(me bigint, lease_ms bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM begin_lease(me, lease_ms, 1, '');
END $$;

-- Shuts out the builds of older formats, unless some of them hold a lease. Gives the number of those.
CREATE OR REPLACE FUNCTION upgrade(new_format integer) RETURNS bigint LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION end_lease(replica bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(replica);
    DELETE FROM replicas WHERE id = replica;
    PERFORM release(replica, NULL);
END $$;

-- For a statement whose answer never came. If it has committed, what it took is offered again, and if it has yet to
-- arrive, it will be refused.
CREATE OR REPLACE FUNCTION void_turn(me bigint, turn bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(me);
    UPDATE replicas SET void = greatest(void, turn) WHERE id = me;
    PERFORM release(me, turn);
END $$;

-- A replica that is stopping gives back the tasks that it has not begun to run.
CREATE OR REPLACE FUNCTION decline(me bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE tasks SET holder = NULL, offered = false, due = 0
    WHERE number IN (SELECT number FROM tasks WHERE holder = me AND offered ORDER BY id FOR NO KEY UPDATE);
    PERFORM call_for_work();
END $$;

CREATE OR REPLACE FUNCTION renew(me bigint, turn bigint, lease_ms bigint) RETURNS void LANGUAGE plpgsql AS $$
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

-- Takes some of the work that nobody holds, with at most `room` tasks. The last row has only the time until there may
-- be more.
CREATE OR REPLACE FUNCTION claim(me bigint, turn bigint, with_tasks boolean, room bigint)
RETURNS TABLE (head bigint[], task_tenant bytea, task_owner bytea, task_id bytea, task_context bytea, webhook bigint,
    reached bigint, wait_ms bigint) LANGUAGE plpgsql AS $$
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

-- As builds of format 1 call it.
CREATE OR REPLACE FUNCTION claim(me bigint, turn bigint, with_tasks boolean)
RETURNS TABLE (head bigint[], task_tenant bytea, task_owner bytea, task_id bytea, task_context bytea, webhook bigint,
    reached bigint, wait_ms bigint) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT * FROM claim(me, turn, with_tasks, 64);
END $$;
