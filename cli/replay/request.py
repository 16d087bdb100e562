"""What the user asked to replay, and their way of telling the time."""

import contextlib
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from granaryd.daemon.config.latitude import season_latitude_deg
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.hints import Hints
from granaryd.daemon.files.log_times import DateOrder, parse_offset
from granaryd.daemon.replay import Setting


@dataclass(frozen=True)
class Request:
    log_path: Path
    layout_path: Path
    crop: str
    variety: str
    level_m: float
    latitude_deg: float | None
    moisture_pct: float | None
    ffa_mg_koh_per_100g: float | None
    limit_c: float
    timezone: str | None
    date_order: DateOrder | None
    hints: Hints
    report_path: Path | None
    force: bool

    @cached_property
    def zone(self) -> tzinfo | None:
        """None is the system's."""
        if self.timezone is None:
            return None
        with contextlib.suppress(ValueError):
            return parse_offset(self.timezone)
        try:
            return ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            cure = "Name a region and a city, such as Asia/Shanghai, or an offset, such as UTC+8."
            raise InputError("--timezone", "", f"unknown zone {self.timezone!r}", cure) from error

    @property
    def setting(self) -> Setting:
        own = {key: getattr(self, key) for key in Setting._fields}
        return Setting(**own)._replace(
            latitude_deg=season_latitude_deg(self.latitude_deg, self.timezone)
        )

    def local(self, time: float | str) -> str:
        """From seconds in UTC, or from a payload's time."""
        utc = (
            datetime.fromisoformat(time)
            if isinstance(time, str)
            else datetime.fromtimestamp(time, UTC)
        )
        return f"{utc.astimezone(self.zone):%Y-%m-%d %H:%M}"
