"""Writes logs, and replays them through the real command."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2025, 3, 10, tzinfo=UTC)
HOUR_S, DAY_S = 3600, 86400


def log_text(every_s=HOUR_S, **columns):
    """A column is a list of cells, in which None is empty."""
    lines = [",".join(["time", *columns])]
    for number, cells in enumerate(zip(*columns.values(), strict=True)):
        time = START + timedelta(seconds=number * every_s)
        cells = ("" if cell is None else str(cell) for cell in cells)
        lines.append(",".join([f"{time:%Y-%m-%dT%H:%M:%SZ}", *cells]))
    return "\n".join(lines) + "\n"


class Replayer:
    def __init__(self, cli, folder):
        self._cli, self.layout, self.log = cli, folder / "layout.csv", folder / "log.csv"
        self.hang("A", "B")

    def hang(self, *sensors):
        rows = (f"{name},0,0,{1 + depth_m}\n" for depth_m, name in enumerate(sensors))
        self.layout.write_text("sensor,x_m,y_m,depth_m\n" + "".join(rows), "utf-8")

    def arguments(self, *options):
        files = self.log, "--layout", self.layout
        return "replay", *files, "--crop", "paddy", "--timezone", "UTC", *options

    def run(self, text, *options):
        """With no text, the log is taken as it lies."""
        if text is not None:
            self.log.write_bytes(text.encode())
        return self._cli(*self.arguments(*options))

    def report(self, text, *options):
        status, out, err = self.run(text, *options)
        assert (status, err) == (0, "")
        return " ".join(out.split())

    def messages(self, text, *options):
        status, out, err = self.run(text, "--json", *options)
        assert status == 0, err
        return [json.loads(line) for line in out.splitlines()]

    def payloads(self, kind, text, *options):
        found = self.messages(text, *options)
        return [each["payload"] for each in found if each["topic"].endswith(f"/{kind}")]
