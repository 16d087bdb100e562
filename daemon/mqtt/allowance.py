"""A bound on how often something may happen."""

import math


class Allowance:
    """Up to `most` at once, and then one more in each `every_s`."""

    def __init__(self, most: int, every_s: float) -> None:
        self._most, self._every_s = most, every_s
        self._full_at_s = -math.inf

    def has(self, now_s: float, count: int = 1) -> bool:
        return max(0.0, self._full_at_s - now_s) <= (self._most - count) * self._every_s

    def spend(self, now_s: float, count: int = 1) -> bool:
        """False, and nothing is spent, if too little is left."""
        if is_allowed := self.has(now_s, count):
            self._full_at_s = max(self._full_at_s, now_s) + count * self._every_s
        return is_allowed
