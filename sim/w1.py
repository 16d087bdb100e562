"""Linux's w1 folders, at the wire's true pace. Named pipes stand in for the files that block."""

import contextlib
import fcntl
import os
import shutil
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from granaryd.sim.ds18b20 import Ds18b20, with_crc

# The kernel ends each reset with a sleep of up to two ticks, at 250 a second.
RESET_S, SLOT_S = 0.00057 + 0.008, 0.00007
SEARCH_EVERY_S = 10.0
SEARCH_PASS_S = RESET_S + 200 * SLOT_S
SKIP_AND_CONVERT_S = RESET_S + 16 * SLOT_S
MATCH_AND_CONVERT_S = RESET_S + 80 * SLOT_S
MATCH_AND_READ_S = RESET_S + 152 * SLOT_S
PIPE_BYTES = 4096


class W1Tree:
    """`folder` stands for /sys/bus/w1/devices. It is a link that dies with this process."""

    def __init__(self, folder: Path, conversion_s: float = 0.75) -> None:
        self.folder = folder
        self.masters: list[Master] = []
        self.conversion_s = conversion_s
        self.real_folder = folder.with_name(f".{folder.name}")
        shutil.rmtree(self.real_folder, ignore_errors=True)
        self.real_folder.mkdir(parents=True)
        self._descriptor = os.open(self.real_folder, os.O_RDONLY)
        folder.unlink(missing_ok=True)
        folder.symlink_to(f"/proc/{os.getpid()}/fd/{self._descriptor}")

    def add_master(self, chips: list[Ds18b20], has_bulk: bool = False) -> Master:
        self.masters.append(master := Master(self, f"w1_bus_master{len(self.masters) + 1}"))
        for chip in chips:
            master.attach(chip)
        if has_bulk:
            master.offer_bulk()
        return master

    def close(self) -> None:
        self.folder.unlink(missing_ok=True)
        for master in self.masters:
            master.close()
        os.close(self._descriptor)
        shutil.rmtree(self.real_folder)


class Master:
    # An old kernel prints a failed read with NO, where a new one prints nothing.
    is_old_kernel = False
    loses_sign = False
    fails_bulk_reset = False

    def __init__(self, tree: W1Tree, name: str) -> None:
        self.chips: list[Ds18b20] = []
        self.folder = tree.real_folder / name
        self.folder.mkdir()
        (self.folder / "w1_master_max_slave_count").write_text("64\n")
        self._tree = tree
        self._bus = threading.Lock()
        self._flagged: set[Ds18b20] = set()  # their next read skips the conversion
        self._has_phantom = False
        self._pipes: dict[str, _Pipe] = {}
        self._closing = threading.Event()
        threading.Thread(target=self._search_now_and_then, daemon=True).start()

    def attach(self, chip: Ds18b20) -> None:
        path = self._add_device(chip.name) / "w1_slave"
        self._pipes[chip.name] = _Pipe(path, partial(self._serve_read, chip))
        self.chips.append(chip)

    def detach(self, chip: Ds18b20) -> None:
        self.chips.remove(chip)
        (self._tree.real_folder / chip.name).unlink()
        self._pipes.pop(chip.name).close()
        shutil.rmtree(self.folder / chip.name)

    def add_phantom(self, name: str) -> None:
        self._add_device(name)
        self._has_phantom = True

    def offer_bulk(self) -> None:
        path = self.folder / "therm_bulk_read"
        self._pipes["bulk"] = _Pipe(path, self._serve_trigger, is_full=True)

    def close(self) -> None:
        self._closing.set()
        while self._pipes:
            self._pipes.popitem()[1].close()

    def _search_now_and_then(self) -> None:
        while not self._closing.wait(SEARCH_EVERY_S):
            for _ in list(self.chips):
                with self._bus:
                    time.sleep(SEARCH_PASS_S)

    def _add_device(self, name: str) -> Path:
        (folder := self.folder / name).mkdir()
        (self._tree.real_folder / name).symlink_to(folder.relative_to(self._tree.real_folder))
        return folder

    def _serve_read(self, chip: Ds18b20, pipe: _Pipe) -> None:
        with pipe.path.open("wb", buffering=0) as reader, contextlib.suppress(BrokenPipeError):
            if pipe.renew():
                reader.write(self._read(chip).encode())

    def _read(self, chip: Ds18b20) -> str:
        if chip not in self._flagged:
            wait_s = self._tree.conversion_s
            with self._bus:
                time.sleep(MATCH_AND_CONVERT_S + (wait_s if chip.is_parasitic else 0))
            time.sleep(0 if chip.is_parasitic else wait_s)
            chip.convert()
        self._flagged.discard(chip)
        with self._bus:
            time.sleep(MATCH_AND_READ_S)
        if len(data := chip.scratchpad()) != 9:
            return ""
        crc = with_crc(data[:8])[8]
        if crc != data[8] and not self.is_old_kernel:
            return ""
        count = int.from_bytes(data[:2], "little", signed=not self.loses_sign)
        return (
            f"{data.hex(' ')} : crc={crc:02x} {'YES' if crc == data[8] else 'NO'}\n"
            f"{data.hex(' ')} t={int(count * 62.5)}\n"
        )

    def _serve_trigger(self, pipe: _Pipe) -> None:
        with pipe.path.open("rb") as writer:
            if not pipe.renew():
                return
            is_started = not self._has_phantom
            if is_started and not self.fails_bulk_reset:
                with self._bus:
                    time.sleep(SKIP_AND_CONVERT_S + self._tree.conversion_s)
                for chip in self.chips:
                    chip.convert()
            flagged_before = set(self._flagged)
            self._flagged.update(self.chips if is_started else ())
            if writer.read().lstrip(b"\0") != b"trigger\n":
                self._flagged = flagged_before


class _Pipe:
    """Calls `serve` for one opening after another. A write to a full one lasts until we read."""

    def __init__(self, path: Path, serve: Callable[[_Pipe], None], is_full: bool = False) -> None:
        self.path = path
        self.is_open = True
        self._is_full = is_full
        self._holder = contextlib.ExitStack()  # a pipe keeps its content only while it is open
        self.renew()
        self._thread = threading.Thread(target=self._serve_all, args=[serve], daemon=True)
        self._thread.start()

    def renew(self) -> bool:
        """Puts a new pipe in its place, so that the next opening is not mixed up with this one."""
        os.mkfifo(draft := self.path.with_name(".next"))
        if self._is_full:  # before anybody can open it
            self._holder.close()
            self._holder.callback(os.close, holder := os.open(draft, os.O_RDONLY | os.O_NONBLOCK))
            fcntl.fcntl(holder, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            draft.write_bytes(bytes(PIPE_BYTES))
        draft.replace(self.path)
        return self.is_open

    def close(self) -> None:
        self.is_open = False
        while self._thread.is_alive():
            with self.path.open("r+b", buffering=0):  # ends a wait for either side
                time.sleep(0)
            self._thread.join(0.01)
        with self.path.open("r+b", buffering=0):
            self.path.unlink()
        self._holder.close()

    def _serve_all(self, serve: Callable[[_Pipe], None]) -> None:
        while self.is_open:
            serve(self)
