"""When a gas has stayed away for longer than a fan's dilution explains."""

from msgspec import Struct

# A gas takes days to build up again. A fan that nobody reports may first have run for a week.
CALM_DAYS = 7
CALM_DAYS_IF_FAN_UNKNOWN = 14


class Calm(Struct):
    """Replace it with a new one at any sign of the gas, and whenever the fan runs."""

    share: float = 0.0  # of the time that is needed

    last_day: float | None = None
    last_step_days: float = 0.0

    def observe(self, day: float, is_fan_known: bool) -> None:
        step_days = 0.0 if self.last_day is None else day - self.last_day
        # A gap is no evidence, so it counts for no more than the step before it.
        seen_days = min(step_days, self.last_step_days)
        self.share += seen_days / (CALM_DAYS if is_fan_known else CALM_DAYS_IF_FAN_UNKNOWN)
        self.last_day, self.last_step_days = day, step_days

    @property
    def is_proven(self) -> bool:
        return self.share >= 1
