"""What is on the disk. `Path.exists` and `glob` take a failing card for an empty one."""

from pathlib import Path


def exists(path: Path) -> bool:
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def listed(folder: Path, pattern: str = "*") -> list[Path]:
    """Nothing, only if there is no such folder."""
    try:
        return sorted(each for each in folder.iterdir() if each.match(pattern))
    except FileNotFoundError, NotADirectoryError:
        return []


def is_listed(path: Path) -> bool:
    """A broken link is, too."""
    return path in listed(path.parent)
