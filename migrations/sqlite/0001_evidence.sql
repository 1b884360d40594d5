-- Times are milliseconds since 1970, in UTC. Every `body` is JSON.

-- What a score is kept under. The public profile is the empty string.
CREATE TABLE subjects (
    id INTEGER PRIMARY KEY,
    target TEXT NOT NULL,
    profile TEXT NOT NULL,
    profile_text TEXT NOT NULL,
    kind TEXT NOT NULL,
    drift TEXT,
    refreshed_at BIGINT,
    UNIQUE (target, profile)
);

-- A tool list as the server sent it, once for each hash.
CREATE TABLE contracts (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

-- What an observation found. Visits that find the same share a row.
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL
);

CREATE TABLE observations (
    subject_id BIGINT NOT NULL REFERENCES subjects,
    at BIGINT NOT NULL,
    -- Empty for a visit to an endpoint.
    version TEXT NOT NULL,
    captured_at BIGINT NOT NULL,
    result_id BIGINT NOT NULL REFERENCES results,
    -- 0 counts, 1 awaits confirmation, 2 is a release that no longer counts.
    standing BIGINT NOT NULL,
    PRIMARY KEY (subject_id, at, version)
) WITHOUT ROWID;

-- Derived from the tables above.
CREATE TABLE scores (
    subject_id INTEGER PRIMARY KEY REFERENCES subjects,
    as_of TEXT NOT NULL,
    -- 0 when it was computed for a past date, so that later releases may be missing.
    is_current BIGINT NOT NULL,
    status TEXT NOT NULL,
    score BIGINT,
    latest_outcome TEXT,
    last_captured_at BIGINT,
    body TEXT NOT NULL
);
