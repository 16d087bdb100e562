"""What a folder holds. `Path.glob` and `lexists` take one that cannot be read for an empty one."""

from pathlib import Path


def listed(folder: Path, pattern: str = "*") -> list[Path]:
    """Nothing, only if there is no such folder."""
    try:
        return sorted(each for each in folder.iterdir() if each.match(pattern))
    except FileNotFoundError, NotADirectoryError:
        return []


def is_listed(path: Path) -> bool:
    """A broken link is, too."""
    return path in listed(path.parent)
