"""A month's backlog of 416 sensors and a nose, from the daemon to a subscriber, in order."""

from backlog import drain

from rows.stage import Figure

TARGET_A_SECOND = 2000


def measure(_stage, length):
    days = length.days(31)
    for version in ("5", "3.1.1"):
        rate = drain(days, version)
        found = f"backlog over MQTT {version}: {rate:.0f} events a second"
        yield Figure(found, f"at least {TARGET_A_SECOND}", rate >= TARGET_A_SECOND)
