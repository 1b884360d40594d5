-- Every version of every listing, as the registry gave it.
CREATE TABLE listing_versions (
    name TEXT COLLATE "C" NOT NULL,
    version TEXT COLLATE "C" NOT NULL,
    status TEXT NOT NULL,
    is_latest BIGINT NOT NULL,
    published_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    -- When a sync last saw it.
    seen_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (name, version)
);

-- The version of each listing that is in force.
CREATE TABLE listings (
    name TEXT COLLATE "C" PRIMARY KEY,
    version TEXT COLLATE "C" NOT NULL,
    status TEXT NOT NULL,
    -- Why it has nothing to score, if so.
    note TEXT
);

CREATE TABLE listing_members (
    name TEXT COLLATE "C" NOT NULL,
    subject_id BIGINT NOT NULL REFERENCES subjects,
    PRIMARY KEY (name, subject_id)
);
CREATE INDEX listing_members_by_subject ON listing_members (subject_id);

-- What is due, and who is doing it. The job queue holds nothing that is not here too.
CREATE TABLE schedule (
    -- A subject's id, or a negative number for a chore.
    id BIGINT PRIMARY KEY,
    job TEXT NOT NULL,
    host TEXT NOT NULL,
    -- Null when nothing is planned.
    due_at BIGINT,
    priority BIGINT NOT NULL,
    -- Set until a requested scan is done.
    requested_at BIGINT,
    -- 1 when someone asked for it, so that it needs no listing.
    is_pinned BIGINT NOT NULL DEFAULT 0,
    claim TEXT,
    claimed_until BIGINT,
    -- Null while the claim waits in the queue.
    worker TEXT,
    -- Our own faults in a row, and the last of them.
    faults BIGINT NOT NULL DEFAULT 0,
    fault TEXT,
    -- Why there is no new observation, if so.
    note TEXT,
    -- What the job keeps from one run to the next, as JSON.
    memory TEXT
);
CREATE INDEX schedule_by_due ON schedule (job, priority, due_at);
CREATE INDEX schedule_claimed ON schedule (claimed_until) WHERE claim IS NOT NULL;

-- Hosts that sent Retry-After.
CREATE TABLE pauses (
    host TEXT PRIMARY KEY,
    ends_at BIGINT NOT NULL
);

CREATE TABLE blocks (
    pattern TEXT PRIMARY KEY
);
