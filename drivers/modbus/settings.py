"""What a user may say about a Modbus line and a kind of device.

Each description completes the sentence "It takes ...", which errors quote.
"""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

SHIPPED_PROFILES = Path(__file__).parent.parent / "profiles"

Flag = Annotated[bool, Meta(description="true or false")]
Text = Annotated[str, Meta(description="text in quotes")]
FilePath = Annotated[str, Meta(pattern=r"^[^\x00]+\Z", description="a path in quotes")]
Word = Annotated[int, Meta(ge=0, le=0xFFFF, description="a whole number from 0 to 0xFFFF")]
Count = Annotated[int, Meta(ge=1, le=2000, description="a whole number from 1 to 2000")]
Positive = Annotated[float, Meta(gt=0, le=1e6, description="a number above 0")]
Unit = Literal["c", "rh_pct", "v", "ppm", "on_off"]


class LineSettings(Struct, frozen=True, kw_only=True):
    kind: Annotated[Literal["modbus"], Meta(description='"modbus"')]
    port: FilePath
    baud: Annotated[int, Meta(ge=300, le=4_000_000, description="a baud rate, such as 9600")] = 9600
    parity: Annotated[
        Literal["none", "even", "odd"], Meta(description='"none", "even" or "odd"')
    ] = "none"
    stop_bits: Annotated[Literal[1, 2], Meta(description="1 or 2")] = 1
    timeout_s: Annotated[float, Meta(ge=0.02, le=5, description="seconds, from 0.02 to 5")] = 0.5
    pause_s: Annotated[float, Meta(ge=0, le=1, description="seconds, from 0 to 1")] = 0.0
    echo: Flag = False
    label: Text = ""


class Registers(Struct, frozen=True, kw_only=True):
    """A run of 16-bit registers that each hold one reading."""

    function: Annotated[Literal[3, 4], Meta(description="3 (holding) or 4 (input registers)")]
    start: Word
    count: Count = 1
    name: Text = ""
    unit: Annotated[Unit, Meta(description='"c", "rh_pct", "v", "ppm" or "on_off"')]
    scale: Positive = 1.0
    signed: Flag = False
    valid: Annotated[tuple[float, float], Meta(description="[lowest, highest], after scaling")]
    no_sensor: Annotated[
        tuple[Word, ...], Meta(description="a list of raw words, 0 to 0xFFFF")
    ] = ()


class Relays(Struct, frozen=True, kw_only=True):
    """Coils from 0, each with a second coil that switches it on for a time."""

    count: Count
    timed_start: Word
    time_step_s: Positive
    most_steps: Word


class Input(Struct, frozen=True):
    register: int
    run: Registers


class Profile(Struct, frozen=True):
    registers: tuple[Registers, ...] = ()
    relays: Relays | None = None

    def inputs(self) -> dict[str, Input]:
        """By channel. Runs with no name are numbered from 0, one after another."""
        inputs = {}
        numbered = 0
        for run in self.registers:
            for offset in range(run.count):
                if not run.name:
                    channel = str(numbered)
                    numbered += 1
                else:
                    channel = run.name if run.count == 1 else f"{run.name}{offset}"
                inputs[channel] = Input(run.start + offset, run)
        return inputs

    def outputs(self) -> list[str]:
        return [str(coil) for coil in range(self.relays.count)] if self.relays else []
