"""Whether a file is there, where the answer decides what is made anew or taken for lost."""

from pathlib import Path


def exists(path: Path) -> bool:
    """Raises where `Path.exists` says no: a failing card or a closed folder is not an empty one."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True
