"""A memory card whose power can be cut, beneath the real daemon and the real SQLite.

A file's content is safe once the file is synced, and a name once its folder is. A cut does this to
the rest, in every file below the folder:

- Each 512-byte sector of each write is kept, dropped, or torn so that only its start or its end is
  written. So later writes can survive earlier ones.
- A file may have grown without its data, which then reads as zeros or as noise.
- Each truncation, creation, deletion and renaming is kept or undone, whatever befalls the others.
  A renaming is whole, and safe once either of its folders is synced.
- What was written through a memory map is never synced.

It does not harm bytes that no unsynced write touched, lie about a sync, or fail a call.
"""

import mmap
import shutil
import struct
import subprocess
from pathlib import Path

SECTOR_BYTES = 512
RECORD_HEAD = struct.Struct("4q")
KEPT_SHARES = (0.0, 0.5, 0.9, 0.99)  # one is drawn for each file or folder at each cut
TORN_SHARE = 0.3  # of the sectors that are not kept


class File:
    def __init__(self, content=b""):
        self.seen = bytearray(content)
        self.safe = bytearray(content)
        self.unsynced = []  # offset and data, or a new size and None

    def change(self, offset, data):
        self.unsynced.append((offset, data))
        _apply(self.seen, offset, data)

    def sync(self):
        for change in self.unsynced:
            _apply(self.safe, *change)
        self.unsynced = []

    def after_cut(self, chance):
        content, share = bytearray(self.safe), chance.choice(KEPT_SHARES)
        for offset, data in self.unsynced:
            if data is None:
                if chance.random() < share:
                    _apply(content, offset, None)
                continue
            end = offset + len(data)
            if end > len(content) and chance.random() < share:
                content += chance.choice([bytes, chance.randbytes])(end - len(content))
            for sector in range(offset - offset % SECTOR_BYTES, end, SECTOR_BYTES):
                first, last = max(sector, offset), min(sector + SECTOR_BYTES, end)
                if chance.random() >= share:
                    if not share or chance.random() >= TORN_SHARE:
                        continue
                    tear = chance.randrange(first, last)
                    first, last = chance.choice([(first, tear), (tear, last)])
                _apply(content, first, data[first - offset : last - offset])
        return content


class Folder:
    def __init__(self):
        self.seen, self.safe = {}, {}


class Card:
    def __init__(self, folder, workshop):
        """`folder` is on the card. A program that has `env` is recorded."""
        self.folder = folder
        self.harmed_files = 0  # that a cut left other than the programs last saw them
        self._log = workshop / "card.log"
        library, countdown = workshop / "card.so", workshop / "card.countdown"
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["gcc", "-w", "-shared", "-fPIC", "-o", library, source], check=True)
        countdown.write_bytes(bytes(8))
        with countdown.open("r+b") as file:
            self._countdown = mmap.mmap(file.fileno(), 0)
        self.env = {
            "LD_PRELOAD": str(library),
            "CARD_FOLDER": str(folder),
            "CARD_LOG": str(self._log),
            "CARD_COUNTDOWN": str(countdown),
        }
        folder.mkdir()
        self.trust_all()

    def freeze_before(self, call=0, sync=0):
        """The process that makes the nth call or sync from now gets SIGSTOP. 0 is never."""
        self._countdown[:] = struct.pack("2i", call, sync)

    def trust_all(self):
        """Takes the folder as it stands for safe."""
        self._log.write_bytes(b"")
        self._root = _read(self.folder)
        self._namings = []  # each is a list of (folder, name, what it now names or None)

    def catch_up(self):
        """Call it whenever the programs have ended."""
        log, at = self._log.read_bytes(), 0
        self._log.write_bytes(b"")
        while at + RECORD_HEAD.size <= len(log):
            verb, number, path_size, size = RECORD_HEAD.unpack_from(log, at)
            data_at = at + RECORD_HEAD.size + path_size
            path, at = log[data_at - path_size : data_at], data_at + size
            if at <= len(log):
                self._replay(chr(verb), Path(path.decode()), number, log[data_at:at])
        self._reconcile(self._root, _read(self.folder))

    def cut_power(self, chance):
        self.catch_up()
        share = chance.choice(KEPT_SHARES)
        for naming in self._namings:
            if chance.random() < share:
                _make_safe(naming)
        shutil.rmtree(self.folder)
        self._write(self.folder, self._root, chance)
        self.trust_all()

    def _replay(self, verb, path, number, data):
        if path == self.folder:
            if verb == "s":
                self._sync_folder(self._root)
            return
        folder, name = self._place(path)
        node = folder.seen.get(name)
        if verb == "u":
            self._name((folder, name, None))
        elif verb == "r":
            self._name((folder, name, None), (*self._place(Path(data.decode())), node))
        elif verb == "s":
            self._sync_folder(node) if isinstance(node, Folder) else node.sync()
        else:
            if not node:
                self._name((folder, name, node := Folder() if verb == "d" else File()))
            if verb in "wt":
                node.change(number, data if verb == "w" else None)

    def _place(self, path):
        folder = self._root
        for name in path.relative_to(self.folder).parts[:-1]:
            folder = folder.seen[name]
        return folder, path.name

    def _name(self, *naming):
        self._namings.append(naming)
        for folder, name, node in naming:
            folder.seen[name] = node

    def _sync_folder(self, folder):
        namings, self._namings = self._namings, []
        for naming in namings:
            is_here = any(each is folder for each, _, _ in naming)
            _make_safe(naming) if is_here else self._namings.append(naming)

    def _reconcile(self, folder, real):
        """A memory map leaves no record, and nor does a call that a kill parted from its record."""
        gone = [name for name, node in folder.seen.items() if node and name not in real.seen]
        for name in gone:
            self._rename_or_delete(folder, name, real)
        for name, found in real.seen.items():
            if not (node := folder.seen.get(name)):
                self._name((folder, name, node := type(found)()))
            if isinstance(node, Folder):
                self._reconcile(node, found)
            elif node.seen != found.seen:
                if len(node.seen) > len(found.seen):
                    node.change(len(found.seen), None)
                for at in range(0, len(found.seen), SECTOR_BYTES):
                    sector = found.seen[at : at + SECTOR_BYTES]
                    if sector != node.seen[at : at + SECTOR_BYTES]:
                        node.change(at, sector)

    def _rename_or_delete(self, folder, name, real):
        node = folder.seen[name]
        moves = [
            (folder, other, node)
            for other, found in real.seen.items()
            if found.seen == node.seen != getattr(folder.seen.get(other), "seen", None)
        ]
        self._name((folder, name, None), *moves[:1])

    def _write(self, path, node, chance):
        if isinstance(node, File):
            path.write_bytes(content := node.after_cut(chance))
            self.harmed_files += content != node.seen and not path.name.endswith("-shm")
        elif node:
            path.mkdir()
            for name, each in sorted(node.safe.items()):
                self._write(path / name, each, chance)


def _apply(content, offset, data):
    content += bytes(max(0, offset - len(content)))
    if data is None:
        del content[offset:]
    else:
        content[offset : offset + len(data)] = data


def _make_safe(naming):
    for folder, name, node in naming:
        folder.safe[name] = node


def _read(path):
    if path.is_file():
        return File(path.read_bytes())
    folder = Folder()
    folder.seen = {each.name: _read(each) for each in path.iterdir() if not each.is_socket()}
    folder.safe = dict(folder.seen)
    return folder
