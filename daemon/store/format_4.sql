-- What format 4 adds.

-- A row for a bin's first sweep, and for each under other settings than the one before.
CREATE TABLE settings (
    bin TEXT NOT NULL,
    since_s REAL NOT NULL,
    sweep_every_s REAL NOT NULL,
    limit_c REAL NOT NULL
);

CREATE INDEX events_by_time ON events (bin, kind, utc_s);

-- A day's sweeps under one layout. packed: each column's count of readings, then each one's
-- lowest, mean and highest, as in sweeps. A day that is still open has one row, of NULLs.
CREATE TABLE digests (
    bin TEXT NOT NULL,
    day INTEGER NOT NULL,
    layout_version INTEGER REFERENCES layouts,
    first_s REAL,
    last_s REAL,
    packed BLOB
);
CREATE INDEX digests_by_day ON digests (bin, day);
CREATE INDEX open_digests ON digests (bin) WHERE packed IS NULL;

INSERT INTO digests (bin, day)
    SELECT DISTINCT bin, CAST(utc_s / 86400 AS INTEGER) FROM events WHERE kind = 'sweep';
