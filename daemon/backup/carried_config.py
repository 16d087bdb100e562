"""The config in a backup, and what it must say in its new place."""

import contextlib
import hashlib
from pathlib import Path

from granaryd.daemon.backup.archive import CONFIG, Archive, config_member
from granaryd.daemon.backup.destination import Destination
from granaryd.daemon.backup.named_files import (
    OWN_CROPS,
    NamedFile,
    credentials,
    named_files,
    with_paths,
)
from granaryd.daemon.config.schema import DEFAULT_STATE_DIR
from granaryd.daemon.config.strict import parse_toml
from granaryd.daemon.errors import check_limit, decode_text
from granaryd.daemon.limits import SETTINGS_FILE


class CarriedConfig:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._origin = Path(archive.manifest.config_path)
        member = config_member(self._origin)
        check_limit(SETTINGS_FILE, archive.manifest.files[member].size_bytes, archive.path, member)
        self._text = decode_text(archive.path / member, b"".join(archive.chunks(member)))
        document = parse_toml(self._text, archive.path / member)
        self.credentials = credentials(document)
        self.state_dir = str(document.get("state_dir", DEFAULT_STATE_DIR))
        self.named = named_files(document, self._origin.parent)
        members = archive.manifest.files.keys() - {member}
        self.places = {each.removeprefix(CONFIG) for each in members if each.startswith(CONFIG)}
        named = {each.place for each in self.named}
        crops = {each for each in self.places if Path("/", each).match(f"/{OWN_CROPS}")}
        if odd := self.places ^ (named | crops):
            raise archive.damaged(CONFIG + min(odd), "the config and the files disagree")

    def drivers(self) -> list[str]:
        return sorted(each for each in self.places if each.endswith(".py"))

    def trial_text(self) -> str:
        """It names nothing but the backup's own files."""
        paths = {each.key: each.place for each in self.named}
        return with_paths(self._text, paths, self._archive.path)

    def text_for(self, destination: Destination, moved: list[NamedFile]) -> str:
        paths = {each.key: each.place for each in moved}
        folder, state_dir = destination.folder, destination.state_dir
        if folder / self.state_dir != state_dir:
            is_inside = state_dir.is_relative_to(folder)
            paths["state_dir",] = str(state_dir.relative_to(folder) if is_inside else state_dir)
        return with_paths(self._text, paths, self._archive.path)

    def named_elsewhere(self, folder: Path) -> list[NamedFile]:
        """Those whose paths would not lead to the restored files."""
        return [each for each in self.named if folder / each.written != folder / each.place]

    def is_still_there(self, file: NamedFile, folder: Path) -> bool:
        """A file from outside the folder that is unchanged. A copy of a site shares none."""
        path, carried = folder / file.written, self._archive.manifest.files[CONFIG + file.place]
        if folder != self._origin.parent or path.resolve().is_relative_to(folder.resolve()):
            return False
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_size == carried.size_bytes:
                return hashlib.sha256(path.read_bytes()).hexdigest() == carried.sha256
        return False
