-- Format 2. The new tables begin empty, and hold nothing that a build of format 1 needs. The functions keep them right
-- whichever build calls, so those builds can go on until `triwire_format.version` is 2.
--
-- From then on a row of `entries` may be a pack of chunks, under the position of its last, and any content may be sealed.

-- `version` is the oldest format whose builds can use the schema, and `format` how many of these files it has had.
ALTER TABLE triwire_format ADD format integer NOT NULL DEFAULT 1, ADD functions integer NOT NULL DEFAULT 1;

-- The format of the replica's build, and the id of the key that it encrypts with. Writes lock this table before `tasks`, and so
-- does this migration.
ALTER TABLE replicas ADD format integer NOT NULL DEFAULT 1, ADD key_id text NOT NULL DEFAULT '';

-- The fold of a long log up to a position.
CREATE TABLE snapshots (
    task      bigint PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    mark      bigint[] NOT NULL, -- that position, the log's size there, and the memory of its summary, history and artifacts
    history   bigint[] NOT NULL, -- the positions of the entries that hold its messages
    summary   bytea NOT NULL,
    notes     bytea NOT NULL,
    artifacts bytea              -- null if they are to be read from their entries
);
-- Not compressed, since each read would pay for that again.
ALTER TABLE snapshots ALTER artifacts SET STORAGE EXTERNAL;

-- A large context gets rows in these two once it has been listed, so that a page and its total cost the same however
-- large it is.
CREATE TABLE context_counts (
    context_key bytea NOT NULL,
    state       integer NOT NULL,
    tasks       bigint NOT NULL,
    PRIMARY KEY (context_key, state)
) WITH (fillfactor = 50);

CREATE TABLE context_places (
    task        bigint PRIMARY KEY,
    context_key bytea NOT NULL,
    state       integer NOT NULL,
    time        bigint NOT NULL,
    id          bytea NOT NULL
);
CREATE INDEX context_places_in_order ON context_places (context_key, state, time, id);

-- The events that a webhook did not get.
CREATE TABLE losses (
    webhook bigint PRIMARY KEY REFERENCES webhooks ON DELETE CASCADE,
    after   bigint NOT NULL, -- the position before the first of them
    time    bigint NOT NULL,
    cause   bytea NOT NULL
);

-- The ids of the keys that some content may be sealed with.
CREATE TABLE encryption_keys (id text PRIMARY KEY);
