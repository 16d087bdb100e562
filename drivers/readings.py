"""What a driver reports: a number, or the reason why there is none."""

from enum import StrEnum


class Fault(StrEnum):
    BUS_DOWN = "bus_down"
    NO_REPLY = "no_reply"
    BAD_REPLY = "bad_reply"
    REFUSED = "refused"
    NO_SENSOR = "no_sensor"
    OUT_OF_RANGE = "out_of_range"
    POWER_ON_VALUE = "power_on_value"


Reading = float | Fault


class DeviceError(Exception):
    """An operating failure of a device or its port, as opposed to a bug of ours."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(detail)
        self.fault = fault
