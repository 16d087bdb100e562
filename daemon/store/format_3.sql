-- What format 3 adds.

-- What people have entered: lots, results, fumigations and corrections. Rows are only ever added.
CREATE TABLE ledger (number INTEGER PRIMARY KEY, json TEXT NOT NULL);

-- day counts from 1970 in UTC. packed: each column's mean on that day, as in sweeps.
CREATE TABLE days (
    bin TEXT NOT NULL,
    day INTEGER NOT NULL,
    layout_version INTEGER NOT NULL REFERENCES layouts,
    packed BLOB NOT NULL,
    PRIMARY KEY (bin, day)
);
