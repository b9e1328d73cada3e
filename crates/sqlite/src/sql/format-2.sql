-- Format 2. These tables begin empty, and hold nothing that a build of format 1 needs. Triggers keep them right, so
-- such a build can go on using the file until `user_version` is 2.
--
-- From then on a row of `entries` may be a pack of chunks, under the position of its last, and any content may be sealed.

-- How many of the files in this folder have been applied.
CREATE TABLE format (version INTEGER NOT NULL) STRICT;
INSERT INTO format VALUES (1);

-- The fold of a long log up to a position. The large columns come last, so that a read can stop before them.
CREATE TABLE snapshots (
    task           INTEGER PRIMARY KEY,
    position       INTEGER NOT NULL,
    size           INTEGER NOT NULL,
    summary_bytes  INTEGER NOT NULL,
    history_bytes  INTEGER NOT NULL,
    artifact_bytes INTEGER NOT NULL,
    history        BLOB NOT NULL, -- the positions of the entries that hold its messages, as JSON
    summary        BLOB NOT NULL,
    notes          BLOB NOT NULL,
    artifacts      BLOB           -- null if they are to be read from their entries
) STRICT;

CREATE TRIGGER snapshot_goes_with_task AFTER DELETE ON tasks BEGIN
    DELETE FROM snapshots WHERE task = old.number;
END;

-- A large context gets rows here once it has been listed, so that a page and its total cost the same however large it is.
CREATE TABLE contexts (
    number  INTEGER PRIMARY KEY,
    tenant  TEXT NOT NULL,
    owner   TEXT NOT NULL,
    context TEXT NOT NULL,
    UNIQUE (tenant, owner, context)
) STRICT;

CREATE TABLE context_counts (
    context INTEGER NOT NULL,
    state   INTEGER NOT NULL,
    tasks   INTEGER NOT NULL,
    PRIMARY KEY (context, state)
) STRICT, WITHOUT ROWID;

CREATE TABLE context_places (
    context INTEGER NOT NULL,
    state   INTEGER NOT NULL,
    time    INTEGER NOT NULL,
    id      TEXT NOT NULL,
    task    INTEGER NOT NULL,
    PRIMARY KEY (context, state, time, id)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER place_is_counted AFTER INSERT ON context_places BEGIN
    INSERT INTO context_counts VALUES (new.context, new.state, 1) ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;

-- A context that has lost its last task leaves no trace.
CREATE TRIGGER place_is_uncounted AFTER DELETE ON context_places BEGIN
    UPDATE context_counts SET tasks = tasks - 1 WHERE context = old.context AND state = old.state;
    DELETE FROM context_counts WHERE context = old.context AND state = old.state AND tasks = 0;
    DELETE FROM contexts
    WHERE number = old.context AND NOT EXISTS (SELECT 1 FROM context_counts WHERE context = old.context);
END;

CREATE TRIGGER task_joins_context AFTER INSERT ON tasks
WHEN EXISTS (SELECT 1 FROM contexts WHERE tenant = new.tenant AND owner = new.owner AND context = new.context) BEGIN
    INSERT INTO context_places SELECT number, new.state, new.time, new.id, new.number
    FROM contexts WHERE tenant = new.tenant AND owner = new.owner AND context = new.context;
END;

CREATE TRIGGER task_moves_in_context AFTER UPDATE OF state, time ON tasks
WHEN (new.state, new.time) != (old.state, old.time)
AND EXISTS (SELECT 1 FROM contexts WHERE tenant = new.tenant AND owner = new.owner AND context = new.context) BEGIN
    INSERT INTO context_places SELECT number, new.state, new.time, new.id, new.number
    FROM contexts WHERE tenant = new.tenant AND owner = new.owner AND context = new.context;
    DELETE FROM context_places WHERE state = old.state AND time = old.time AND id = old.id
    AND context = (SELECT number FROM contexts WHERE tenant = old.tenant AND owner = old.owner AND context = old.context);
END;

CREATE TRIGGER task_leaves_context AFTER DELETE ON tasks BEGIN
    DELETE FROM context_places WHERE state = old.state AND time = old.time AND id = old.id
    AND context = (SELECT number FROM contexts WHERE tenant = old.tenant AND owner = old.owner AND context = old.context);
END;

-- Written and emptied again in one commit, to learn whether a disk that was full has room.
CREATE TABLE probe (filler BLOB NOT NULL) STRICT;

-- The events that a webhook did not get.
CREATE TABLE losses (
    webhook INTEGER PRIMARY KEY,
    after   INTEGER NOT NULL, -- the position before the first of them
    time    INTEGER NOT NULL,
    cause   TEXT NOT NULL
) STRICT;

CREATE TRIGGER loss_goes_with_webhook AFTER DELETE ON webhooks BEGIN
    DELETE FROM losses WHERE webhook = old.number;
END;

-- The ids of the keys that some content may be sealed with.
CREATE TABLE encryption_keys (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- The message keys of tasks that were copied here, which came only as digests.
CREATE TABLE copied_messages (digest BLOB PRIMARY KEY, task INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX copied_messages_by_task ON copied_messages (task);

CREATE TRIGGER copied_messages_go_with_task AFTER DELETE ON tasks BEGIN
    DELETE FROM copied_messages WHERE task = old.number;
END;
