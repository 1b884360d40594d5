-- What a server's page shows of its evidence, as JSON. Null where the page is cheap to make, or until the next score.
ALTER TABLE scores ADD COLUMN page TEXT;
