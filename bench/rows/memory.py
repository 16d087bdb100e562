"""Both processes, with 416 sensors, a nose and a year learnt, after sniffs and a visit to the page.

The PSS is counted as if they ran alone, with every library that they map charged to them whole.
"""

from rows.footprint import lone_pss_mib, processes_of, pss_mib
from rows.stage import PATIENCE_S, at_most
from rows.visitor import fetch, views
from rows.warehouse import build_warehouse

TARGET_MIB = 100


def measure(stage, length):
    build_warehouse(site := stage.site(), length.days(365))
    heard = stage.broker.subscribe()
    daemon = site.run()
    heard.wait("north/sniff", length.minutes(3), PATIENCE_S)
    heard.wait("north/prediction/mould", basis="site")
    heard.wait("north/prediction/ffa")
    ours = processes_of(daemon)
    unvisited_mib = lone_pss_mib(ours)
    for path in views():
        fetch(site.sections["web"]["listen"], path)
    print(f"Beside this benchmark, which shares their libraries: {pss_mib(ours):.0f} MiB")
    yield at_most("PSS before any visit", unvisited_mib, TARGET_MIB, "MiB")
    yield at_most("PSS after a visit to each view", lone_pss_mib(ours), TARGET_MIB, "MiB")
