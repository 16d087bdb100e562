"""The models in a state folder. Nothing that an install or an undo displaces is deleted."""

from pathlib import Path

from granaryd.daemon.errors import read_bytes
from granaryd.daemon.files.replace import replace_file
from granaryd.daemon.limits import MODEL_FILE
from granaryd.daemon.paths import exists, listed

READABLE_BY_ALL = 0o644
OPEN_FOLDER = 0o755


class Shelf:
    """A slot holds one model, and is named for its task and its nose or crop: mould-main."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "models"

    def path(self, slot: str) -> Path:
        return self._folder / f"{slot}.onnx"

    def slots(self) -> list[str]:
        return sorted(path.stem for path in listed(self._folder, "*.onnx"))

    def install(self, slot: str, content: bytes) -> bool:
        """False if it was there already."""
        if exists(path := self.path(slot)):
            if (present := read_bytes(path, MODEL_FILE)) == content:
                return False
            self._keep("earlier", slot, present)
        _write(path, content)
        return True

    def undo(self, slot: str) -> Path:
        """Brings back the model before, or leaves the slot empty. Gives where this one went."""
        path = self.path(slot)
        kept = self._keep("undone", slot, read_bytes(path, MODEL_FILE))
        if earlier := self._kept("earlier", slot):
            earlier[-1].replace(path)
        else:
            path.unlink()
        return kept

    def _kept(self, pile: str, slot: str) -> list[Path]:
        return listed(self._folder / pile / slot, "[0-9]" * 4 + ".onnx")

    def _keep(self, pile: str, slot: str, content: bytes) -> Path:
        number = max((int(each.stem) for each in self._kept(pile, slot)), default=0) + 1
        path = self._folder / pile / slot / f"{number:04}.onnx"
        _write(path, content)
        return path


def _write(path: Path, content: bytes) -> None:
    """Root may install under any umask, and the service's user must still read it."""
    if not exists(path.parent):
        path.parent.mkdir(parents=True)
        path.parent.chmod(OPEN_FOLDER)
    replace_file(path, content)
    path.chmod(READABLE_BY_ALL)
