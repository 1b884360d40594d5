-- The operator's public reason for withdrawing an observation. Its captures stay.
ALTER TABLE observations ADD COLUMN voided TEXT;

-- One narrow row for each public score, and none for a private one. All that is served is reached through it.
CREATE TABLE summaries (
    subject_id BIGINT PRIMARY KEY REFERENCES subjects,
    target TEXT COLLATE "C" NOT NULL UNIQUE,
    -- npm, pypi, hosted and so on.
    source TEXT NOT NULL,
    status TEXT NOT NULL,
    -- Places in each order of the list: a rank in the high bits, and the id in the low.
    by_update BIGINT NOT NULL,
    by_break BIGINT NOT NULL,
    by_highest BIGINT NOT NULL,
    by_lowest BIGINT NOT NULL,
    body TEXT NOT NULL,
    -- What the next score is compared with, as JSON.
    memory TEXT NOT NULL
);
CREATE INDEX summaries_by_update ON summaries (by_update);
CREATE INDEX summaries_by_break ON summaries (by_break);
CREATE INDEX summaries_by_highest ON summaries (by_highest);
CREATE INDEX summaries_by_lowest ON summaries (by_lowest);
CREATE INDEX summaries_filtered_by_update ON summaries (status, source, by_update);
CREATE INDEX summaries_filtered_by_break ON summaries (status, source, by_break);
CREATE INDEX summaries_filtered_by_highest ON summaries (status, source, by_highest);
CREATE INDEX summaries_filtered_by_lowest ON summaries (status, source, by_lowest);
CREATE INDEX summaries_filtered_by_name ON summaries (status, source, target);

-- The words of each target and of its listings' names.
CREATE TABLE search_words (
    word TEXT COLLATE "C" NOT NULL,
    subject_id BIGINT NOT NULL,
    PRIMARY KEY (word, subject_id)
);
CREATE INDEX search_words_by_subject ON search_words (subject_id, word);

-- The contracts that a public score names.
CREATE TABLE public_contracts (
    subject_id BIGINT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (hash, subject_id)
);

-- Every change of a public score, numbered in the order of its commit.
CREATE TABLE feed (
    id BIGINT PRIMARY KEY,
    subject_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX feed_by_subject ON feed (subject_id, id);
CREATE INDEX feed_news ON feed (id) WHERE kind IN ('break', 'restored', 'correction');

CREATE TABLE feed_head (
    last_id BIGINT NOT NULL
);
INSERT INTO feed_head (last_id) VALUES (0);
