-- The cluster's ID, and how far each stream has been read.
CREATE TABLE meta (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

-- `jobs` and `apps` go by present names. Every other table names a job by its identity.
-- All after `saved_at` is null once the job is deleted. Most columns hold its summary.
CREATE TABLE jobs (
    key TEXT PRIMARY KEY, revision INTEGER NOT NULL, saved_at INTEGER NOT NULL,
    handler TEXT, paused INTEGER, fingerprint INTEGER, shortest INTEGER, longest INTEGER, timeout INTEGER, alerts TEXT,
    jitter INTEGER, success_every INTEGER, slip TEXT,
    words TEXT, -- what a search looks in, in lower case
    job BLOB
) WITHOUT ROWID;
CREATE INDEX jobs_by_fingerprint ON jobs (fingerprint) WHERE fingerprint NOT NULL;
CREATE INDEX jobs_with_jitter ON jobs (jitter) WHERE jitter > 0;
CREATE INDEX jobs_with_deadline ON jobs (success_every) WHERE success_every NOT NULL;
CREATE INDEX jobs_deleted ON jobs (key, saved_at, revision) WHERE handler IS NULL;
CREATE TABLE links (parent TEXT, child TEXT, PRIMARY KEY (parent, child)) WITHOUT ROWID;
CREATE INDEX links_by_child ON links (child);
CREATE TABLE job_tags (job TEXT, tag TEXT, PRIMARY KEY (job, tag)) WITHOUT ROWID; -- by present name
CREATE INDEX jobs_by_tag ON job_tags (tag);
-- By present name: a job's calendar and pools, and the apps on which it has a priority.
CREATE TABLE job_uses (job TEXT, kind TEXT, name TEXT, PRIMARY KEY (job, kind, name)) WITHOUT ROWID;
CREATE INDEX jobs_by_use ON job_uses (kind, name);
CREATE TABLE apps (name TEXT PRIMARY KEY, jobs INTEGER NOT NULL) WITHOUT ROWID;
-- The names that jobs have had after their first.
CREATE TABLE names (name TEXT PRIMARY KEY, id TEXT NOT NULL, is_present INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE definitions (
    job TEXT, revision INTEGER, at INTEGER NOT NULL, make_up_within INTEGER NOT NULL, params TEXT NOT NULL,
    PRIMARY KEY (job, revision)
) WITHOUT ROWID;

-- Open runs are kept in memory. These are for the next start.
CREATE TABLE open_runs (number INTEGER PRIMARY KEY, body BLOB NOT NULL);
-- The runs that have ended. Most rows have no `tag` and no `name`, and are found through `hint_groups`.
CREATE TABLE runs (
    key INTEGER PRIMARY KEY, -- creation time, partition and number
    tag INTEGER, -- part of the run's ID
    name INTEGER, -- hash of the job's name
    lane INTEGER NOT NULL, -- hash of the app's name, and the status
    number INTEGER, -- partition and number, only if a late result or a resume can change the run
    body BLOB NOT NULL
);
CREATE INDEX runs_by_id ON runs (tag) WHERE tag IS NOT NULL;
CREATE INDEX runs_by_job ON runs (name, lane) WHERE name IS NOT NULL;
CREATE INDEX runs_by_lane ON runs (lane);
CREATE INDEX runs_by_number ON runs (number) WHERE number IS NOT NULL;
-- The runs that did not end within moments of their creation.
CREATE TABLE long_runs (key INTEGER PRIMARY KEY, ended_at INTEGER NOT NULL);
CREATE INDEX long_runs_by_end ON long_runs (ended_at);

CREATE TABLE failures (
    key INTEGER PRIMARY KEY, -- of its run
    job TEXT NOT NULL,
    first BLOB NOT NULL, -- the first run of its series of reruns
    chain TEXT, -- null if it has no due time, and `since` and `through` are then its creation
    since INTEGER NOT NULL, through INTEGER NOT NULL, ticks INTEGER NOT NULL,
    series INTEGER NOT NULL,
    head INTEGER, -- an earlier failure of the same tick, which stands for this one
    resolution TEXT, resolved_at INTEGER
);
CREATE INDEX failures_by_resolution ON failures (resolved_at) WHERE resolved_at NOT NULL;
CREATE INDEX failures_by_first ON failures (first);
CREATE INDEX failures_by_time ON failures (job, through);
CREATE INDEX open_failures ON failures (key, job) WHERE resolution IS NULL AND head IS NULL;
CREATE INDEX open_failures_by_job ON failures (job, series, through) WHERE resolution IS NULL AND head IS NULL;
-- Of a failure that stands for several.
CREATE TABLE mended_ticks (key INTEGER, due INTEGER, PRIMARY KEY (key, due)) WITHOUT ROWID;
-- One that begins a series of its own is `is_apart`, and `first` is then the run that it repeats.
CREATE TABLE reruns (
    first BLOB, number INTEGER, run BLOB NOT NULL, is_apart INTEGER NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (first, number)
) WITHOUT ROWID;
CREATE INDEX reruns_by_age ON reruns (at);

CREATE TABLE app_histories (app TEXT PRIMARY KEY, body BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE hint_groups (id INTEGER PRIMARY KEY, hints BLOB NOT NULL);
CREATE TABLE texts (
    id INTEGER PRIMARY KEY, first_key INTEGER NOT NULL, last_key INTEGER NOT NULL, texts TEXT NOT NULL, runs BLOB NOT NULL
);
-- An executor and the reason it was chosen, which many attempts have in common.
CREATE TABLE placements (id INTEGER PRIMARY KEY, segment INTEGER NOT NULL, body BLOB NOT NULL);
CREATE INDEX placements_by_segment ON placements (segment);

-- The messages of the logs' stream that hold lines from long after a run's end.
CREATE TABLE late_logs (run BLOB, sequence INTEGER, at INTEGER NOT NULL, PRIMARY KEY (run, sequence)) WITHOUT ROWID;
CREATE INDEX late_logs_by_age ON late_logs (at);
CREATE TABLE misplaced_logs (run BLOB PRIMARY KEY, subject TEXT NOT NULL, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX misplaced_logs_by_age ON misplaced_logs (at);

CREATE TABLE incidents (
    id INTEGER PRIMARY KEY, -- the journal's sequence, and the place of the fact in that entry
    job TEXT NOT NULL, kind TEXT NOT NULL, run BLOB NOT NULL, at INTEGER NOT NULL,
    count INTEGER NOT NULL, -- what this adds
    total INTEGER NOT NULL -- what its record stands for so far
);
CREATE INDEX incidents_by_job ON incidents (job, kind);
CREATE TABLE suspects (job TEXT PRIMARY KEY, longest INTEGER, ignored_shard INTEGER, at INTEGER) WITHOUT ROWID;
CREATE INDEX suspects_by_age ON suspects (at);
CREATE TABLE tallies (
    minute INTEGER, app TEXT,
    succeeded INTEGER, failed INTEGER, timed_out INTEGER, cancelled INTEGER, lost INTEGER, skipped INTEGER,
    started INTEGER, lateness INTEGER, most_lateness INTEGER,
    PRIMARY KEY (minute, app)
) WITHOUT ROWID;
CREATE TABLE tenures (part INTEGER, at INTEGER, admin TEXT, PRIMARY KEY (part, at)) WITHOUT ROWID;
CREATE TABLE pauses (app TEXT, part INTEGER, at INTEGER, paused INTEGER, PRIMARY KEY (app, part, at)) WITHOUT ROWID;

CREATE TABLE gaps (
    id INTEGER PRIMARY KEY, part INTEGER NOT NULL, job TEXT NOT NULL,
    skip INTEGER, -- the number of a record of skipped ticks
    after INTEGER NOT NULL, through INTEGER NOT NULL, kind INTEGER NOT NULL,
    UNIQUE (job, skip)
);
CREATE INDEX gaps_by_age ON gaps (through);
