"""`granaryd --help`, and `granaryd status` of a daemon with 416 sensors that is sniffing."""

import statistics

from usage import usage_of

from rows.stage import PATIENCE_S, at_most
from rows.warehouse import build_warehouse

TARGET_S, RUNS = 0.2, 9


def measure(stage, _length):
    build_warehouse(site := stage.site(), days=7)
    heard, config = stage.broker.subscribe(), site.write()
    site.run()
    heard.wait("north/sweep", timeout_s=PATIENCE_S)
    for arguments in (["--help"], ["status", "--config", config]):
        runs = [usage_of(*arguments) for _ in range(RUNS)]
        wall_s, cpu_s, _ = map(statistics.median, zip(*runs, strict=True))
        yield at_most(f"{arguments[0]}, with {cpu_s:.2f} s of CPU, median", wall_s, TARGET_S, "s")
