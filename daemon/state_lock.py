"""One daemon to a state folder."""

import contextlib
import fcntl
import time
from collections.abc import Iterator

from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError

# A killed daemon's wire process holds the lock while it switches the outputs off.
PATIENCE_S = 4.0
RETRY_S = 0.05


@contextlib.contextmanager
def lock_state_dir(config: Config) -> Iterator[int]:
    """Gives the descriptor that holds the lock."""
    try:
        config.state_dir.mkdir(parents=True, exist_ok=True)
        file = (config.state_dir / "lock").open("a")
    except OSError as error:
        problem = f"cannot write in {config.state_dir} ({error.strerror})"
        cure = "Name a folder that this user may write in."
        raise InputError(config.path, "state_dir", problem, cure) from error
    with file:
        give_up_s = time.monotonic() + PATIENCE_S
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > give_up_s:
                    problem = f"another daemon is using {config.state_dir}"
                    raise InputError(config.path, "state_dir", problem, "Stop it first.") from None
                time.sleep(RETRY_S)
        yield file.fileno()
