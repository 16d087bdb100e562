"""What a profile may say about a kind of Modbus device."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from granaryd.drivers.keys import Count, Flag, Positive, Text, Word
from granaryd.drivers.readings import Unit

MOST_REGISTERS_A_READ = 125

Address = Annotated[int, Meta(ge=1, le=254, description="a Modbus address, from 1 to 254")]
Words = Annotated[tuple[Word, ...], Meta(description="a list of raw words, 0 to 0xFFFF")]


class Registers(Struct, frozen=True, kw_only=True):
    """A run of like readings."""

    function: Annotated[
        Literal[1, 2, 3, 4],
        Meta(description="3 (holding) or 4 (input registers), or 1 (coils) or 2 (discrete inputs)"),
    ]
    start: Word
    count: Count = 1
    stride: Word = 0  # 0 leaves no gaps
    name: Text = ""
    unit: Annotated[Unit, Meta(description='"c", "rh_pct", "v", "ppm" or "on_off"')]
    format: Annotated[
        Literal["int16", "int32", "float32"], Meta(description='"int16", "int32" or "float32"')
    ] = "int16"
    low_word_first: Flag = False
    scale: Positive = 1.0
    signed: Flag = False
    valid: Annotated[tuple[float, float], Meta(description="[lowest, highest], after scaling")]
    no_sensor: Annotated[
        tuple[Annotated[int, Meta(ge=0, le=0xFFFFFFFF)], ...],
        Meta(description="a list of raw values with no sign, such as [0x8000]"),
    ] = ()
    status_start: Annotated[Word | None, Meta(description="a register, 0 to 0xFFFF")] = None
    status_stride: Word = 1
    status_mask: Word = 0xFFFF
    status_good: Words = (0,)

    @property
    def width(self) -> int:
        return 1 if self.format == "int16" else 2


class Setting(Struct, frozen=True, kw_only=True):
    """A holding register that must hold a value before any reading is believed."""

    register: Word
    value: Word
    why: Text


class Ready(Struct, frozen=True, kw_only=True):
    """A holding register that is not 0 once there are new readings."""

    register: Word
    wait_s: Annotated[float, Meta(gt=0, le=10, description="seconds, above 0 and up to 10")]
    wake: Annotated[tuple[Word, Word] | None, Meta(description="[register, value]")] = None


class Relays(Struct, frozen=True, kw_only=True):
    """Coils from 0, each with a second coil that switches it on for a time."""

    count: Count
    timed_start: Word
    time_step_s: Annotated[float, Meta(ge=1e-6, le=1e6, description="seconds, from 0.000001")]
    most_steps: Word


class Input(Struct, frozen=True):
    register: int
    status_register: int | None
    run: Registers

    def registers(self) -> list[int]:
        status = [] if self.status_register is None else [self.status_register]
        return [*range(self.register, self.register + self.run.width), *status]


class Profile(Struct, frozen=True, kw_only=True):
    registers: tuple[Registers, ...] = ()
    relays: Relays | None = None
    settings: tuple[Setting, ...] = ()
    ready: Ready | None = None
    all_or_none: bool = False
    most_registers_a_read: int = MOST_REGISTERS_A_READ
    usual_addresses: tuple[int, ...] = ()
    recognised_by: tuple[int, ...] = ()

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
                status = run.status_start
                inputs[channel] = Input(
                    run.start + offset * (run.stride or run.width),
                    None if status is None else status + offset * run.status_stride,
                    run,
                )
        return inputs

    def outputs(self) -> list[str]:
        return [str(coil) for coil in range(self.relays.count)] if self.relays else []
