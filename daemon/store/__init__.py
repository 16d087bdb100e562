"""The SQLite store: its formats, its one writer, and what keeps it whole and bounded."""
