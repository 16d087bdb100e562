"""What a connected broker has refused, until it takes it."""

from granaryd.daemon.clock import Action
from granaryd.daemon.mqtt.post import After

FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 60.0


class Refusals:
    """The connection stays up meanwhile, for all that the broker does take."""

    def __init__(self, after: After, changed: Action) -> None:
        self._after, self._changed = after, changed
        self._words: dict[str, str] = {}
        self._retries: dict[str, Action] = {}
        self._cancel_timer: Action | None = None
        self._retry_s = FIRST_RETRY_S

    @property
    def first(self) -> str | None:
        return next(iter(self._words.values()), None)

    def note(self, key: str, refusal: str | None, retry: Action) -> None:
        if refusal:
            self._words[key], self._retries[key] = refusal, retry
            self._cancel_timer = self._cancel_timer or self._after(self._retry_s, self._retry)
            self._changed()
        else:
            self.drop(key)

    def drop(self, key: str) -> None:
        if self._words.pop(key, None):
            self._retries.pop(key, None)
            if not self._words:
                self.clear()
            self._changed()

    def clear(self) -> None:
        if self._cancel_timer:
            self._cancel_timer()
        self._words, self._retries = {}, {}
        self._cancel_timer, self._retry_s = None, FIRST_RETRY_S

    def _retry(self) -> None:
        retries, self._retries, self._cancel_timer = self._retries, {}, None
        self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
        for retry in retries.values():
            retry()
