-- What format 5 changes.

-- Set in a backup's copy of the store, which gets a new stream when it is first opened.
ALTER TABLE stream ADD COLUMN copied_s REAL;

-- SQLite notices damage to its own structure, but not to a value. Older rows have NULL.
ALTER TABLE ledger ADD COLUMN crc32 INTEGER;
ALTER TABLE memory ADD COLUMN crc32 INTEGER;

-- An alert that went out live while the disk refused has no seq, and is stored afterwards.
ALTER TABLE alerts RENAME TO alerts_4;
CREATE TABLE alerts (number INTEGER PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO alerts SELECT seq, json FROM alerts_4;
DROP TABLE alerts_4;

-- Commands that came over MQTT, under their sender's id, with their answers.
CREATE TABLE commands (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, json TEXT NOT NULL);

-- What retention gives up: "curves" or "readings" up to this seq. It is announced, then deleted.
CREATE TABLE dropped (
    what TEXT PRIMARY KEY,
    through_seq INTEGER NOT NULL,
    through_s REAL NOT NULL,
    deleted_seq INTEGER NOT NULL
);
