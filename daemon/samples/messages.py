"""What `sniff record` and the daemon say to each other. A booking lasts as long as its socket."""

from typing import Annotated

from msgspec import Meta, Struct

from granaryd.daemon.config.schema import Config, NoseSection
from granaryd.daemon.limits import BOOKED_SNIFFS
from granaryd.daemon.wire.protocol import Recorded

Count = Annotated[int, Meta(ge=0, le=BOOKED_SNIFFS.most)]  # the daemon plans each of them


class Source(Struct, frozen=True):
    """Where a sample's air comes from, and all that both ends must agree on."""

    nose: str
    bin: str  # empty for the nose's jar port
    outputs: tuple[str, ...]
    section: NoseSection
    is_simulated: bool

    @classmethod
    def of(cls, config: Config, nose: str, bin_name: str) -> Source | None:
        """None unless this config lets the nose draw that air."""
        if nose not in config.noses or (bin_name and bin_name not in config.bins_of(nose)):
            return None
        section = config.noses[nose]
        outputs = config.bins[bin_name].sample if bin_name else section.jar
        is_simulated = config.top.allow_simulated_models
        return cls(nose, bin_name, outputs, section, is_simulated) if outputs else None


class Book(Struct, tag=True):
    """Answered with a refusal, or None."""

    ticket: str
    source: Source
    count: Count
    holds_bin: bool  # a jar is to go on the bin's line, so the bin's own sniffs must wait


class AskOutlook(Struct, tag=True):
    ticket: str
    count: Count


class TakeSniff(Struct, tag=True):
    ticket: str


class Cancel(Struct, tag=True):
    """Drop the sniff that is awaited, but keep the booking."""

    ticket: str


class Leave(Struct, tag=True):
    ticket: str


class Refusal(Struct, tag=True):
    problem: str
    cure: str


SEALED = Refusal(
    "that bin is under fumigation, or may be",
    "Draw no air from it. See `granaryd fumigation list`.",
)


class Outlook(Struct, tag=True):
    waits_s: list[float]  # until each sniff starts
    is_warming_up: bool
    is_line_busy: bool = False  # the bin's own sniff is under way


class Sniffed(Struct, tag=True):
    recorded: Recorded
    problems: list[str]


SampleCommand = Book | AskOutlook | TakeSniff | Cancel | Leave
Reply = Refusal | Outlook | Sniffed | None
