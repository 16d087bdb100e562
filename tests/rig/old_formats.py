"""Turning a store back into one that an earlier version wrote."""

import contextlib
import sqlite3

from granaryd.daemon.store.formats import FILE_NAME, FORMAT_VERSION

TO_FORMAT = {
    4: """
        DROP TABLE commands; DROP TABLE dropped;
        ALTER TABLE stream DROP COLUMN copied_s;
        ALTER TABLE ledger DROP COLUMN crc32; ALTER TABLE memory DROP COLUMN crc32;
        ALTER TABLE alerts RENAME COLUMN number TO seq;
    """,
    3: "DROP TABLE digests; DROP TABLE settings; DROP INDEX events_by_time;",
    2: """
        DROP TABLE ledger; DROP TABLE days;
        DELETE FROM memory WHERE key LIKE ':%/today' OR key LIKE ':%/tenancy';
    """,
    1: """
        CREATE TABLE old (key TEXT PRIMARY KEY, json BLOB NOT NULL) WITHOUT ROWID;
        INSERT INTO old SELECT key, CAST(json_remove(
            CAST(saved AS TEXT), '$.alert.agreeing', '$.alert.agreed_severity'
        ) AS BLOB) FROM memory WHERE key NOT LIKE ':%';
        DROP TABLE memory; ALTER TABLE old RENAME TO memory;
    """,
}


def downgrade(state_dir, version):
    with contextlib.closing(sqlite3.connect(state_dir / FILE_NAME)) as db:
        for each in reversed(range(version, FORMAT_VERSION)):
            db.executescript(f"{TO_FORMAT[each]} PRAGMA user_version = {each};")
