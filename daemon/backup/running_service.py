"""Getting the daemon out of a restore's way, if it is systemd's, and bringing it back."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from granaryd.daemon.errors import InputError
from granaryd.daemon.state_lock import is_wire_held

UNIT = "granaryd"


def must_stop_service(state_dir: Path, is_services_config: bool) -> bool:
    """Whatever else uses the folder is refused, since we could not start it again."""
    if not is_wire_held(state_dir):
        return False
    if is_services_config and _service_holds(state_dir):
        return True
    cure = (
        f"Stop it with Ctrl-C where it runs, or with `sudo systemctl stop {UNIT}` if it is the "
        "service. Then run this again."
    )
    raise InputError(state_dir, "", "a daemon, `map`, `check` or `sniff record` is using it", cure)


@contextlib.contextmanager
def service_stopped() -> Iterator[None]:
    """It is started again whatever happens, since until then nothing watches the grain."""
    outcome = None
    try:
        if refusal := _systemctl("stop"):
            cure = f"Use sudo, or stop it first with `sudo systemctl stop {UNIT}`."
            raise InputError(UNIT, "", f"the service cannot be stopped ({refusal})", cure)
        outcome = "the restore did not finish, and"
        yield
        outcome = "the backup is restored, but"
    except (InputError, OSError) as error:
        outcome = outcome and f"the restore has failed ({error}), and"
        raise
    finally:
        if (refusal := _systemctl("start")) and outcome:
            cure = f"NOTHING IS WATCHING THE GRAIN. Read `journalctl -u {UNIT}`."
            raise InputError(UNIT, "", f"{outcome} the service does not start ({refusal})", cure)


def _service_holds(state_dir: Path) -> bool:
    command = ["systemctl", "show", "--property=MainPID", "--value", UNIT]
    try:
        pid = subprocess.run(command, capture_output=True, text=True).stdout.strip() or "0"
        opened = {each.resolve() for each in Path("/proc", pid, "fd").iterdir()}
    except OSError:  # no systemd, no such process, or not ours to look into
        return False
    return state_dir.resolve() in opened


def _systemctl(verb: str) -> str | None:
    """Gives why it failed."""
    command = ["systemctl", "--no-ask-password", verb, UNIT]
    done = subprocess.run(command, capture_output=True, text=True)
    return (" ".join(done.stderr.split()) or "no reason given") if done.returncode else None
