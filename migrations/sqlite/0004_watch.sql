-- In these tables a watcher is the path of a lock, or of the settings that forward the change feed.
CREATE TABLE watch_checks (
    watcher TEXT NOT NULL,
    server TEXT NOT NULL,
    at BIGINT NOT NULL,
    is_up BIGINT NOT NULL,
    latency_ms BIGINT,
    skew_seconds BIGINT
);
CREATE INDEX watch_checks_by_time ON watch_checks (watcher, server, at);

CREATE TABLE watch_changes (
    watcher TEXT NOT NULL,
    server TEXT NOT NULL,
    at BIGINT NOT NULL,
    -- When the old definition was last seen; null if that was in the lock.
    since BIGINT,
    tool TEXT NOT NULL,
    -- As JSON.
    findings TEXT NOT NULL
);
CREATE INDEX watch_changes_by_time ON watch_changes (watcher, at);

-- What a watcher keeps from one check to the next, as JSON.
CREATE TABLE watch_memories (
    watcher TEXT NOT NULL,
    server TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (watcher, server)
);

-- Alerts that a channel has not yet taken.
CREATE TABLE outbox (
    watcher TEXT NOT NULL,
    -- A hash of the channel's settings, since its address is a secret.
    channel TEXT NOT NULL,
    place BIGINT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    made_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
CREATE INDEX outbox_in_order ON outbox (watcher, channel, place);
