-- The cluster's ID, and how far each stream has been read.
CREATE TABLE meta (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

-- `job` is null once the job is deleted.
CREATE TABLE jobs (key TEXT PRIMARY KEY, revision INTEGER NOT NULL, job BLOB) WITHOUT ROWID;
CREATE TABLE apps (name TEXT PRIMARY KEY, jobs INTEGER NOT NULL) WITHOUT ROWID;

-- A settled row outside the archive has no `tag` and no `name`, and is found through `drawers`.
CREATE TABLE runs (
    key INTEGER PRIMARY KEY, -- creation time, partition and number
    tag INTEGER, -- part of the run's ID
    name INTEGER, -- hash of the job's name
    lane INTEGER NOT NULL, -- hash of the app's name, and the status
    number INTEGER, -- partition and number, only while facts can still change the run
    body BLOB NOT NULL
);
CREATE INDEX runs_by_id ON runs (tag) WHERE tag IS NOT NULL;
CREATE INDEX runs_by_job ON runs (name, lane) WHERE name IS NOT NULL;
CREATE INDEX runs_by_lane ON runs (lane);
CREATE INDEX runs_by_number ON runs (number) WHERE number IS NOT NULL;

CREATE TABLE segments (id INTEGER PRIMARY KEY, first_key INTEGER NOT NULL, last_key INTEGER NOT NULL);
CREATE TABLE drawers (id INTEGER PRIMARY KEY, cards BLOB NOT NULL);
-- An executor and the reason it was chosen, which many attempts have in common.
CREATE TABLE placements (id INTEGER PRIMARY KEY, segment INTEGER NOT NULL, body BLOB NOT NULL);
CREATE INDEX placements_by_segment ON placements (segment);
