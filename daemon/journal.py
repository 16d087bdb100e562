"""What the daemon writes to the journal."""

import logging


def start_journal() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
