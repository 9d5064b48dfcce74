CREATE TABLE meta (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

CREATE TABLE jobs (id INTEGER PRIMARY KEY, key TEXT NOT NULL, partition INTEGER NOT NULL, pending INTEGER NOT NULL);

-- An id is a partition and the number of the task's last change. A status is 0 while it is pending.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY, job INTEGER NOT NULL, key TEXT NOT NULL, status INTEGER NOT NULL, at INTEGER NOT NULL,
    since INTEGER NOT NULL, by TEXT NOT NULL, params TEXT, pool_key TEXT
);
CREATE UNIQUE INDEX tasks_by_key ON tasks (job, key);
CREATE INDEX pending_tasks ON tasks (job, at) WHERE status = 0;
CREATE INDEX fired_tasks ON tasks (id) WHERE status = 1;

-- What each app has in each record that the log still holds. Every record also has a row with no app.
CREATE TABLE records (
    id INTEGER NOT NULL, app TEXT NOT NULL, sequence INTEGER NOT NULL, bytes INTEGER NOT NULL, PRIMARY KEY (id, app)
) WITHOUT ROWID;
