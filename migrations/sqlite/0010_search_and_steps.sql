-- Where a word was found: the lower, the better a match. Each score's words are made anew when it is next saved.
ALTER TABLE search_words ADD COLUMN field BIGINT NOT NULL DEFAULT 0;
CREATE INDEX search_words_ranked ON search_words (field, word, subject_id);

-- The releases that someone has asked about, which the window and the track record may not need.
CREATE TABLE wanted_releases (
    subject_id BIGINT NOT NULL,
    version TEXT NOT NULL,
    asked_at BIGINT NOT NULL,
    is_tried BIGINT NOT NULL,
    PRIMARY KEY (subject_id, version)
) WITHOUT ROWID;
