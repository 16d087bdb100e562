"""What every model's metadata says, whatever its task."""

from typing import Annotated, Literal

import msgspec

Basis = Literal["site", "published", "literature", "simulated"]
Names = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
Size = Annotated[float, msgspec.Meta(ge=0)]
Shapes = dict[str, tuple[int, ...]]


class Card(msgspec.Struct, frozen=True, kw_only=True, tag_field="task"):
    basis: Basis
    method: str = ""
    settings: dict[str, str | int | float] = {}  # what the method chose for itself
    crop: str | None = None

    @property
    def task(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def input_count(self) -> int:
        raise NotImplementedError

    @property
    def output_shapes(self) -> Shapes:
        """The graph's outputs in order, each with its shape for one row."""
        raise NotImplementedError

    @property
    def score_heading(self) -> str:
        return "Held-out score"

    @property
    def score_words(self) -> str:
        """The held-out score, beside that of guessing."""
        raise NotImplementedError

    @property
    def beats_guessing(self) -> bool:
        raise NotImplementedError

    def facts(self) -> dict[str, str]:
        """For people: `model show` and the training report list these."""
        settings = ", ".join(
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in self.settings.items()
        )
        return {
            "Task": self.task,
            "Basis": self.basis,
            "Crop": self.crop or "any",
            "Method": f"{self.method} ({settings})" if settings else self.method or "not stated",
            self.score_heading: self.score_words,
        }
