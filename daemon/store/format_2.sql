CREATE TABLE stream (id TEXT NOT NULL);

CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    bin TEXT NOT NULL,
    kind TEXT NOT NULL,
    utc_s REAL NOT NULL,
    clock_trusted INTEGER NOT NULL,
    boot_id TEXT NOT NULL,
    monotonic_s REAL NOT NULL
);

-- A bin's columns in order, and each sensor's place. Any change makes a new version.
CREATE TABLE layouts (version INTEGER PRIMARY KEY, bin TEXT NOT NULL, json TEXT NOT NULL);

-- packed: a little-endian float32 for each of the layout's columns, NaN where missing.
CREATE TABLE sweeps (
    seq INTEGER PRIMARY KEY REFERENCES events,
    layout_version INTEGER NOT NULL REFERENCES layouts,
    packed BLOB NOT NULL,
    faults_json TEXT NOT NULL
);

-- baseline, sample: little-endian float32 rows of t_s, then kΩ in the order of the features.
CREATE TABLE sniffs (
    seq INTEGER PRIMARY KEY REFERENCES events,
    json TEXT NOT NULL,
    baseline BLOB,
    sample BLOB
);

CREATE TABLE alerts (seq INTEGER PRIMARY KEY REFERENCES events, json TEXT NOT NULL);

-- Events that the broker has not confirmed.
CREATE TABLE outbox (seq INTEGER PRIMARY KEY, topic TEXT NOT NULL, payload BLOB NOT NULL);

-- An empty payload waits here until the broker confirms that the topic is emptied.
CREATE TABLE retained (topic TEXT PRIMARY KEY, payload BLOB NOT NULL) WITHOUT ROWID;

-- What the monitor must recall after a restart: "<bin>/<kind>/<part>" is an alert's JSON, and
-- ":<bin>/<name>" is what a watcher has learnt. Those are large, so keys are indexed apart.
CREATE TABLE memory (key TEXT PRIMARY KEY, saved BLOB NOT NULL);
