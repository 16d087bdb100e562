"""What a bin's watchers have learnt, kept as opaque bytes across restarts and reloads."""

from collections.abc import Collection, Mapping

from granaryd.daemon.records import Update

# Keys are ":<bin>/<name>". No bin's name starts so, which keeps them apart from the alerts' keys.
MARK = ":"


def is_learnt(key: str) -> bool:
    return key.startswith(MARK)


class Learnt:
    """It is written with the update's alerts, in one transaction, so the two never disagree."""

    def __init__(self, memory: Mapping[str, bytes]) -> None:
        self._saved = {key: saved for key, saved in memory.items() if is_learnt(key)}

    def recall(self, bin_name: str, name: str) -> bytes | None:
        return self._saved.get(_key(bin_name, name))

    def save(self, bin_name: str, name: str, saved: bytes | None, update: Update) -> None:
        """None forgets. What has not changed is not written."""
        key = _key(bin_name, name)
        if saved == self._saved.get(key):
            return
        update.memory[key] = saved
        if saved is None:
            del self._saved[key]
        else:
            self._saved[key] = saved

    def keep(self, bins: Collection[str], update: Update) -> None:
        """Forgets every other bin."""
        for key in list(self._saved):
            bin_name, _, name = key.removeprefix(MARK).partition("/")
            if bin_name not in bins:
                self.save(bin_name, name, None, update)


def _key(bin_name: str, name: str) -> str:
    return f"{MARK}{bin_name}/{name}"
